#include "add.h"

OPW_KERNEL(add) {
  for (int64_t i = ctx->begin; i < ctx->end; i++) a->y[i] = a->x[i] + a->other[i];
  return OPW_OK;
}
