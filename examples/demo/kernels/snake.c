#include "snake.h"

#include <tgmath.h>

OPW_KERNEL(snake) {
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    for (int64_t i = 0; i < a->D; i++) {
      const T x = a->x[r * a->D + i];
      const T wave = sin(a->alpha[i] * x);
      a->y[r * a->D + i] = x + wave * wave / a->alpha[i];
    }
  }
  return OPW_OK;
}
