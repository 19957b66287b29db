#include "spaced.h"

OPW_KERNEL(spaced) {
  *a->y = (float)a->R;
  return OPW_OK;
}
