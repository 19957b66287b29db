#include "product.h"

OPW_KERNEL(product) {
  for (int64_t i = ctx->begin; i < ctx->end; i++) a->y[i] = a->p[i] * a->q[i];
  return OPW_OK;
}
