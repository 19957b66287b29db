#include "scale.h"

#include "counted.h"

OPW_KERNEL(scale) {
  batched_runs++;
  for (int64_t i = ctx->begin; i < ctx->end; i++) {
    for (int64_t j = 0; j < a->D; j++)
      a->y[i * a->D + j] =
          (float)a->gain * a->x[i * a->D + j] * a->weight[j] + (a->bias ? a->bias[i] : 0);
  }
  return OPW_OK;
}
