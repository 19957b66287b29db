#include "histogram.h"

OPW_KERNEL(histogram) {
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    for (int64_t i = 0; i < a->N; i++) {
      a->totals[a->bins[r * a->N + i]] += a->weights[r * a->N + i];
      a->counts[a->bins[r * a->N + i]] += 1;
    }
  }
  return OPW_OK;
}
