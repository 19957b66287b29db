/* Whether two sets of results differ by more than rounding. */
#ifndef OPW_CHECK_COMPARE_H
#define OPW_CHECK_COMPARE_H

#include "check/run.h"

typedef struct {
  /* One for each of the results. One with no data is not compared. Real ones may be wider. */
  const opw_output *items;
  double precision; /* a relative error that is allowed whatever the types */
  /* They come from another formula, whose NaN out of finite inputs is its own trouble. */
  bool foreign;
  bool no_excuses; /* since the results may move by themselves */
  /* Runs for excuses have the alignment that `got` had against the ends of its fences. */
  bool fenced;
  /* Only whole numbers and shapes are compared, and an exact tie is no excuse for them. */
  bool at_ties;
  /* They come from the same formula, so what it makes of infinity and NaN is the same too. */
  bool same_specials;
} opw_expectation;

typedef struct {
  const opw_output *output; /* NULL if there is no difference */
  int64_t at;               /* among opw_doubles_of it; OPW_NO_INDEX if the shape differs */
  const char *subject;      /* "y[1, 2]", or "the shape of y" */
  const char *got, *expected;
} opw_difference;

/* `got` is what `call` gave. A difference that is more than the types allow is still let pass if
 * rounding the inputs differently moves that result as far: at a tie, or after cancellation. */
opw_difference opw_compare(opw_scope *scope, opw_trial_call call, const opw_outcome *got,
                           opw_expectation expected);

/* Whether the two have the same results, bit for bit. */
bool opw_are_identical(const opw_output *a, const opw_output *b, int count);

/* Whether so many more runs in the manner that gave `got` all give just that. */
bool opw_repeats(opw_scope *scope, opw_trial_call call, opw_manner manner, const opw_outcome *got,
                 int runs);

#endif
