#include "positives_last.h"

OPW_KERNEL(positives_last) {
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const float *x = a->x + r * a->N;
    float *y = a->y + r * a->N;
    int64_t count = 0;
    for (int64_t i = 0; i < a->N; i++) count += x[i] > 0;
    float *kept = opw_scratch(ctx, (size_t)count * sizeof *kept);
    if (!kept) return opw_fail(ctx, "out of memory");
    for (int64_t i = 0, found = 0; i < a->N; i++) {
      if (x[i] > 0) {
        kept[found++] = x[i];
      } else {
        y[i - found] = x[i];
      }
    }
    for (int64_t i = 0; i < count; i++) y[a->N - count + i] = kept[i];
  }
  return OPW_OK;
}
