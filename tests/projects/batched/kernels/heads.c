#include "heads.h"

#include "counted.h"

OPW_KERNEL(heads) {
  batched_runs++;
  for (int64_t i = ctx->begin; i < ctx->end; i++) {
    const int64_t b = i / a->H;
    const int64_t h = i % a->H;
    float sum = 0;
    for (int64_t j = 0; j < a->D; j++) sum += a->x[(b * a->D + j) * a->H + h] * a->gain[h];
    a->y[h * a->B + b] = sum;
    if (a->total) a->total[h] += sum;
  }
  return OPW_OK;
}
