#include "cut.h"

OPW_KERNEL(cut) {
  const float *x = a->x;
  for (int64_t i = 0; i < a->M; x += a->sizes[i++])
    memcpy(a->pieces[i], x, a->sizes[i] * sizeof *x);
  return OPW_OK;
}
