/* What each of an operator's sizes would be in a real workload, as far as its rule tells. */
#ifndef OPW_BENCH_GUESSES_H
#define OPW_BENCH_GUESSES_H

#include "sampling/draft.h"

typedef struct {
  double weight; /* sizes grow in proportion to this; with 0, one does not grow */
  int64_t usual; /* where it stops, or stays if it does not grow; 0 for no opinion */
} opw_size_guess;

/* One for each name. */
const opw_size_guess *opw_guess_sizes(opw_scope *scope, const opw_draft *draft);

#endif
