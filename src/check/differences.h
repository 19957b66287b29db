/* Finite differences of a loss: the sum of each forward result times its weight. They are taken in
 * the widest types that the operator has, at the very values that its derivative was given. */
#ifndef OPW_CHECK_DIFFERENCES_H
#define OPW_CHECK_DIFFERENCES_H

#include "check/compare.h"
#include "check/data.h"
#include "check/gradient.h"

/* A derivative's call and what it claims, and the forward call in wide types and its results. */
typedef struct {
  opw_scope *scope;
  opw_derivative derivative;
  opw_trial_call call, wide;
  opw_outcome claims, base;
  /* For each forward result that the derivative follows. A gradient has the weights as its d_. */
  opw_doubles *weights, *values;
  double epsilon; /* of the least precise wide result */
  double floor;   /* the largest term of the loss */
  bool overflows; /* some forward result is not finite, which may spread to any derivative */
} opw_point;

/* False if nothing can be judged there. */
bool opw_visit(opw_point *p, opw_scope *scope, opw_trial_call forward, opw_derivative derivative,
               uint64_t seed);

/* In these, `input` is one of the wide call's. */

/* The first step that is tried, as a share of the number that it moves. */
double opw_step_for(const opw_point *p, const opw_tensor *input);

/* The slope, if it is well defined and is not `claimed`; else NaN. */
double opw_contradiction(const opw_point *p, const opw_tensor *input, int64_t at, double claimed);

/* Whether the slopes on both sides are below `most`, and do not grow as the step shrinks. They
 * need not agree: at a kink any number between them will do, but NaN will not. */
bool opw_has_finite_slopes(const opw_point *p, const opw_tensor *input, int64_t at, double most);

/* The difference, if one claim's being `found` is more than rounding in its own types explains. */
opw_difference opw_unexplained(const opw_point *p, int index, int64_t at, double found);

#endif
