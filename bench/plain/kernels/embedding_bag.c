#include "embedding_bag.h"

#include <tgmath.h>

OPW_KERNEL(embedding_bag) {
  for (int64_t b = ctx->begin; b < ctx->end; b++) {
    for (int64_t i = 0; i < a->D; i++) {
      T_acc sum = 0;
      for (int64_t k = 0; k < a->K; k++)
        sum += opw_load(a->weights + b * a->K + k) *
               opw_load(a->table + a->indices[b * a->K + k] * a->D + i);
      opw_store(a->y + b * a->D + i, sum);
    }
  }
  return OPW_OK;
}
