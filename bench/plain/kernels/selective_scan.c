#include "selective_scan.h"

#include <tgmath.h>

OPW_KERNEL(selective_scan) {
  const int64_t L = a->L;
  const int64_t N = a->N;
  T_acc *h = opw_scratch(ctx, N * sizeof *h);
  if (!h) return opw_fail(ctx, "out of memory");
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const int64_t b = r / a->nd;
    const int64_t d = r % a->nd;
    for (int64_t n = 0; n < N; n++) h[n] = 0;
    for (int64_t t = 0; t < L; t++) {
      const T_acc dt = opw_load(a->delta + r * L + t);
      const T_acc u = opw_load(a->u + r * L + t);
      T_acc y = a->D ? a->D[d] * u : 0;
      for (int64_t n = 0; n < N; n++) {
        h[n] = exp(dt * a->A[d * N + n]) * h[n] + dt * u * opw_load(a->B + (b * N + n) * L + t);
        y += h[n] * opw_load(a->C + (b * N + n) * L + t);
      }
      opw_store(a->y + r * L + t, y);
    }
  }
  return OPW_OK;
}
