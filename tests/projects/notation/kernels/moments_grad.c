#include "moments_grad.h"

OPW_KERNEL(moments_grad) {
  for (int64_t i = 0; i < a->N * a->D; i++) {
    const int64_t n = i / a->D;
    a->d_x[i] = 2 * a->x[i] * (a->d_squares[n] + a->d_grown[n] * a->grown[n]);
  }
  return OPW_OK;
}
