#include "quantise.h"

OPW_KERNEL(quantise) {
  for (int64_t i = 0; i < a->N; i++) opw_store(a->q + i, a->x[i]);
  return OPW_OK;
}
