#include "softmax.h"

#include <tgmath.h>

OPW_KERNEL(softmax) {
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const T *x = a->x + r * a->D;
    T_acc most = -INFINITY;
    T_acc sum = 0;
    for (int64_t i = 0; i < a->D; i++) most = fmax(most, opw_load(x + i));
    for (int64_t i = 0; i < a->D; i++) sum += exp(opw_load(x + i) - most);
    for (int64_t i = 0; i < a->D; i++)
      opw_store(a->y + r * a->D + i, exp(opw_load(x + i) - most) / sum);
  }
  return OPW_OK;
}
