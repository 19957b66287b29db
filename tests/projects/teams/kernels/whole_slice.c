#include "whole_slice.h"

OPW_KERNEL(whole_slice) {
  float *kept = opw_scratch(ctx, (size_t)((ctx->end - ctx->begin) * a->N) * sizeof *kept);
  if (!kept) return opw_fail(ctx, "out of memory");
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    for (int64_t i = 0; i < a->N; i++) kept[(r - ctx->begin) * a->N + i] = a->x[r * a->N + i];
  }
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const float *row = kept + (r - ctx->begin) * a->N;
    for (int64_t i = 0; i < a->N; i++) a->y[r * a->N + i] = row[a->N - 1 - i];
    *a->total += row[0];
  }
  return OPW_OK;
}
