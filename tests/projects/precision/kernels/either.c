#include "either.h"

OPW_KERNEL(either) {
  for (int64_t i = 0; i < a->N; i++)
    opw_store(a->y + i, a->base[i] + (a->x ? opw_load(a->x + i) : 0));
  return OPW_OK;
}
