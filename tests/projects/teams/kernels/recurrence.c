#include "recurrence.h"

OPW_KERNEL(recurrence) {
  float state = 0;
  for (int64_t i = 0; i < a->N; i++) a->y[i] = state = state / 2 + a->x[i];
  return OPW_OK;
}
