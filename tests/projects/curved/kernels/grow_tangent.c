#include "grow_tangent.h"

OPW_KERNEL(grow_tangent) {
  for (int64_t i = 0; i < a->N; i++) {
    float sum = 0;
    for (int64_t k = 0; k < a->K; k++) sum += a->t_xs[k][i];
    a->t_y[i] = a->y[i] * sum;
  }
  return OPW_OK;
}
