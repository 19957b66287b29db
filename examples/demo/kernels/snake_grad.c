#include "snake_grad.h"

OPW_KERNEL(snake_grad) {
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    for (int64_t i = 0; i < a->D; i++) {
      const T x = a->x[r * a->D + i];
      const T d_y = a->d_y[r * a->D + i];
      const T alpha = a->alpha[i];
      const T wave = (T)sin((double)alpha * x);
      const T slope = (T)sin(2.0 * alpha * x);
      a->d_x[r * a->D + i] = d_y * (1 + slope);
      a->d_alpha[i] += d_y * (x * slope - wave * wave / alpha) / alpha;
    }
  }
  return OPW_OK;
}
