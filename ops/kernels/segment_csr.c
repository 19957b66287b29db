#include "segment_csr.h"

#include "spans.h"

enum { AHEAD = 16384 }; /* bytes; short loops defeat the processor's own prefetching */

/* Each of these reduces `count` rows of F values to one. */

/* Up to 4 vectors of columns, in registers. A lone vector may have fewer `lanes`. */
OPW_INLINE void add_block(const T *src, int64_t count, int64_t F, int64_t vectors, int64_t lanes,
                          T_acc divisor, T *y) {
  T_vec sums[4] = {0};
  for (int64_t e = 0; e < count; e++, src += F) {
    for (int64_t j = 0; j < vectors; j++) {
      __builtin_prefetch((const char *)(src + j * T_lanes) + AHEAD);
      sums[j] += opw_vload_first(src + j * T_lanes, lanes);
    }
  }
  for (int64_t j = 0; j < vectors; j++) opw_vstore_first(y + j * T_lanes, sums[j] / divisor, lanes);
}

static void add_rows(const T *src, int64_t count, int64_t F, T_acc divisor, T *y) {
  if (F == 1) {
    T_vec sum = {0};
    for (int64_t e = 0; e < count; e += T_lanes) sum += opw_vload_first(src + e, count - e);
    opw_store(y, opw_vreduce_sum(sum) / divisor);
    return;
  }
  const int64_t block = 4 * (int64_t)T_lanes;
  int64_t f = 0;
  for (; f + block <= F; f += block) add_block(src + f, count, F, 4, T_lanes, divisor, y + f);
  for (; f < F; f += T_lanes) add_block(src + f, count, F, 1, F - f, divisor, y + f);
}

/* `sign` is -1 for the least. The first NaN wins. The rows are numbered from `first`. */
static void pick_in_narrow_rows(const T *src, int64_t count, int64_t F, T_acc sign, int64_t first,
                                T *y, int64_t *arg) {
  for (int64_t f = 0; f < F; f++) {
    T_acc best = -INFINITY;
    int64_t place = 0;
    for (int64_t e = 0; e < count; e++) {
      const T_acc value = sign * opw_load(src + e * F + f);
      if (isnan(value)) {
        place = e;
        break;
      }
      place += (value > best) * (e - place);
      best = value > best ? value : best;
    }
    y[f] = src[place * F + f];
    arg[f] = first + place;
  }
}

/* The same, a row at a time, with the best so far in `row`. */
static void pick_rows(const T *src, int64_t count, int64_t F, T_acc sign, int64_t first, T *y,
                      int64_t *restrict arg, T_acc *restrict row) {
  for (int64_t f = 0; f < F; f++) {
    row[f] = -sign * INFINITY;
    arg[f] = first;
  }
  for (int64_t e = first; e < first + count; e++, src += F) {
    for (int64_t f = 0; f < F; f += T_lanes) __builtin_prefetch((const char *)(src + f) + AHEAD);
    for (int64_t f = 0; f < F; f++) {
      const T_acc value = opw_load(src + f);
      const bool better = !(sign * value <= sign * row[f]) & !isnan(row[f]);
      row[f] = better ? value : row[f];
      arg[f] = better ? e : arg[f];
    }
  }
  for (int64_t f = 0; f < F; f += T_lanes)
    opw_vstore_first(y + f, opw_vload_first(row + f, F - f), F - f);
}

OPW_KERNEL(segment_csr) {
  const int64_t F = a->F;
  const bool mean = strcmp(a->reduce, "mean") == 0;
  const T_acc sign = strcmp(a->reduce, "min") == 0 ? -1 : 1;
  if (!a->A || !a->M) return OPW_OK;
  T_acc *row = opw_scratch(ctx, F * sizeof *row);
  if (!row) return opw_fail(ctx, "out of memory");
  for (int64_t b = ctx->begin / a->M; b * a->M < ctx->end; b++) {
    const int64_t *indptr = a->indptr + b * (a->M + 1);
    const span segments = span_in_row(ctx, b, a->M);
    for (int64_t m = segments.begin; m < segments.end; m++) {
      const int64_t count = indptr[m + 1] - indptr[m];
      const T *src = a->src + (b * a->E + indptr[m]) * F;
      const int64_t out = (b * a->M + m) * F;
      if (a->arg && count && F < 8) {
        pick_in_narrow_rows(src, count, F, sign, indptr[m], a->y + out, a->arg + out);
      } else if (a->arg && count) {
        pick_rows(src, count, F, sign, indptr[m], a->y + out, a->arg + out, row);
      } else {
        add_rows(src, count, F, mean && count ? count : 1, a->y + out);
        for (int64_t f = 0; a->arg && f < F; f++) a->arg[out + f] = a->E;
      }
    }
  }
  return OPW_OK;
}
