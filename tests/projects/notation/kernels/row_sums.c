#include "row_sums.h"

OPW_KERNEL(row_sums) {
  float shift = 0;
  for (int64_t j = 0; j < a->M; j++) shift += *a->shifts[j];
  for (int64_t i = 0; i < a->N; i++) {
    for (int64_t r = 0; r < a->rows[i]; r++) {
      a->ys[i][r] = shift;
      for (int64_t k = 0; k < a->n[i]; k++) a->ys[i][r] += a->xs[i][r * a->n[i] + k];
    }
  }
  return OPW_OK;
}
