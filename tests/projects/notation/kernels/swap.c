#include "swap.h"

OPW_KERNEL(swap) {
  for (int64_t i = 0; i < a->n; i++) {
    const float held = a->p[i];
    a->p[i] = a->q[i];
    a->q[i] = held;
  }
  *a->count = a->n;
  return OPW_OK;
}
