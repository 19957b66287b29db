#include "checked_root.h"

OPW_KERNEL(checked_root) {
  if (!opw_scratch(ctx, 256)) return opw_fail(ctx, "no memory");
  for (int64_t i = 0; i < a->n; i++) {
    if (a->x[i] < 0) return opw_fail(ctx, "%g is negative", a->x[i]);
    a->y[i] = sqrtf(a->x[i]);
  }
  return OPW_OK;
}
