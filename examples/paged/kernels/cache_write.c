#include "cache_write.h"

OPW_KERNEL(cache_write) {
  const int64_t *from_step = a->k_stride;
  const int64_t *to_step = a->k_cache_stride;
  for (int64_t s = 0; s < a->S; s++) {
    if (a->slot[s] < 0) continue;
    T *token = a->k_cache + a->slot[s] / a->page * to_step[0] + a->slot[s] % a->page * to_step[1];
    for (int64_t h = ctx->begin; h < ctx->end; h++) {
      const T *from = a->k + s * from_step[0] + h * from_step[1];
      T *to = token + h * to_step[2];
      if (from_step[2] == 1 && to_step[3] == 1) {
        memcpy(to, from, a->D * sizeof *to);
      } else {
        for (int64_t i = 0; i < a->D; i++) to[i * to_step[3]] = from[i * from_step[2]];
      }
    }
  }
  return OPW_OK;
}
