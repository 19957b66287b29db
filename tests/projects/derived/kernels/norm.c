#include "norm.h"

#define X(i) a->x[r * a->x_stride[0] + (i)*a->x_stride[1]]

OPW_KERNEL(norm) {
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    double squares = 1;
    for (int64_t i = 0; i < a->D; i++) squares += X(i) * X(i);
    const double bias = a->bias ? a->bias[r] : 0;
    for (int64_t i = 0; i < a->D; i++) {
      const double y = (X(i) + bias) / sqrt(squares) * a->weight[i];
      a->y[r * a->D + i] = y;
      a->total[i] += y * y;
    }
  }
  return OPW_OK;
}
