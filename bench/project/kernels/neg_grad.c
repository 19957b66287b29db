#include "neg_grad.h"

OPW_KERNEL(neg_grad) {
  for (int64_t i = 0; i < a->n; i++) a->d_x[i] = -a->d_y[i];
  return OPW_OK;
}
