#include "only_c.h"

OPW_KERNEL(only_c) {
  *a->y = *(const float *)ctx->inputs[0].tensor.data; /* which is not plain */
  return OPW_OK;
}
