#include "affine_grad.h"

OPW_KERNEL(affine_grad) {
  if (!a->d_bias != !a->bias || !a->d_scale != !a->scale) return opw_fail(ctx, "stray gradient");
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    for (int64_t i = 0; i < a->D; i++) {
      const T d = a->d_y[r * a->D + i];
      a->d_x[r * a->D + i] = d * (T)a->gain * (a->scale ? a->scale[i] : 1);
      if (a->d_scale) a->d_scale[i] += d * (T)a->gain * a->x[r * a->D + i];
      if (a->d_bias) a->d_bias[i] += d;
    }
  }
  return OPW_OK;
}
