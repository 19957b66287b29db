/* Calls of a gradient operator, as a host would make them. */
#ifndef OPW_CHECK_GRADIENT_H
#define OPW_CHECK_GRADIENT_H

#include "check/run.h"

/* Runs the forward call, and gives what a host would then hand to `gradient`, with random d_
 * inputs. Its `args` are NULL if the forward call is refused. */
opw_trial_call opw_backward_call(opw_scope *scope, opw_trial_call forward, const opw_op *gradient,
                                 uint64_t seed);

/* The same, for a forward call that has run. */
opw_trial_call opw_backward_from(opw_scope *scope, opw_trial_call forward,
                                 const opw_outcome *outcome, const opw_op *gradient, uint64_t seed);

/* The d_ of a forward result: the same for any run with results of that type and shape. */
opw_tensor opw_weights_of(opw_scope *scope, const opw_outcome *outcome, int index, uint64_t seed);

bool opw_takes_gradient_of(const opw_op *gradient, const opw_schema *forward,
                           const opw_output *result);

/* The forward input that a gradient's result belongs to; NULL if it is absent. */
opw_tensor *opw_target_of(opw_trial_call forward, const opw_op *gradient,
                          const opw_outcome *outcome, int index, const opw_operand **out_input);

/* Ends the worker if a gradient's result does not have its input's shape. */
void opw_check_gradient_shapes(opw_scope *scope, opw_trial_call forward, const opw_op *gradient,
                               const opw_outcome *outcome);

/* A copy with the same values in `enough`, which is f32 or f64, or else in the widest types that
 * the operator has. */
opw_trial_call opw_widened(opw_scope *scope, opw_trial_call call, opw_dtype enough);

/* False too if either was refused. */
bool opw_has_same_shapes(const opw_outcome *a, const opw_outcome *b);

#endif
