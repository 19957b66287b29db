#include "paged_decode.h"

#include <tgmath.h>

OPW_KERNEL(paged_decode) {
  const int64_t D = a->D;
  T_acc *sum = opw_scratch(ctx, (D + a->P * a->page) * sizeof *sum);
  if (!sum) return opw_fail(ctx, "out of memory");
  T_acc *scores = sum + D;
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const int64_t s = r / a->H;
    const int64_t head = r % a->H / (a->H / a->HK);
    const int64_t length = a->seq_lens[s];
    const int32_t *blocks = a->block_table + s * a->P;
    T_acc most = -INFINITY;
    T_acc total = 0;
    for (int64_t t = 0; t < length; t++) {
      const T *k = a->k_cache + ((blocks[t / a->page] * a->page + t % a->page) * a->HK + head) * D;
      T_acc dot = 0;
      for (int64_t i = 0; i < D; i++) dot += opw_load(a->q + r * D + i) * opw_load(k + i);
      scores[t] = dot * (T_acc)a->scale;
      if (scores[t] > most) most = scores[t];
    }
    for (int64_t i = 0; i < D; i++) sum[i] = 0;
    for (int64_t t = 0; t < length; t++) {
      const T *v = a->v_cache + ((blocks[t / a->page] * a->page + t % a->page) * a->HK + head) * D;
      const T_acc weight = exp(scores[t] - most);
      total += weight;
      for (int64_t i = 0; i < D; i++) sum[i] += weight * opw_load(v + i);
    }
    for (int64_t i = 0; i < D; i++) opw_store(a->out + r * D + i, length ? sum[i] / total : 0);
  }
  return OPW_OK;
}
