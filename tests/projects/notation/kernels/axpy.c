#include "axpy.h"

OPW_KERNEL(axpy) {
  for (int64_t i = 0; i < a->n; i++) a->y[i] += (T)a->lambda * a->x[i];
  return OPW_OK;
}
