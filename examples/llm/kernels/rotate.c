#include "rotate.h"

OPW_KERNEL(rotate) {
  const int64_t R = a->R;
  for (int64_t t = ctx->begin; t < ctx->end; t++) {
    const T *cosines = a->cosines + t * 2 * R;
    const T *sines = a->sines + t * 2 * R;
    for (int64_t h = 0; h < a->heads; h++) {
      const T *x = a->x + (t * a->heads + h) * 2 * R;
      T *y = a->y + (t * a->heads + h) * 2 * R;
      for (int64_t i = 0; i < R; i++) {
        const T_acc u = opw_load(x + i);
        const T_acc v = opw_load(x + R + i);
        opw_store(y + i, u * opw_load(cosines + i) - v * opw_load(sines + i));
        opw_store(y + R + i, v * opw_load(cosines + R + i) + u * opw_load(sines + R + i));
      }
    }
  }
  return OPW_OK;
}
