#include "doubled.h"

#include "counted.h"

OPW_KERNEL(doubled) {
  batched_runs++;
  for (int64_t k = 0; k < a->N; k++) {
    for (int64_t i = ctx->begin * a->n[k]; i < ctx->end * a->n[k]; i++) {
      if (isnan(a->xs[k][i])) return opw_fail(ctx, "a value is not a number");
      a->ys[k][i] = 2 * a->xs[k][i];
    }
  }
  return OPW_OK;
}
