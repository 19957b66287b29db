#include "rms_norm_grad.h"

#include "rows.cuh"

/* Each block adds its rows' share of d_weight into a row of `shares` that is its own. Atomic adds
 * would round differently from run to run. */
static __global__ void differentiate(const opw_args a, T_acc *shares) {
  T_acc *share = shares + blockIdx.x * a.D;
  FOR_EACH_ROW(r, a.rows) {
    const T *x = a.x + r * a.D;
    const T *d_y = a.d_y + r * a.D;
    T_vec squares = {};
    T_vec products = {};
    FOR_EACH_VECTOR(i, a.D) {
      const T_vec v = opw_vload_first(x + i, a.D - i);
      squares += v * v;
      products += v * opw_vload_first(d_y + i, a.D - i) * opw_vload_first(a.weight + i, a.D - i);
    }
    const T_acc scale = rms_scale(squares, a.D, a.eps);
    const T_acc mean = opw_block_sum(opw_vreduce_sum(products)) * scale / (T_acc)a.D;
    FOR_EACH_VECTOR(i, a.D) {
      const T_vec n = opw_vload_first(x + i, a.D - i) * scale;
      const T_vec d = opw_vload_first(d_y + i, a.D - i);
      const T_vec g = d * opw_vload_first(a.weight + i, a.D - i);
      opw_vstore_first(a.d_x + r * a.D + i, (g - n * mean) * scale, a.D - i);
      constexpr int lanes = opw_vec<T_acc>::lanes; /* a vector of T is one or two of T_acc */
      for (int first = 0; first < T_lanes; first += lanes) {
        const int64_t left = a.D - i - first;
        auto sum = opw_vload_first(share + i + first, r == blockIdx.x ? 0 : left);
        for (int lane = 0; lane < lanes; lane++) sum[lane] += d[first + lane] * n[first + lane];
        opw_vstore_first(share + i + first, sum, left);
      }
    }
  }
}

static __global__ void add_shares(const opw_args a, const T_acc *shares, unsigned count) {
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < a.D;
       i += int64_t{gridDim.x} * blockDim.x) {
    T_acc sum = 0;
    for (unsigned block = 0; block < count; block++) sum += shares[block * a.D + i];
    a.d_weight[i] = sum;
  }
}

OPW_KERNEL(rms_norm_grad) {
  const unsigned blocks = a->rows < 512 ? (unsigned)a->rows : 512;
  auto *shares = (T_acc *)opw_scratch(ctx, blocks * a->D * sizeof(T_acc));
  if (!shares) return OPW_NO_MEMORY;
  differentiate<<<blocks, threads_for(a->D), 0, opw_stream(ctx)>>>(*a, shares);
  add_shares<<<opw_blocks(a->D, 32), 32, 0, opw_stream(ctx)>>>(*a, shares, blocks);
  return OPW_OK;
}
