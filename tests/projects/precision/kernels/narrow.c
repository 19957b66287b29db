#include "narrow.h"

OPW_KERNEL(narrow) {
  for (int64_t i = 0; i < a->N; i++) opw_store(a->y + i, a->x[i]);
  return OPW_OK;
}
