#include "rest.h"

OPW_KERNEL(rest) {
  memcpy(a->y, a->x + *a->count, (size_t)(a->N - *a->count) * sizeof *a->x);
  return OPW_OK;
}
