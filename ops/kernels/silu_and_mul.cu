#include "silu_and_mul.h"

/* A block takes one row at a time, and each of its threads one vector of that row at a time. */
static __global__ void gate_rows(const opw_args a) {
  const int64_t step = int64_t{blockDim.x} * T_lanes;
  for (int64_t r = blockIdx.x; r < a.rows; r += gridDim.x) {
    const T *x = a.x + 2 * r * a.D;
    for (int64_t i = int64_t{threadIdx.x} * T_lanes; i < a.D; i += step) {
      const T_vec gate = opw_vload_first(x + i, a.D - i);
      const T_vec up = opw_vload_first(x + a.D + i, a.D - i);
      opw_vstore_first(a.y + r * a.D + i, gate / (1 + opw_vexp(-gate)) * up, a.D - i);
    }
  }
}

/* About two vectors a thread, so that several rows are under way on each multiprocessor. */
OPW_KERNEL(silu_and_mul) {
  const unsigned threads = opw_threads(a->D / 2 / T_lanes, 512);
  gate_rows<<<opw_blocks(a->rows, 1), threads, 0, opw_stream(ctx)>>>(*a);
  return OPW_OK;
}
