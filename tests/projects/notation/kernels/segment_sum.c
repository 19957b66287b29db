#include "segment_sum.h"

OPW_KERNEL(segment_sum) {
  const float *value = a->values;
  for (int64_t m = 0; m < a->M; m++) {
    a->sums[m] = 0;
    for (int32_t i = 0; i < a->lengths[m]; i++) a->sums[m] += *value++;
  }
  return OPW_OK;
}
