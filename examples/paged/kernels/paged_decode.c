#include "paged_decode.h"

#include <tgmath.h>

/* Where token t of a sequence starts, in a cache with these steps. */
static int64_t token_at(const opw_args *a, const int32_t *blocks, int64_t t, const int64_t *step) {
  return blocks[t / a->page] * step[0] + t % a->page * step[1];
}

OPW_KERNEL(paged_decode) {
  const int64_t D = a->D;
  const int64_t *k_step = a->k_cache_stride;
  const int64_t *v_step = a->v_cache_stride;
  T_acc *scores = opw_scratch(ctx, a->P * a->page * sizeof *scores);
  T_acc *sum = opw_scratch(ctx, D * sizeof *sum);
  if (!scores || !sum) return opw_fail(ctx, "out of memory");
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const int64_t s = r / a->H;
    const int64_t head = r % a->H / (a->H / a->HK);
    const int64_t length = a->seq_lens[s];
    const int32_t *blocks = a->block_table + s * a->P;
    T_acc most = -INFINITY;
    for (int64_t t = 0; t < length; t++) {
      const T *k = a->k_cache + token_at(a, blocks, t, k_step) + head * k_step[2];
      T_acc dot = 0;
      for (int64_t i = 0; i < D; i++)
        dot += opw_load(a->q + r * D + i) * opw_load(k + i * k_step[3]);
      scores[t] = dot * (T_acc)a->scale;
      if (scores[t] > most) most = scores[t];
    }
    T_acc total = 0;
    for (int64_t t = 0; t < length; t++) {
      scores[t] = exp(scores[t] - most);
      total += scores[t];
    }
    for (int64_t i = 0; i < D; i++) sum[i] = 0;
    for (int64_t t = 0; t < length; t++) {
      const T *v = a->v_cache + token_at(a, blocks, t, v_step) + head * v_step[2];
      for (int64_t i = 0; i < D; i++) sum[i] += scores[t] * opw_load(v + i * v_step[3]);
    }
    for (int64_t i = 0; i < D; i++) opw_store(a->out + r * D + i, length ? sum[i] / total : 0);
  }
  return OPW_OK;
}
