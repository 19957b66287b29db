#include "silu_and_mul.h"

#include <tgmath.h>

OPW_KERNEL(silu_and_mul) {
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const T *x = a->x + r * 2 * a->D;
    for (int64_t i = 0; i < a->D; i++) {
      const T_acc gate = opw_load(x + i);
      opw_store(a->y + r * a->D + i, gate / (1 + exp(-gate)) * opw_load(x + a->D + i));
    }
  }
  return OPW_OK;
}
