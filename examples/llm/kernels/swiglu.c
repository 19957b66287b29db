#include "swiglu.h"

#include <tgmath.h>

OPW_KERNEL(swiglu) {
  for (int64_t i = ctx->begin; i < ctx->end; i++) {
    const T_acc gate = opw_load(a->gate + i);
    opw_store(a->y + i, gate / (1 + exp(-gate)) * opw_load(a->up + i));
  }
  return OPW_OK;
}
