#include "convert.h"

OPW_KERNEL(convert) {
  for (int64_t i = 0; i < a->N; i += Q_lanes)
    opw_vstore_first(a->y + i, opw_vload_first(a->x + i, a->N - i), a->N - i);
  return OPW_OK;
}
