#include "segment_csr_grad.h"

#include "spans.h"

/* How many of the ascending values are at most e. */
static int64_t count_up_to(const int64_t *values, int64_t count, int64_t e) {
  int64_t low = 0;
  while (low < count) {
    const int64_t middle = low + (count - low) / 2;
    if (values[middle] <= e) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

OPW_KERNEL(segment_csr_grad) {
  const int64_t F = a->F;
  const bool mean = strcmp(a->reduce, "mean") == 0;
  if (!a->E) return OPW_OK;
  for (int64_t b = ctx->begin / a->E; b * a->E < ctx->end; b++) {
    const int64_t *indptr = a->indptr + b * (a->M + 1);
    const span rows = span_in_row(ctx, b, a->E);
    int64_t m = count_up_to(indptr, a->M + 1, rows.begin) - 1;
    for (int64_t e = rows.begin; e < rows.end; e++) {
      while (m < a->M && indptr[m + 1] <= e) m++;
      T *d_src = a->d_src + (b * a->E + e) * F;
      const int64_t out = (b * a->M + m) * F;
      if (m < 0 || m == a->M) { /* in no segment */
        memset(d_src, 0, F * sizeof *d_src);
      } else if (a->arg) {
        for (int64_t f = 0; f < F; f++)
          opw_store(d_src + f, a->arg[out + f] == e ? opw_load(a->d_y + out + f) : 0);
      } else {
        const T_acc divisor = mean ? indptr[m + 1] - indptr[m] : 1;
        for (int64_t f = 0; f < F; f++) opw_store(d_src + f, opw_load(a->d_y + out + f) / divisor);
      }
    }
  }
  return OPW_OK;
}
