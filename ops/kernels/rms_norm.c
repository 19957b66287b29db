#include "rms_norm.h"

#include <tgmath.h>

OPW_KERNEL(rms_norm) {
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const T *x = a->x + r * a->D;
    T_acc squares = 0;
    for (int64_t i = 0; i < a->D; i++) squares += opw_load(x + i) * opw_load(x + i);
    const T_acc scale = 1 / sqrt(squares / a->D + (T_acc)a->eps);
    for (int64_t i = 0; i < a->D; i++)
      opw_store(a->y + r * a->D + i, opw_load(x + i) * scale * opw_load(a->weight + i));
  }
  return OPW_OK;
}
