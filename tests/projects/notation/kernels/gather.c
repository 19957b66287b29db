#include "gather.h"

OPW_KERNEL(gather) {
  for (int64_t k = ctx->begin; k < ctx->end; k++) {
    memcpy(a->rows + k * a->F, a->table + a->index[k] * a->F, (size_t)a->F * sizeof(T));
  }
  return OPW_OK;
}
