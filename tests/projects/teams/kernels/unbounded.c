#include "unbounded.h"

OPW_KERNEL(unbounded) {
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const int64_t count = a->count[r] > 0 ? a->count[r] : 1;
    float *halves = opw_scratch(ctx, (size_t)count * sizeof *halves);
    if (!halves) return opw_fail(ctx, "out of memory");
    for (int64_t i = 0; i < count; i++) halves[i] = i ? halves[i - 1] / 2 : 1;
    a->y[r] = halves[count / 2];
  }
  return OPW_OK;
}
