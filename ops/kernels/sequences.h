/* What causal_conv1d and its gradient share. They work on one channel of one sequence at a time. */
#pragma once

#include "silu.h"
#include "spans.h"

/* Steps `start` to `start + length` of row `b` of the batch. */
typedef struct {
  int64_t b, start, length;
  bool padding;
} sequence;

static sequence sequence_at(const opw_args *a, int64_t b, int64_t start) {
  if (!a->seq_idx || start == a->L) return (sequence){b, start, a->L - start, false};
  const int32_t *ids = a->seq_idx + b * a->L + start;
  int64_t length = 1;
  while (start + length < a->L && ids[length] == ids[0]) length++;
  return (sequence){b, start, length, ids[0] < 0};
}

static sequence first_sequence(const opw_args *a, const opw_context *ctx) {
  return sequence_at(a, ctx->begin / a->D, 0);
}

static sequence next_sequence(const opw_args *a, sequence s) {
  const bool last = s.start + s.length == a->L;
  if (last && s.b + 1 == a->B) return (sequence){.b = a->B};
  return last ? sequence_at(a, s.b + 1, 0) : sequence_at(a, s.b, s.start + s.length);
}

/* A channel's operands as T_acc. `steps` has the W - 1 before the sequence, then its own. */
typedef struct {
  T_acc *weight, *steps;
  T_acc bias;
} channel;

static void load_channel(channel *c, const opw_args *a, sequence s, int64_t d) {
  const int64_t row = s.b * a->D + d;
  const int64_t past = a->W - 1;
  c->bias = a->bias ? opw_load(a->bias + d) : 0;
  for (int64_t j = 0; j <= past; j++) {
    c->weight[j] = opw_load(a->weight + d * a->W + j);
    c->steps[j] = a->initial_states && j < past ? opw_load(a->initial_states + row * past + j) : 0;
  }
  const T *x = a->x + row * a->L + s.start;
  T_acc *steps = c->steps + past;
  for (int64_t t = 0; t < s.length; t += T_lanes)
    opw_vstore(steps + t, opw_vload_first(x + t, s.length - t));
}

static inline T_vec convolve(const T_acc *steps, const T_acc *weight, int64_t W, T_acc bias) {
  T_vec sum = opw_vsplat(bias);
  for (int64_t j = 0; j < W; j++) sum += weight[j] * opw_vload(steps + j);
  return sum;
}
