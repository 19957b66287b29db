#include "rms_norm_grad.h"

/* With n = x * scale and g = d_y * weight: d_x = (g - n * mean(g * n)) * scale, and d_weight is the
 * sum over rows of d_y * n. */
OPW_KERNEL(rms_norm_grad) {
  const int64_t D = a->D;
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const T *x = a->x + r * D;
    const T *d_y = a->d_y + r * D;
    T_vec squares = {0};
    T_vec products = {0};
    for (int64_t i = 0; i < D; i += T_lanes) {
      const T_vec v = opw_vload_first(x + i, D - i);
      squares += v * v;
      products += v * opw_vload_first(d_y + i, D - i) * opw_vload_first(a->weight + i, D - i);
    }
    const T_acc scale = (T_acc)(1 / sqrt(opw_vreduce_sum(squares) / (double)D + a->eps));
    const T_acc mean = opw_vreduce_sum(products) * scale / (T_acc)D;
    for (int64_t i = 0; i < D; i += T_lanes) {
      const T_vec n = opw_vload_first(x + i, D - i) * scale;
      const T_vec d = opw_vload_first(d_y + i, D - i);
      const T_vec g = d * opw_vload_first(a->weight + i, D - i);
      opw_vstore_first(a->d_x + r * D + i, (g - n * mean) * scale, D - i);
      opw_vstore_first(a->d_weight + i, opw_vload_first(a->d_weight + i, D - i) + d * n, D - i);
    }
  }
  return OPW_OK;
}
