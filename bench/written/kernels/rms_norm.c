#include "rms_norm.h"

/* Four sums at once, since each multiply-add must wait for the one before it. */
static T_acc sum_of_squares(const T *x, int64_t count) {
  T_vec sums[4] = {0};
  int64_t i = 0;
  const int64_t step = 4 * (int64_t)T_lanes;
  for (; i + step <= count; i += step) {
    for (int64_t j = 0; j < 4; j++) {
      const T_vec v = opw_vload(x + i + j * T_lanes);
      sums[j] += v * v;
    }
  }
  for (; i < count; i += T_lanes) {
    const T_vec v = opw_vload_first(x + i, count - i);
    sums[0] += v * v;
  }
  return opw_vreduce_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

OPW_KERNEL(rms_norm) {
  const int64_t D = a->D;
  const T *weight = a->weight;
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const T *x = a->x + r * D;
    T *y = a->y + r * D;
    const T_acc scale = (T_acc)(1 / sqrt(sum_of_squares(x, D) / (double)D + a->eps));
    /* Fetching the next rows into the second-level cache keeps memory busy meanwhile. */
    const int64_t next = r + 1 < ctx->end ? D : 0;
    int64_t i = 0;
    for (; i + T_lanes <= D; i += T_lanes) {
      __builtin_prefetch(x + next + i, 0, 2);
      __builtin_prefetch(y + next + i, 1, 2);
      opw_vstore(y + i, opw_vload(x + i) * scale * opw_vload(weight + i));
    }
    for (; i < D; i++) opw_store(y + i, opw_load(x + i) * scale * opw_load(weight + i));
  }
  return OPW_OK;
}
