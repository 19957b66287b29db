#include "step.h"

OPW_KERNEL(step) {
  for (int64_t i = 0; i < a->N; i++) {
    for (int64_t k = 0; k < a->K; k++) a->master[i] += a->updates[k][i];
    opw_store(a->weight + i, a->master[i]);
  }
  return OPW_OK;
}
