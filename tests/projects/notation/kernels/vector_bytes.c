#include "vector_bytes.h"

OPW_KERNEL(vector_bytes) {
  int64_t count = 1;
  for (int64_t i = 0; i < a->shape_len; i++) count *= a->shape[i];
  for (int64_t i = 0; i < count; i++) a->y[i] = OPW_VECTOR_BYTES;
  return OPW_OK;
}
