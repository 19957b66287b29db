#include "root.h"

OPW_KERNEL(root) {
  float *roots = opw_scratch(ctx, (size_t)(ctx->end - ctx->begin) * sizeof *roots);
  if (!roots || (uintptr_t)roots % 64 || opw_scratch(ctx, SIZE_MAX / 2))
    return opw_fail(ctx, "bad scratch");
  for (int64_t i = ctx->begin; i < ctx->end; i++) {
    if (a->x[i] < 0) return opw_fail(ctx, "item %ld is negative: %g", (long)i, a->x[i]);
    roots[i - ctx->begin] = sqrtf(a->x[i]);
  }
  memcpy(a->y + ctx->begin, roots, (size_t)(ctx->end - ctx->begin) * sizeof *roots);
  return OPW_OK;
}
