#include "affine.h"

OPW_KERNEL(affine) {
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    for (int64_t i = 0; i < a->D; i++) {
      const T scale = (T)a->gain * (a->scale ? a->scale[i] : 1);
      a->y[r * a->D + i] = a->x[r * a->D + i] * scale + (a->bias ? a->bias[i] : 0);
    }
  }
  return OPW_OK;
}
