#include "pick.h"

OPW_KERNEL(pick) {
  for (int64_t i = 0; i < a->K; i++) {
    const bool skip = a->has_skipped && a->index[i] == a->skipped;
    a->y[i] = skip ? 0 : a->table[a->index[i]];
    a->source[i] = skip ? a->marker : a->index[i];
  }
  return OPW_OK;
}
