#include "softmax_grad.h"

OPW_KERNEL(softmax_grad) {
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const int64_t first = r * a->D;
    const double lse = a->lse[r] - (a->shift ? *a->shift : 0);
    double through_all = a->d_lse[r];
    for (int64_t i = first; i < first + a->D; i++)
      through_all -= opw_load(a->d_y + i) * exp(opw_load(a->x + i) - lse);
    for (int64_t i = first; i < first + a->D; i++)
      opw_store(a->d_x + i, exp(opw_load(a->x + i) - lse) * (opw_load(a->d_y + i) + through_all));
    if (a->d_shift) *a->d_shift += a->d_lse[r];
  }
  return OPW_OK;
}
