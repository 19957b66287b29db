#include "equal_pairs.h"

#include "counted.h"

OPW_KERNEL(equal_pairs) {
  batched_runs++;
  int64_t count = 0;
  for (int64_t i = 0; i + 1 < a->N; i++) {
    if (a->p[i] != a->p[i + 1]) continue;
    a->pairs[2 * count] = i;
    a->pairs[2 * count++ + 1] = i + 1;
  }
  *a->E = count;
  return OPW_OK;
}
