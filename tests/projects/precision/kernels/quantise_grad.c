#include "quantise_grad.h"

OPW_KERNEL(quantise_grad) {
  for (int64_t i = 0; i < a->N; i++) a->d_x[i] = opw_load(a->d_q + i);
  return OPW_OK;
}
