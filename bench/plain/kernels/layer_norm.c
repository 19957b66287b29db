#include "layer_norm.h"

#include <tgmath.h>

OPW_KERNEL(layer_norm) {
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const T *x = a->x + r * a->D;
    T_acc mean = 0;
    T_acc variance = 0;
    for (int64_t i = 0; i < a->D; i++) mean += opw_load(x + i);
    mean /= a->D;
    for (int64_t i = 0; i < a->D; i++)
      variance += (opw_load(x + i) - mean) * (opw_load(x + i) - mean);
    const T_acc scale = 1 / sqrt(variance / a->D + (T_acc)a->eps);
    for (int64_t i = 0; i < a->D; i++)
      opw_store(a->y + r * a->D + i,
                (opw_load(x + i) - mean) * scale * opw_load(a->weight + i) + opw_load(a->bias + i));
  }
  return OPW_OK;
}
