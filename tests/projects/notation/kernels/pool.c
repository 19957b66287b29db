#include "pool.h"

OPW_KERNEL(pool) {
  for (int64_t n = ctx->begin; n < ctx->end; n++) {
    for (int64_t m = 0; m < a->M; m++) {
      const int64_t first = m * a->stride - a->pad[0];
      float sum = 0;
      for (int64_t i = first; i < first + a->width; i++)
        sum += i >= 0 && i < a->L ? a->x[n * a->L + i] : 0;
      a->y[n * a->M + m] = sum;
    }
  }
  return OPW_OK;
}
