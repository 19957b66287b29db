#include "column_sums.h"

OPW_KERNEL(column_sums) {
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    for (int64_t i = 0; i < a->N; i++) {
      a->of_groups[r / a->R * a->N + i] += a->x[r * a->N + i];
      *a->of_all += a->x[r * a->N + i];
    }
  }
  return OPW_OK;
}
