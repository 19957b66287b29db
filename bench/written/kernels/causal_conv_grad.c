#include "causal_conv_grad.h"

#include "rows.h"

enum { W = 4 };

typedef struct {
  const T *x, *d_y;
  T *d_x;
  T_acc weight[W];
  T_vec d_weight[W], d_bias;
} channel;

/* Tap k carries x[t] to y[t + W - 1 - k], so one load of d_y serves both d_x and d_weight. */
__attribute__((always_inline)) static inline void step(channel *c, int64_t t, int64_t left) {
  const T_vec x = opw_vload_first(c->x + t, left);
  T_vec d_x = {0};
#pragma GCC unroll 4
  for (int later = 0; later < W; later++) {
    const T_vec d_y = opw_vload_first(c->d_y + t + later, left - later);
    d_x += c->weight[W - 1 - later] * d_y;
    c->d_weight[W - 1 - later] += x * d_y;
    if (later == 0) c->d_bias += d_y;
  }
  opw_vstore_first(c->d_x + t, d_x, left);
}

OPW_KERNEL(causal_conv_grad) {
  const int64_t L = a->L;
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const int64_t index = r % a->C;
    channel c = {.x = a->x + r * L, .d_y = a->d_y + r * L, .d_x = a->d_x + r * L};
    for (int k = 0; k < W; k++) c.weight[k] = opw_load(a->weight + index * W + k);
    int64_t t = 0;
    for (; t + T_lanes + W <= L; t += T_lanes) {
      __builtin_prefetch(c.x + t + AHEAD);
      __builtin_prefetch(c.d_y + t + AHEAD);
      __builtin_prefetch(c.d_x + t + AHEAD, 1);
      step(&c, t, T_lanes + W);
    }
    for (; t < L; t += T_lanes) step(&c, t, L - t);
    for (int k = 0; k < W; k++) a->d_weight[index * W + k] += opw_vreduce_sum(c.d_weight[k]);
    a->d_bias[index] += opw_vreduce_sum(c.d_bias);
  }
  return OPW_OK;
}
