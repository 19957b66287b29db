#include "product_grad.h"

OPW_KERNEL(product_grad) {
  for (int64_t i = 0; i < a->S; i++) {
    a->d_p[i] = a->d_y[i] * a->q[i];
    a->d_q[i] = a->d_y[i] * a->p[i];
  }
  return OPW_OK;
}
