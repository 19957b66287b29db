#include "flip.h"

#include "counted.h"

OPW_KERNEL(flip) {
  batched_runs++;
  for (int64_t i = 0; i < a->N; i++) a->y[i] = a->x[a->N - 1 - i];
  return OPW_OK;
}
