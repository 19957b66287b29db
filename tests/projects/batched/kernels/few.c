#include "few.h"

#include "counted.h"

OPW_KERNEL(few) {
  batched_runs++;
  for (int64_t i = ctx->begin; i < ctx->end; i++) a->y[i] = -a->x[i];
  return OPW_OK;
}
