/* The .cu files here are yardsticks for generated code, in tests/python/gpu/test_machine_code.py.
 */
/* One block takes one row at a time, and each of its threads one vector of that row at a time. */
#pragma once

#define FOR_EACH_ROW(r, rows) for (int64_t r = blockIdx.x; (r) < (rows); (r) += gridDim.x)
#define FOR_EACH_VECTOR(i, D) \
  for (int64_t i = int64_t{threadIdx.x} * T_lanes; (i) < (D); (i) += int64_t{blockDim.x} * T_lanes)

/* About two vectors a thread, so that several rows are under way on each multiprocessor. */
static inline unsigned threads_for(int64_t D) { return opw_threads(D / (2 * T_lanes), 512); }

static __device__ __forceinline__ T_acc rms_scale(T_vec squares, int64_t D, double eps) {
  return rsqrt(opw_block_sum(opw_vreduce_sum(squares)) / (T_acc)D + (T_acc)eps);
}
