#include "selective_scan.h"

#include <tgmath.h>

/* From 40 on it is x, even in f64, and exp would soon overflow. */
static T_acc softplus(T_acc x) { return x > 40 ? x : log1p(exp(x)); }

OPW_KERNEL(selective_scan) {
  const int64_t L = a->L;
  const int64_t N = a->N;
  T_acc *state = opw_scratch(ctx, N * sizeof *state);
  if (!state) return opw_fail(ctx, "out of memory");
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const int64_t s = r / a->channels;
    const int64_t c = r % a->channels;
    for (int64_t n = 0; n < N; n++) state[n] = 0;
    for (int64_t t = 0; t < L; t++) {
      const T_acc u = opw_load(a->u + r * L + t);
      T_acc delta = opw_load(a->delta + r * L + t);
      if (a->delta_bias) delta += a->delta_bias[c];
      if (a->delta_softplus) delta = softplus(delta);
      T_acc y = a->D ? a->D[c] * u : 0;
      for (int64_t n = 0; n < N; n++) {
        const int64_t at = (s * N + n) * L + t;
        state[n] = exp(delta * a->A[c * N + n]) * state[n] + delta * u * opw_load(a->B + at);
        y += state[n] * opw_load(a->C + at);
      }
      if (a->z) {
        const T_acc z = opw_load(a->z + r * L + t);
        y *= z / (1 + exp(-z));
      }
      opw_store(a->y + r * L + t, y);
    }
    if (a->last_state) {
      for (int64_t n = 0; n < N; n++) a->last_state[r * N + n] = state[n];
    }
  }
  return OPW_OK;
}
