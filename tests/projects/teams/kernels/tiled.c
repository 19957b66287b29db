#include "tiled.h"

OPW_KERNEL(tiled) {
  const int64_t sides[] = {a->height, a->width};
  int *seen = opw_scratch(ctx, (size_t)a->N * sizeof *seen);
  if (!seen) return opw_fail(ctx, "out of memory");
  for (int64_t r = 0; r < a->R; r++) a->y[r] = 0;
  for (int64_t r = 0; r < a->R; r++) {
    for (int64_t k = 0; k < a->order_len; k++) {
      if (sides[k % 2] < 1) return opw_fail(ctx, "side %d is empty", (int)(k % 2));
    }
    if (r > a->height) return opw_fail(ctx, "row %zu is too far down", (size_t)r);
    if (a->x[r * a->N] < 0) break;
    a->y[r] = 1;
  }
  for (int64_t i = 0; i < a->N; i++) seen[i] = 0;
  for (int64_t k = 0; k < a->order_len; k++) {
    if (seen[a->order[k] % a->N]++) return opw_fail(ctx, "a column comes twice");
  }
  return OPW_OK;
}
