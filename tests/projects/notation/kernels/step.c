#include "step.h"

OPW_KERNEL(step) {
  for (int64_t i = ctx->begin; i < ctx->end; i++) {
    for (int64_t j = 0; j < a->s[i]; j++) {
      const T grad = a->grads[i][j];
      a->params[i][j] -= a->rate ? *a->rate * grad : grad;
      if (a->M && grad > a->peaks[i][j]) a->peaks[i][j] = grad;
    }
    *a->count += a->s[i];
  }
  return OPW_OK;
}
