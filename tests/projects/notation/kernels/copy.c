#include "copy.h"

OPW_KERNEL(copy) {
  for (int64_t i = ctx->begin; i < ctx->end; i++) opw_store(a->y + i, opw_load(a->x + i));
  return OPW_OK;
}
