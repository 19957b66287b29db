#include "total.h"

OPW_KERNEL(total) {
  for (int64_t d = 0; d < a->D; d++) {
    a->y[d] = a->start ? a->start[d] : 0;
    for (int64_t i = 0; i < a->N; i++) a->y[d] += a->xs[i][d];
  }
  return OPW_OK;
}
