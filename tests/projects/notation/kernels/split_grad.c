#include "split_grad.h"

OPW_KERNEL(split_grad) {
  T *d_x = a->d_x;
  for (int64_t r = 0; r < a->A; r++) {
    for (int64_t i = 0; i < a->N; i++) {
      const int64_t count = a->n[i] * a->F;
      memcpy(d_x, a->d_ys[i] + r * count, count * sizeof(T));
      d_x += count;
    }
  }
  return OPW_OK;
}
