#include "cross_entropy.h"

#include <tgmath.h>

static T_acc weight_of(const opw_args *a, int64_t v) {
  return a->weight ? opw_load(a->weight + v) : 1;
}

OPW_KERNEL(cross_entropy) {
  const int64_t V = a->V;
  const T_acc smoothing = (T_acc)a->label_smoothing;
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const T *x = a->logits + r * V;
    const int64_t target = a->target[r];
    T_acc loss = 0;
    if (target != a->ignore_index) {
      T_acc most = -INFINITY;
      T_acc sum = 0;
      for (int64_t v = 0; v < V; v++) most = fmax(most, opw_load(x + v));
      most = opw_detach(most); /* it cancels out, and only keeps exp from overflowing */
      for (int64_t v = 0; v < V; v++) sum += exp(opw_load(x + v) - most);
      const T_acc log_sum = log(sum);
      loss = weight_of(a, target) * (most - opw_load(x + target) + log_sum);
      if (smoothing > 0) {
        T_acc all = 0;
        for (int64_t v = 0; v < V; v++) all += weight_of(a, v) * (most - opw_load(x + v) + log_sum);
        loss = (1 - smoothing) * loss + smoothing * all / V;
      }
    }
    a->loss[r] = loss;
  }
  return OPW_OK;
}
