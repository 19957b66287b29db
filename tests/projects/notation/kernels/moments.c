#include "moments.h"

OPW_KERNEL(moments) {
  for (int64_t n = 0; n < a->N; n++) {
    double squares = *a->shift;
    double total = 0;
    for (int64_t i = n * a->D; i < (n + 1) * a->D; i++) {
      squares += a->x[i] * a->x[i];
      total += a->x[i];
    }
    a->squares[n] = squares;
    a->grown[n] = exp(squares);
    if (a->total) a->total[n] = total;
  }
  return OPW_OK;
}
