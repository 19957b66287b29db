#include "product.h"

#include "counted.h"

OPW_KERNEL(product) {
  batched_runs++;
  for (int64_t i = ctx->begin; i < ctx->end; i++) a->y[i] = a->p[i] * a->q[i];
  return OPW_OK;
}
