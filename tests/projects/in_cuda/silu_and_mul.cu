#include "silu_and_mul.h"

#include "rows.cuh"

static __global__ void gate_rows(const opw_args a) {
  FOR_EACH_ROW(r, a.rows) {
    const T *x = a.x + 2 * r * a.D;
    FOR_EACH_VECTOR(i, a.D) {
      const T_vec gate = opw_vload_first(x + i, a.D - i);
      const T_vec up = opw_vload_first(x + a.D + i, a.D - i);
      opw_vstore_first(a.y + r * a.D + i, gate / (1 + opw_vexp(-gate)) * up, a.D - i);
    }
  }
}

OPW_KERNEL(silu_and_mul) {
  gate_rows<<<opw_blocks(a->rows, 1), threads_for(a->D), 0, opw_stream(ctx)>>>(*a);
  return OPW_OK;
}
