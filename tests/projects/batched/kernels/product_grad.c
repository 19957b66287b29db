#include "product_grad.h"

#include "counted.h"

OPW_KERNEL(product_grad) {
  batched_runs++;
  for (int64_t i = ctx->begin; i < ctx->end; i++) {
    a->d_p[i] = a->d_y[i] * a->q[i];
    a->d_q[i] = a->d_y[i] * a->p[i];
  }
  return OPW_OK;
}
