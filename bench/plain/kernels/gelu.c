#include "gelu.h"

#include <tgmath.h>

OPW_KERNEL(gelu) {
  for (int64_t i = ctx->begin; i < ctx->end; i++) {
    const T_acc x = opw_load(a->x + i);
    opw_store(a->y + i, x / 2 * (1 + erf(x * (T_acc)M_SQRT1_2)));
  }
  return OPW_OK;
}
