#include "top.h"

OPW_KERNEL(top) {
  *a->y = a->x[a->n - 1];
  return OPW_OK;
}
