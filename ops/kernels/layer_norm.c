#include "layer_norm.h"

#include <tgmath.h>

OPW_KERNEL(layer_norm) {
  const int64_t D = a->D;
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const T *x = a->x + r * D;
    T_acc mean = 0;
    T_acc squares = 0;
    for (int64_t i = 0; i < D; i++) mean += opw_load(x + i);
    mean /= D;
    for (int64_t i = 0; i < D; i++) {
      /* These add up to 0, so the variance has no slope along the mean. */
      const T_acc deviation = opw_load(x + i) - opw_detach(mean);
      squares += deviation * deviation;
    }
    const T_acc scale = 1 / sqrt(squares / D + (T_acc)a->eps);
    for (int64_t i = 0; i < D; i++) {
      T_acc y = (opw_load(x + i) - mean) * scale;
      if (a->weight) y *= opw_load(a->weight + i);
      if (a->bias) y += opw_load(a->bias + i);
      opw_store(a->y + r * D + i, y);
    }
  }
  return OPW_OK;
}
