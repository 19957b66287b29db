#include "gate.h"

OPW_KERNEL(gate) {
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const float *x = a->x + r * 2 * a->D;
    for (int64_t i = 0; i < a->D; i++) a->y[r * a->D + i] = x[i] * x[a->D + i];
  }
  return OPW_OK;
}
