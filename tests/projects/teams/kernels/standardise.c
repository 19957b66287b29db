#include "standardise.h"

#include <math.h>

OPW_KERNEL(standardise) {
  float *kept = opw_scratch(ctx, (size_t)a->N * sizeof *kept);
  if (!kept) return opw_fail(ctx, "out of memory");
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    float *x = a->x + r * a->N;
    float sum = 0;
    float most = 0;
    a->totals[r] = 1;
    for (int64_t i = 0; i < a->N; i++) sum += kept[i] = x[i] += 1;
    a->totals[r] += sum;
    if (r != 1) {
      for (int64_t i = 0; i < a->N; i++) most = fmaxf(most, x[i]);
    }
    for (int64_t i = 0; i < a->N; i++) x[i] = kept[a->N - 1 - i] + sum - most;
  }
  return OPW_OK;
}
