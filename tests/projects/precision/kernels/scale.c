#include "scale.h"

OPW_KERNEL(scale) {
  for (int64_t i = 0; i < a->S; i++) a->y[i] = opw_load(a->q + i) * a->s[i];
  return OPW_OK;
}
