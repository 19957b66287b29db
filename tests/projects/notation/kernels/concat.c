#include "concat.h"

OPW_KERNEL(concat) {
  T *y = a->y;
  for (int64_t r = 0; r < a->A; r++) {
    for (int64_t i = 0; i < a->N; i++) {
      const int64_t count = a->n[i] * a->F;
      memcpy(y, a->xs[i] + r * count, count * sizeof(T));
      y += count;
    }
  }
  return OPW_OK;
}
