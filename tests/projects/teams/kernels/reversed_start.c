#include "reversed_start.h"

OPW_KERNEL(reversed_start) {
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const int64_t length = a->length[r];
    float *kept = opw_scratch(ctx, (size_t)length * sizeof *kept);
    if (!kept) return opw_fail(ctx, "out of memory");
    for (int64_t i = 0; i < length; i++) kept[i] = a->x[r * a->N + i];
    for (int64_t i = 0; i < a->N; i++) a->y[r * a->N + i] = i < length ? kept[length - 1 - i] : 0;
  }
  return OPW_OK;
}
