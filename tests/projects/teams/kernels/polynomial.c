#include "polynomial.h"

#include <string.h>

/* Its variables have names that C++ or a team would take. */
OPW_KERNEL(polynomial) {
  float team = 0;
  for (int64_t k = 0; k < a->terms_len; k++) team = team / 2 + (float)a->terms[k];
  const float class = strcmp(a->ending, "negate") == 0 ? -*a->gain : *a->gain;
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    for (int64_t i = 0; i < a->N; i++) {
      const float new = opw_load(a->x + r * a->x_stride[0] + i * a->x_stride[1]);
      opw_store(a->y + r * a->N + i, (new + team) * new *class);
    }
  }
  return OPW_OK;
}
