#include "embedding_bag_grad.h"

#include "rows.h"

/* Chaining each row's uses lets the table be read in order, and its gradient be written once. */
OPW_KERNEL(embedding_bag_grad) {
  const int64_t D = a->D;
  const int64_t rows = ctx->end - ctx->begin;
  const int64_t uses = a->B * a->K;
  int64_t *first = opw_scratch(ctx, (rows + 1) * sizeof *first);
  int64_t *next = opw_scratch(ctx, uses * sizeof *next);
  T_acc *sum = opw_scratch(ctx, D * sizeof *sum);
  if (!first || !next || !sum) return opw_fail(ctx, "out of memory");
  memset(first, -1, (rows + 1) * sizeof *first);
  for (int64_t k = 0; k < uses; k++) {
    /* Other slices' rows go to a spare chain, since a branch could not be predicted. */
    const uint64_t row = a->indices[k] - ctx->begin;
    int64_t *chain = first + (row < (uint64_t)rows ? row : (uint64_t)rows);
    next[k] = *chain;
    *chain = k;
  }
  for (int64_t r = 0; r < rows; r++) {
    const T *row = a->table + (ctx->begin + r) * D;
    T *d_row = a->d_table + (ctx->begin + r) * D;
    const int64_t soon = r + 8 < rows && first[r + 8] >= 0 ? first[r + 8] : 0;
    const T *d_y_soon = a->d_y + (uses ? soon / a->K * D : 0);
    EACH_VECTOR(D, {
      __builtin_prefetch(row + i + AHEAD);
      __builtin_prefetch(d_row + i + AHEAD, 1);
      __builtin_prefetch(d_y_soon + i);
      opw_vstore_first(sum + i, (T_vec){0}, n);
    });
    for (int64_t k = first[r]; k >= 0; k = next[k]) {
      const T *d_y = a->d_y + k / a->K * D;
      const T_acc weight = opw_load(a->weights + k);
      T_vec products = {0};
      EACH_VECTOR(D, {
        const T_vec d = opw_vload_first(d_y + i, n);
        products += d * opw_vload_first(row + i, n);
        add_to(sum + i, weight * d, n);
      });
      a->d_weights[k] += opw_vreduce_sum(products);
    }
    narrow(d_row, sum, D);
  }
  return OPW_OK;
}
