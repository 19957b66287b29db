#include "cross_entropy.h"

#include <tgmath.h>

OPW_KERNEL(cross_entropy) {
  for (int64_t t = ctx->begin; t < ctx->end; t++) {
    const T *x = a->logits + t * a->V;
    a->loss[t] = 0;
    if (a->labels[t] == -100) continue;
    T_acc most = -INFINITY;
    T_acc sum = 0;
    for (int64_t v = 0; v < a->V; v++) most = fmax(most, opw_load(x + v));
    for (int64_t v = 0; v < a->V; v++) sum += exp(opw_load(x + v) - most);
    a->loss[t] = most - opw_load(x + a->labels[t]) + log(sum);
  }
  return OPW_OK;
}
