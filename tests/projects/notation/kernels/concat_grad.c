#include "concat_grad.h"

OPW_KERNEL(concat_grad) {
  const T *d_y = a->d_y;
  for (int64_t r = 0; r < a->A; r++) {
    for (int64_t i = 0; i < a->N; i++) {
      const int64_t count = a->n[i] * a->F;
      memcpy(a->d_xs[i] + r * count, d_y, count * sizeof(T));
      d_y += count;
    }
  }
  return OPW_OK;
}
