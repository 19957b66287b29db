#include "cross_entropy_grad.h"

#include "rows.h"

OPW_KERNEL(cross_entropy_grad) {
  const int64_t V = a->V;
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const T *x = a->logits + r * V;
    T *d_x = a->d_logits + r * V;
    const int64_t target = a->target[r];
    if (target == a->ignore_index) {
      memset(d_x, 0, V * sizeof *d_x);
      continue;
    }
    const T_acc lse = a->lse[r];
    const T_acc d_loss = opw_load(a->d_loss + r);
    EACH_VECTOR(V, {
      __builtin_prefetch(x + i + AHEAD);
      __builtin_prefetch(d_x + i + AHEAD, 1);
      opw_vstore_first(d_x + i, opw_vexp(opw_vload_first(x + i, n) - lse) * d_loss, n);
    });
    opw_store(d_x + target, expm1f(opw_load(x + target) - lse) * d_loss);
  }
  return OPW_OK;
}
