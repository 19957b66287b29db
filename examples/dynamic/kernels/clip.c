#include "clip.h"

OPW_KERNEL(clip) {
  const float low = a->limits[0];
  const float high = a->limits[1];
  for (int64_t i = ctx->begin; i < ctx->end; i++) a->y[i] = fminf(fmaxf(a->x[i], low), high);
  return OPW_OK;
}
