#include "widths.h"

OPW_KERNEL(widths) {
  for (int64_t m = 0; m < a->M; m++) a->y[m] = a->offsets[m + 1] - a->offsets[m];
  return OPW_OK;
}
