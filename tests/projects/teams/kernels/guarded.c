#include "guarded.h"

OPW_KERNEL(guarded) {
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const float *x = a->x + r * a->N;
    float sum = 0;
    for (int64_t i = 0; i < a->N; i++) sum += x[i];
    for (int64_t k = 0; k < a->skipped_len; k++) {
      if (a->skipped[k] < 0 || a->skipped[k] >= a->N)
        return opw_fail(ctx, "there is no column %lld", (long long)a->skipped[k]);
      sum -= x[a->skipped[k]];
    }
    if (sum < 0) return opw_fail(ctx, "row %lld adds up to %g", (long long)r, sum);
    a->y[r] = sum;
  }
  return OPW_OK;
}
