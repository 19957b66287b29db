#include "sparse_lengths_weighted_sum_grad.h"

/* Chaining each row's uses lets it be summed as floats, in a fixed order, and written once. */
OPW_KERNEL(sparse_lengths_weighted_sum_grad) {
  const int64_t F = a->F;
  int64_t *latest = opw_scratch(ctx, a->N * sizeof *latest);   /* of a row's uses, or -1 */
  int64_t *earlier = opw_scratch(ctx, a->K * sizeof *earlier); /* the row's use before this one */
  int64_t *bags = opw_scratch(ctx, a->K * sizeof *bags);
  float *sum = opw_scratch(ctx, F * sizeof *sum);
  if (!latest || !earlier || !bags || !sum) return opw_fail(ctx, "out of memory");
  for (int64_t n = 0; n < a->N; n++) latest[n] = -1;
  int64_t first = 0;
  for (int64_t m = 0; m < a->M; m++) {
    const int64_t last = first + a->lengths[m];
    for (int64_t k = first; k < last; k++) {
      const T *row = a->data + a->indices[k] * F;
      float dot = 0;
      for (int64_t f = 0; f < F; f++) dot += opw_load(row + f) * a->d_y[m * F + f];
      a->d_weights[k] = dot;
      bags[k] = m;
      earlier[k] = latest[a->indices[k]];
      latest[a->indices[k]] = k;
    }
    first = last;
  }
  for (int64_t n = 0; n < a->N; n++) {
    for (int64_t f = 0; f < F; f++) sum[f] = 0;
    for (int64_t k = latest[n]; k >= 0; k = earlier[k]) {
      for (int64_t f = 0; f < F; f++) sum[f] += a->weights[k] * a->d_y[bags[k] * F + f];
    }
    for (int64_t f = 0; f < F; f++) opw_store(a->d_data + n * F + f, sum[f]);
  }
  return OPW_OK;
}
