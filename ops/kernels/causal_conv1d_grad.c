#include "causal_conv1d_grad.h"

#include "sequences.h"

/* Adds channel d's share to d_weight and d_bias, and gives the gradient of each of `c->steps`. */
static void backward(const opw_args *a, const channel *c, sequence s, int64_t d, T_acc *d_sum,
                     T_acc *d_steps) {
  const bool activate = strcmp(a->activation, "silu") == 0;
  const T *d_y = a->d_y + (s.b * a->D + d) * a->L + s.start;
  const int64_t n = s.length;
  for (int64_t t = 0; t < n; t += T_lanes) {
    T_vec v = opw_vload_first(d_y + t, n - t);
    if (activate) v *= silu_slope(convolve(c->steps + t, c->weight, a->W, c->bias));
    opw_vstore(d_sum + t, v);
  }
  memset(d_steps, 0, (n + a->W - 1) * sizeof *d_steps);
  for (int64_t j = 0; j < a->W; j++) {
    T_vec d_weight = {0};
    T_vec d_bias = {0};
    for (int64_t t = 0; t < n; t += T_lanes) {
      const T_vec v = opw_vload_first(d_sum + t, n - t);
      T_acc *d_step = d_steps + t + j;
      opw_vstore_first(d_step, opw_vload_first(d_step, n - t) + c->weight[j] * v, n - t);
      d_weight += v * opw_vload_first(c->steps + t + j, n - t);
      d_bias += v;
    }
    a->d_weight[d * a->W + j] += opw_vreduce_sum(d_weight);
    if (a->d_bias && j == 0) a->d_bias[d] += opw_vreduce_sum(d_bias);
  }
}

OPW_KERNEL(causal_conv1d_grad) {
  const int64_t past = a->W - 1;
  if (!a->B || !a->D) return OPW_OK;
  const size_t room = (a->W + a->L + T_lanes) * sizeof(T_acc);
  channel c = {.weight = opw_scratch(ctx, a->W * sizeof(T_acc)), .steps = opw_scratch(ctx, room)};
  T_acc *d_sum = opw_scratch(ctx, room);
  T_acc *d_steps = opw_scratch(ctx, room);
  if (!c.weight || !c.steps || !d_sum || !d_steps) return opw_fail(ctx, "out of memory");
  for (sequence s = first_sequence(a, ctx); s.b * a->D < ctx->end; s = next_sequence(a, s)) {
    const span channels = span_in_row(ctx, s.b, a->D);
    for (int64_t d = channels.begin; d < channels.end; d++) {
      const int64_t row = s.b * a->D + d;
      T *d_x = a->d_x + row * a->L + s.start;
      if (s.padding) {
        memset(d_x, 0, s.length * sizeof *d_x);
        continue;
      }
      load_channel(&c, a, s, d);
      backward(a, &c, s, d, d_sum, d_steps);
      for (int64_t j = 0; a->d_final_states && j < past; j++)
        d_steps[s.length + j] += opw_load(a->d_final_states + row * past + j);
      for (int64_t j = 0; a->d_initial_states && j < past; j++)
        opw_store(a->d_initial_states + row * past + j, d_steps[j]);
      for (int64_t t = 0; t < s.length; t += T_lanes)
        opw_vstore_first(d_x + t, opw_vload_first(d_steps + past + t, s.length - t), s.length - t);
    }
  }
  return OPW_OK;
}
