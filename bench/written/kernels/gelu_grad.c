#include "gelu_grad.h"

#include "rows.h"

OPW_KERNEL(gelu_grad) {
  const int64_t count = ctx->end - ctx->begin;
  const T *x = a->x + ctx->begin;
  const T *d_y = a->d_y + ctx->begin;
  T *d_x = a->d_x + ctx->begin;
  EACH_VECTOR(count, {
    __builtin_prefetch(x + i + AHEAD);
    __builtin_prefetch(d_y + i + AHEAD);
    __builtin_prefetch(d_x + i + AHEAD, 1);
    const T_vec z = opw_vload_first(x + i, n) * (T_acc)M_SQRT1_2;
    const T_vec slope = 0.5F + 0.5F * opw_verf(z) + z * (T_acc)(M_2_SQRTPI / 2) * opw_vexp(-z * z);
    opw_vstore_first(d_x + i, opw_vload_first(d_y + i, n) * slope, n);
  });
  return OPW_OK;
}
