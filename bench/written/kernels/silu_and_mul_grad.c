#include "silu_and_mul_grad.h"

#include "silu.h"

OPW_KERNEL(silu_and_mul_grad) {
  const int64_t D = a->D;
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const T *x = a->x + 2 * r * D;
    T *d_x = a->d_x + 2 * r * D;
    for (int64_t i = 0; i < D; i += T_lanes) {
      const T_vec gate = opw_vload_first(x + i, D - i);
      const T_vec up = opw_vload_first(x + D + i, D - i);
      const T_vec d_y = opw_vload_first(a->d_y + r * D + i, D - i);
      opw_vstore_first(d_x + i, d_y * up * silu_slope(gate), D - i);
      opw_vstore_first(d_x + D + i, d_y * silu(gate), D - i);
    }
  }
  return OPW_OK;
}
