#include "encode.h"

OPW_KERNEL(encode) {
  for (int64_t i = ctx->begin; i < ctx->end; i++) {
    opw_store(a->fine + i, a->x[i]);
    opw_store(a->wide + i, a->x[i]);
  }
  return OPW_OK;
}
