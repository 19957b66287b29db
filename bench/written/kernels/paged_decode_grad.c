#include "paged_decode_grad.h"

#include "rows.h"

/* The G query heads that share a head of the caches are done together, so that its rows are fetched
 * once for all of them. Each array has a row for each of those heads in each sequence. */
typedef struct {
  int64_t head, G, span;
  T_acc *q, *d_out;   /* rows of D */
  T_acc *p, *d_score; /* rows of span */
} group;

static int64_t row_of(const opw_args *a, int64_t s, int64_t t, int64_t head) {
  return ((a->block_table[s * a->P + t / a->page] * a->page + t % a->page) * a->HK + head) * a->D;
}

/* Turns scores into probabilities, and the gradient of those into the gradient of q . k. */
static void through_softmax(T_acc *p, T_acc *d_p, int64_t length, T_acc scale) {
  T_acc most = -INFINITY;
#pragma omp simd reduction(max : most)
  for (int64_t t = 0; t < length; t++) most = p[t] > most ? p[t] : most;
  T_vec totals = {0};
  T_vec products = {0};
  EACH_VECTOR(length, {
    const T_vec weight = first_lanes(opw_vexp(opw_vload_first(p + i, n) - most), n);
    opw_vstore_first(p + i, weight, n);
    totals += weight;
    products += weight * opw_vload_first(d_p + i, n);
  });
  const T_acc share = 1 / opw_vreduce_sum(totals);
  const T_acc mean = opw_vreduce_sum(products) * share;
  EACH_VECTOR(length, {
    const T_vec weight = opw_vload_first(p + i, n) * share;
    opw_vstore_first(p + i, weight, n);
    opw_vstore_first(d_p + i, weight * (opw_vload_first(d_p + i, n) - mean) * scale, n);
  });
}

static void query_gradient(const opw_args *a, group w, int64_t s) {
  const int64_t D = a->D;
  const int64_t length = a->seq_lens[s];
  const int64_t at = (s * a->H + w.head * w.G) * D;
  const int64_t first = s * w.G;
  widen(w.q + first * D, a->q + at, w.G * D);
  widen(w.d_out + first * D, a->d_out + at, w.G * D);
  for (int64_t t = 0; t < length; t++) {
    const int64_t row = row_of(a, s, t, w.head);
    const int64_t soon = row_of(a, s, t + 4 < length ? t + 4 : t, w.head);
    for (int64_t i = 0; i < D; i += 64 / sizeof(T)) {
      __builtin_prefetch(a->k_cache + soon + i);
      __builtin_prefetch(a->v_cache + soon + i);
    }
    for (int64_t g = first; g < first + w.G; g++) {
      T_vec score = {0};
      T_vec d_p = {0};
      EACH_VECTOR(D, {
        score += opw_vload_first(w.q + g * D + i, n) * opw_vload_first(a->k_cache + row + i, n);
        d_p += opw_vload_first(w.d_out + g * D + i, n) * opw_vload_first(a->v_cache + row + i, n);
      });
      w.p[g * w.span + t] = opw_vreduce_sum(score) * (T_acc)a->scale;
      w.d_score[g * w.span + t] = opw_vreduce_sum(d_p);
    }
  }
  for (int64_t g = first; g < first + w.G; g++)
    through_softmax(w.p + g * w.span, w.d_score + g * w.span, length, (T_acc)a->scale);
  for (int64_t t = 0; t < length; t++) {
    const T *k = a->k_cache + row_of(a, s, t, w.head);
    const T *soon = a->k_cache + row_of(a, s, t + 4 < length ? t + 4 : t, w.head);
    for (int64_t i = 0; i < D; i += 64 / sizeof(T)) __builtin_prefetch(soon + i);
    for (int64_t g = 0; g < w.G; g++) {
      const T_acc d_score = w.d_score[(first + g) * w.span + t];
      EACH_VECTOR(D, { add_to(a->d_q + at + g * D + i, d_score * opw_vload_first(k + i, n), n); });
    }
  }
}

/* Writes a block's gradients once, from the chain of block_table's entries that name it. */
static void cache_gradient(const opw_args *a, group w, int64_t block, int64_t first,
                           const int64_t *next) {
  const int64_t D = a->D;
  const int64_t P = a->P;
  const int64_t page = a->page;
  const int64_t step = a->HK * D;
  T *d_k = a->d_k_cache + block * page * step + w.head * D;
  T *d_v = a->d_v_cache + block * page * step + w.head * D;
  for (int64_t slot = 0; slot < page; slot++, d_k += step, d_v += step) {
    EACH_VECTOR(D, {
      __builtin_prefetch(d_k + 4 * step + i, 1);
      __builtin_prefetch(d_v + 4 * step + i, 1);
      T_vec k = {0};
      T_vec v = {0};
      for (int64_t use = first; use >= 0; use = next[use]) {
        const int64_t s = use / P;
        const int64_t t = use % P * page + slot;
        if (t >= a->seq_lens[s]) continue;
        for (int64_t g = s * w.G; g < (s + 1) * w.G; g++) {
          k += w.d_score[g * w.span + t] * opw_vload_first(w.q + g * D + i, n);
          v += w.p[g * w.span + t] * opw_vload_first(w.d_out + g * D + i, n);
        }
      }
      opw_vstore_first(d_k + i, k, n);
      opw_vstore_first(d_v + i, v, n);
    });
  }
}

OPW_KERNEL(paged_decode_grad) {
  group w = {.G = a->H / a->HK, .span = a->P * a->page};
  const size_t column = a->S * w.G * sizeof(T_acc);
  w.q = opw_scratch(ctx, column * a->D);
  w.d_out = opw_scratch(ctx, column * a->D);
  w.p = opw_scratch(ctx, column * w.span);
  w.d_score = opw_scratch(ctx, column * w.span);
  int64_t *first = opw_scratch(ctx, (a->blocks + a->S * a->P) * sizeof *first);
  if (!w.q || !w.d_out || !w.p || !w.d_score || !first) return opw_fail(ctx, "out of memory");
  int64_t *next = first + a->blocks;
  memset(first, -1, a->blocks * sizeof *first);
  for (int64_t use = 0; use < a->S * a->P; use++) {
    next[use] = first[a->block_table[use]];
    first[a->block_table[use]] = use;
  }
  for (w.head = ctx->begin; w.head < ctx->end; w.head++) {
    for (int64_t s = 0; s < a->S; s++) query_gradient(a, w, s);
    for (int64_t block = 0; block < a->blocks; block++)
      cache_gradient(a, w, block, first[block], next);
  }
  return OPW_OK;
}
