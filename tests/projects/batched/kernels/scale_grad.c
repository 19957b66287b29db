#include "scale_grad.h"

#include "counted.h"

OPW_KERNEL(scale_grad) {
  batched_runs++;
  for (int64_t i = ctx->begin; i < ctx->end; i++) {
    float total = 0;
    for (int64_t j = 0; j < a->D; j++) {
      const float d = a->d_y[i * a->D + j];
      a->d_x[i * a->D + j] = (float)a->gain * d * a->weight[j];
      a->d_weight[j] += (float)a->gain * d * a->x[i * a->D + j];
      total += d;
    }
    if (a->d_bias) a->d_bias[i] = total;
  }
  return OPW_OK;
}
