#include "softmax_grad.h"

#include "rows.h"

OPW_KERNEL(softmax_grad) {
  const int64_t D = a->D;
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const T *y = a->y + r * D;
    const T *d_y = a->d_y + r * D;
    T *d_x = a->d_x + r * D;
    T_vec products = {0};
    EACH_VECTOR(D, {
      __builtin_prefetch(d_x + i, 1);
      products += opw_vload_first(y + i, n) * opw_vload_first(d_y + i, n);
    });
    const T_acc dot = opw_vreduce_sum(products);
    EACH_VECTOR(D, {
      __builtin_prefetch(y + D + i);
      __builtin_prefetch(d_y + D + i);
      opw_vstore_first(d_x + i, opw_vload_first(y + i, n) * (opw_vload_first(d_y + i, n) - dot), n);
    });
  }
  return OPW_OK;
}
