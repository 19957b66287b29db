#include "scale_grad.h"

OPW_KERNEL(scale_grad) {
  for (int64_t i = 0; i < a->S; i++) {
    opw_store(a->d_q + i, a->d_y[i] * a->s[i]);
    a->d_s[i] = a->d_y[i] * opw_load(a->q + i);
  }
  return OPW_OK;
}
