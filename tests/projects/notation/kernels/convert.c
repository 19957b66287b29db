#include "convert.h"

OPW_KERNEL(convert) {
  for (int64_t i = 0; i < a->n; i++) opw_store(a->y + i, opw_load(a->x + i));
  return OPW_OK;
}
