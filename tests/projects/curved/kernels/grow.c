#include "grow.h"

OPW_KERNEL(grow) {
  for (int64_t i = 0; i < a->N; i++) {
    float sum = 0;
    for (int64_t k = 0; k < a->K; k++) sum += a->xs[k][i];
    a->y[i] = *a->rate * expf(sum);
    if (a->twice) a->twice[i] = 2 * a->y[i];
  }
  *a->count = (int32_t)a->K;
  return OPW_OK;
}
