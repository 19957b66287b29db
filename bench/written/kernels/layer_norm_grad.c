#include "layer_norm_grad.h"

#include "rows.h"

/* With z = (x - mean) * scale and g = d_y * weight: d_x = (g - mean(g) - z * mean(g * z)) * scale.
 */
OPW_KERNEL(layer_norm_grad) {
  const int64_t D = a->D;
  const T *weight = a->weight;
  T_acc *d_weight = a->d_weight;
  T_acc *d_bias = a->d_bias;
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const T *x = a->x + r * D;
    const T *d_y = a->d_y + r * D;
    T *d_x = a->d_x + r * D;
    T_vec xs = {0};
    EACH_VECTOR(D, { xs += opw_vload_first(x + i, n); });
    const T_acc mean = opw_vreduce_sum(xs) / (T_acc)D;
    T_vec squares = {0};
    T_vec gs = {0};
    T_vec products = {0};
    EACH_VECTOR(D, {
      __builtin_prefetch(d_x + i, 1);
      const T_vec centred = first_lanes(opw_vload_first(x + i, n) - mean, n);
      const T_vec g = opw_vload_first(d_y + i, n) * opw_vload_first(weight + i, n);
      squares += centred * centred;
      gs += g;
      products += g * centred;
    });
    const T_acc scale = 1 / sqrtf(opw_vreduce_sum(squares) / (T_acc)D + (T_acc)a->eps);
    const T_acc mean_g = opw_vreduce_sum(gs) / (T_acc)D;
    const T_acc mean_gz = opw_vreduce_sum(products) * scale / (T_acc)D;
    EACH_VECTOR(D, {
      __builtin_prefetch(x + D + i);
      __builtin_prefetch(d_y + D + i);
      const T_vec z = (opw_vload_first(x + i, n) - mean) * scale;
      const T_vec d = opw_vload_first(d_y + i, n);
      const T_vec g = d * opw_vload_first(weight + i, n);
      opw_vstore_first(d_x + i, (g - mean_g - z * mean_gz) * scale, n);
      add_to(d_weight + i, d * z, n);
      add_to(d_bias + i, d, n);
    });
  }
  return OPW_OK;
}
