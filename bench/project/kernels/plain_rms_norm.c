#include "plain_rms_norm.h"

OPW_KERNEL(plain_rms_norm) {
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const T *x = a->x + r * a->D;
    T *y = a->y + r * a->D;
    T_acc sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < a->D; i++) sum += opw_load(x + i) * opw_load(x + i);
    const T_acc scale = 1 / sqrt(sum / a->D + a->eps);
    for (int64_t i = 0; i < a->D; i++)
      opw_store(y + i, opw_load(x + i) * scale * opw_load(a->weight + i));
  }
  return OPW_OK;
}
