#include "cross_entropy.h"

#include <tgmath.h>

OPW_KERNEL(cross_entropy) {
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const T *x = a->logits + r * a->V;
    const int64_t target = a->target[r];
    T_acc most = -INFINITY;
    T_acc sum = 0;
    for (int64_t v = 0; v < a->V; v++) most = fmax(most, opw_load(x + v));
    for (int64_t v = 0; v < a->V; v++) sum += exp(opw_load(x + v) - most);
    opw_store(a->loss + r, target == a->ignore_index ? 0 : most + log(sum) - opw_load(x + target));
  }
  return OPW_OK;
}
