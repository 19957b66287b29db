#include "widen.h"

OPW_KERNEL(widen) {
  for (int64_t i = 0; i < a->N; i++) a->y[i] = opw_load(a->x + i);
  return OPW_OK;
}
