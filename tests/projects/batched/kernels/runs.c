#include "runs.h"

#include "counted.h"

OPW_KERNEL(runs) {
  *a->count = atomic_exchange(&batched_runs, 0);
  return OPW_OK;
}
