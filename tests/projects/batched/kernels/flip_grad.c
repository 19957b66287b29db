#include "flip_grad.h"

#include "counted.h"

OPW_KERNEL(flip_grad) {
  batched_runs++;
  for (int64_t i = 0; i < a->N; i++) a->d_x[i] = a->d_y[a->N - 1 - i];
  return OPW_OK;
}
