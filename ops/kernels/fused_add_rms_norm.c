#include "fused_add_rms_norm.h"

#include <tgmath.h>

OPW_KERNEL(fused_add_rms_norm) {
  const int64_t D = a->D;
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    T *x = a->x + r * D;
    T *residual = a->residual + r * D;
    T_acc squares = 0;
    for (int64_t i = 0; i < D; i++) {
      opw_store(residual + i, opw_load(x + i) + opw_load(residual + i));
      squares += opw_load(residual + i) * opw_load(residual + i); /* as it was rounded */
    }
    const T_acc scale = 1 / sqrt(squares / D + (T_acc)a->eps);
    for (int64_t i = 0; i < D; i++) {
      const T_acc y = opw_load(residual + i) * scale;
      opw_store(x + i, a->weight ? y * opw_load(a->weight + i) : y);
    }
  }
  return OPW_OK;
}
