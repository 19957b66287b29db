#include "parts.h"

OPW_KERNEL(parts) {
  memcpy(a->y, a->x, (size_t)ctx->outputs[0].shape[0] * sizeof *a->x);
  return OPW_OK;
}
