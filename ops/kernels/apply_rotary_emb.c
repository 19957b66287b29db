#include "apply_rotary_emb.h"

/* Pair i is the values at `i * step` and `apart` after it. */
static void rotate(const opw_args *a, int64_t t, const T *x, T *y, int64_t step, int64_t apart) {
  for (int64_t i = 0; i < a->R; i++) {
    const T_acc cosine = opw_load(a->cos + t * a->R + i);
    const T_acc sine = opw_load(a->sin + t * a->R + i);
    const T_acc u = opw_load(x + i * step);
    const T_acc v = opw_load(x + i * step + apart);
    opw_store(y + i * step, u * cosine - v * sine);
    opw_store(y + i * step + apart, v * cosine + u * sine);
  }
}

OPW_KERNEL(apply_rotary_emb) {
  for (int64_t t = ctx->begin; t < ctx->end; t++) {
    for (int64_t h = 0; h < a->heads; h++) {
      const T *x = a->x + (t * a->heads + h) * a->head_size;
      T *y = a->y + (t * a->heads + h) * a->head_size;
      if (a->interleaved) {
        rotate(a, t, x, y, 2, 1);
      } else {
        rotate(a, t, x, y, 1, a->R);
      }
      for (int64_t i = 2 * a->R; i < a->head_size; i++) y[i] = x[i];
    }
  }
  return OPW_OK;
}
