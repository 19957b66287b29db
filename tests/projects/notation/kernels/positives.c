#include "positives.h"

OPW_KERNEL(positives) {
  int64_t count = 0;
  for (int64_t i = 0; i < a->N; i++) {
    if (a->x[i] <= 0) continue;
    a->index[count] = i;
    a->both_signs[count] = a->x[i];
    a->both_signs[a->max_K + count++] = -a->x[i];
  }
  *a->K = count + a->lie;
  return OPW_OK;
}
