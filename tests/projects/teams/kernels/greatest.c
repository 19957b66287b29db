#include "greatest.h"

#include <math.h>

/* What each makes of NaN, of ties and of the two zeros depends on the order. */
OPW_KERNEL(greatest) {
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const float *x = a->x + r * a->N;
    float since_nan = -INFINITY;
    float most = -INFINITY;
    int64_t place = -1;
    for (int64_t i = 0; i < a->N; i++) since_nan = since_nan > x[i] ? since_nan : x[i];
    for (int64_t i = 0; i < a->N; i++) {
      if (x[i] > most) most = x[i], place = i;
    }
    a->y[r] = since_nan;
    a->place[r] = place;
  }
  return OPW_OK;
}
