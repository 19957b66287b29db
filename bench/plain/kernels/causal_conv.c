#include "causal_conv.h"

#include <tgmath.h>

OPW_KERNEL(causal_conv) {
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const int64_t c = r % a->C;
    for (int64_t t = 0; t < a->L; t++) {
      T_acc sum = opw_load(a->bias + c);
      for (int64_t k = 0; k < a->W; k++) {
        const int64_t from = t - (a->W - 1) + k;
        if (from >= 0) sum += opw_load(a->weight + c * a->W + k) * opw_load(a->x + r * a->L + from);
      }
      opw_store(a->y + r * a->L + t, sum);
    }
  }
  return OPW_OK;
}
