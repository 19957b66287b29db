#include "causal_conv1d.h"

#include "sequences.h"

OPW_KERNEL(causal_conv1d) {
  const int64_t W = a->W;
  if (!a->B || !a->D) return OPW_OK;
  const bool activate = strcmp(a->activation, "silu") == 0;
  channel c = {.weight = opw_scratch(ctx, W * sizeof(T_acc)),
               .steps = opw_scratch(ctx, (W + a->L + T_lanes) * sizeof(T_acc))};
  if (!c.weight || !c.steps) return opw_fail(ctx, "out of memory");
  for (sequence s = first_sequence(a, ctx); s.b * a->D < ctx->end; s = next_sequence(a, s)) {
    const span channels = span_in_row(ctx, s.b, a->D);
    for (int64_t d = channels.begin; d < channels.end; d++) {
      const int64_t row = s.b * a->D + d;
      T *y = a->y + row * a->L + s.start;
      if (s.padding) {
        memset(y, 0, s.length * sizeof *y);
        continue;
      }
      load_channel(&c, a, s, d);
      for (int64_t t = 0; t < s.length; t += T_lanes) {
        const T_vec sum = convolve(c.steps + t, c.weight, W, c.bias);
        opw_vstore_first(y + t, activate ? silu(sum) : sum, s.length - t);
      }
      for (int64_t j = 0; a->final_states && j < W - 1; j++)
        opw_store(a->final_states + row * (W - 1) + j, c.steps[s.length + j]);
    }
  }
  return OPW_OK;
}
