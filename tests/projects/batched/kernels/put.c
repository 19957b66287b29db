#include "put.h"

#include "counted.h"

OPW_KERNEL(put) {
  batched_runs++;
  for (int64_t i = ctx->begin; i < ctx->end; i++) a->table[a->index[i]] = -1;
  return OPW_OK;
}
