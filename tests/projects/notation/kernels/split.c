#include "split.h"

OPW_KERNEL(split) {
  const T *x = a->x;
  for (int64_t r = 0; r < a->A; r++) {
    for (int64_t i = 0; i < a->N; i++) {
      const int64_t count = a->sizes[i] * a->F;
      memcpy(a->ys[i] + r * count, x, count * sizeof(T));
      x += count;
    }
  }
  return OPW_OK;
}
