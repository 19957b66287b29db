#include "paged_decode.h"

/* One cached head of one sequence. */
typedef struct {
  const T *start;
  const int64_t *step;
  const int32_t *blocks;
  T *spare; /* room for one row */
} head;

/* The D values of a token, side by side: where they lie, if their step is 1. */
static inline const T *row_of(const head *cache, int64_t block, int64_t place, int64_t D) {
  const T *row = cache->start + cache->blocks[block] * cache->step[0] + place * cache->step[1];
  if (cache->step[3] == 1) return row;
  for (int64_t i = 0; i < D; i++) cache->spare[i] = row[i * cache->step[3]];
  return cache->spare;
}

/* Sets each token's score, and gives the greatest. */
static T_acc score(const opw_args *a, const T *q, const head *keys, int64_t length, T_acc *scores) {
  const int64_t D = a->D;
  T_acc most = -INFINITY;
  for (int64_t block = 0, t = 0; t < length; block++) {
    for (int64_t place = 0; place < a->page && t < length; place++, t++) {
      const T *k = row_of(keys, block, place, D);
      T_vec dot = {0};
      for (int64_t i = 0; i < D; i += T_lanes)
        dot += opw_vload_first(q + i, D - i) * opw_vload_first(k + i, D - i);
      scores[t] = opw_vreduce_sum(dot) * (T_acc)a->scale;
      most = scores[t] > most ? scores[t] : most;
    }
  }
  return most;
}

/* Turns the scores into weights, and gives their total. */
static T_acc weigh(T_acc *scores, int64_t length, T_acc most) {
  T_vec total = {0};
  for (int64_t t = 0; t < length; t += T_lanes) {
    opw_vstore_first(scores + t, opw_vexp(opw_vload_first(scores + t, length - t) - most),
                     length - t);
    total += opw_vload_first(scores + t, length - t);
  }
  return opw_vreduce_sum(total);
}

static void mix(const opw_args *a, const head *values, int64_t length, const T_acc *weights,
                T_acc *restrict sum) {
  const int64_t D = a->D;
  for (int64_t i = 0; i < D; i++) sum[i] = 0;
  for (int64_t block = 0, t = 0; t < length; block++) {
    for (int64_t place = 0; place < a->page && t < length; place++, t++) {
      const T *v = row_of(values, block, place, D);
      for (int64_t i = 0; i < D; i++) sum[i] += weights[t] * opw_load(v + i);
    }
  }
}

OPW_KERNEL(paged_decode) {
  const int64_t D = a->D;
  T_acc *scores = opw_scratch(ctx, a->P * a->page * sizeof *scores);
  T_acc *sum = opw_scratch(ctx, D * sizeof *sum);
  T *spare = opw_scratch(ctx, D * sizeof *spare);
  if (!scores || !sum || !spare) return opw_fail(ctx, "out of memory");
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const int64_t s = r / a->H;
    const int64_t cached = r % a->H / (a->H / a->HK);
    const int64_t length = a->seq_lens[s];
    const int32_t *blocks = a->block_table + s * a->P;
    const head keys = {a->k_cache + cached * a->k_cache_stride[2], a->k_cache_stride, blocks,
                       spare};
    const head values = {a->v_cache + cached * a->v_cache_stride[2], a->v_cache_stride, blocks,
                         spare};
    const T_acc total = weigh(scores, length, score(a, a->q + r * D, &keys, length, scores));
    mix(a, &values, length, scores, sum);
    for (int64_t i = 0; i < D; i++) opw_store(a->out + r * D + i, length ? sum[i] / total : 0);
  }
  return OPW_OK;
}
