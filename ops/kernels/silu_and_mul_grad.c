#include "silu_and_mul_grad.h"

#include <tgmath.h>

OPW_KERNEL(silu_and_mul_grad) {
  const int64_t D = a->D;
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const T *x = a->x + 2 * r * D;
    T *d_x = a->d_x + 2 * r * D;
    for (int64_t i = 0; i < D; i++) {
      const T_acc gate = opw_load(x + i);
      const T_acc d_y = opw_load(a->d_y + r * D + i);
      const T_acc sigmoid = 1 / (1 + exp(-gate));
      opw_store(d_x + i, d_y * opw_load(x + D + i) * (sigmoid * (1 + gate * (1 - sigmoid))));
      opw_store(d_x + D + i, d_y * (gate * sigmoid));
    }
  }
  return OPW_OK;
}
