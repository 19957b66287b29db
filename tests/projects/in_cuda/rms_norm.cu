#include "rms_norm.h"

#include "rows.cuh"

/* The second pass finds the row in the multiprocessor's cache. */
static __global__ void normalise(const opw_args a) {
  FOR_EACH_ROW(r, a.rows) {
    const T *x = a.x + r * a.D;
    T_vec squares = {};
    FOR_EACH_VECTOR(i, a.D) {
      const T_vec v = opw_vload_first(x + i, a.D - i);
      squares += v * v;
    }
    const T_acc scale = rms_scale(squares, a.D, a.eps);
    FOR_EACH_VECTOR(i, a.D) {
      const T_vec y = opw_vload_first(x + i, a.D - i) * scale;
      opw_vstore_first(a.y + r * a.D + i, y * opw_vload_first(a.weight + i, a.D - i), a.D - i);
    }
  }
}

OPW_KERNEL(rms_norm) {
  normalise<<<opw_blocks(a->rows, 1), threads_for(a->D), 0, opw_stream(ctx)>>>(*a);
  return OPW_OK;
}
