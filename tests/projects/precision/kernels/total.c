#include "total.h"

OPW_KERNEL(total) {
  for (int64_t i = ctx->begin; i < ctx->end; i++) {
    *a->rounded += opw_load(a->x + i);
    *a->exact += opw_load(a->x + i);
  }
  return OPW_OK;
}
