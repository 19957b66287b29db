#include "scan.h"

OPW_KERNEL(scan) {
  double *h = opw_scratch(ctx, a->N * sizeof *h);
  if (!h) return opw_fail(ctx, "out of memory");
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const int64_t b = r / a->nd;
    const int64_t d = r % a->nd;
    for (int64_t n = 0; n < a->N; n++) h[n] = 0;
    for (int64_t t = 0; t < a->L; t++) {
      const double u = a->u[r * a->L + t];
      double y = a->D ? a->D[d] * u : 0;
      for (int64_t n = 0; n < a->N; n++) {
        h[n] = a->A[d * a->N + n] * h[n] + u * a->B[(b * a->N + n) * a->L + t];
        y += h[n];
      }
      a->y[r * a->L + t] = y;
    }
  }
  return OPW_OK;
}
