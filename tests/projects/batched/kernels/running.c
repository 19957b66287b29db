#include "running.h"

#include "counted.h"

OPW_KERNEL(running) {
  batched_runs++;
  for (int64_t i = ctx->begin; i < ctx->end; i++) {
    const int64_t width = a->S * a->F;
    float *y = a->y + i * width;
    for (int64_t j = 0; j < width; j++)
      y[j] = a->x[i * width + j] * (a->gain ? a->gain[i] : 1) + (j < a->F ? 0 : y[j - a->F]);
  }
  return OPW_OK;
}
