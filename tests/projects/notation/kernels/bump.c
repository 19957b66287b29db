#include "bump.h"

OPW_KERNEL(bump) {
  if (a->x != a->y) return opw_fail(ctx, "not in place");
  for (int64_t i = 0; i < a->n; i++) a->y[i] += 1;
  return OPW_OK;
}
