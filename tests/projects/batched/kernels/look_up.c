#include "look_up.h"

#include "counted.h"

OPW_KERNEL(look_up) {
  batched_runs++;
  for (int64_t i = ctx->begin; i < ctx->end; i++) a->y[i] = a->table[a->index[i]];
  return OPW_OK;
}
