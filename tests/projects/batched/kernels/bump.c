#include "bump.h"

#include "counted.h"

OPW_KERNEL(bump) {
  batched_runs++;
  for (int64_t i = ctx->begin; i < ctx->end; i++) {
    for (int64_t j = 0; j < a->D; j++) a->x[i * a->D + j] += a->step[i * a->step_stride[0]];
  }
  return OPW_OK;
}
