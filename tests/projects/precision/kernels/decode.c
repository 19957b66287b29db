#include "decode.h"

OPW_KERNEL(decode) {
  for (int64_t i = ctx->begin; i < ctx->end; i += Q_lanes)
    opw_vstore_first(a->y + i, opw_vload_first(a->x + i, ctx->end - i), ctx->end - i);
  return OPW_OK;
}
