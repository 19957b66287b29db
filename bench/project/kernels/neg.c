#include "neg.h"

OPW_KERNEL(neg) {
  for (int64_t i = 0; i < a->n; i++) a->y[i] = -a->x[i];
  return OPW_OK;
}
