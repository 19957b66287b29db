/* Calls of a gradient or tangent operator, as a host would make them. */
#ifndef OPW_CHECK_GRADIENT_H
#define OPW_CHECK_GRADIENT_H

#include "check/run.h"
#include "schema/rules/gradient.h"

/* What a forward operator's `grad:` or `tangent:` names. */
typedef struct {
  const opw_op *op;
  opw_link link;
} opw_derivative;

/* "gradient" or "tangent" */
const char *opw_derivative_noun(opw_derivative derivative);

/* Runs the forward call, and gives what a host would then hand to the derivative, with random d_ or
 * t_ inputs. Its `args` are NULL if the forward call is refused. */
opw_trial_call opw_derivative_call(opw_scope *scope, opw_trial_call forward,
                                   opw_derivative derivative, uint64_t seed);

/* The same, for a forward call that has run. */
opw_trial_call opw_derivative_from(opw_scope *scope, opw_trial_call forward,
                                   const opw_outcome *outcome, opw_derivative derivative,
                                   uint64_t seed);

/* The d_ of a forward result: the same for any run with results of that type and shape. */
opw_tensor opw_weights_of(opw_scope *scope, const opw_outcome *outcome, int index, uint64_t seed);

/* Whether a gradient takes this forward result's d_, or a tangent gives its t_. */
bool opw_follows_result(opw_derivative derivative, const opw_schema *forward,
                        const opw_output *result);

/* The forward input that a gradient's result belongs to; NULL if it is absent. */
opw_tensor *opw_target_of(opw_trial_call forward, const opw_op *gradient,
                          const opw_outcome *outcome, int index, const opw_operand **out_input);

/* Which of the forward `results` a tangent's result belongs to; OPW_NO_INDEX if either is absent.
 */
int opw_primal_of(const opw_schema *forward, const opw_outcome *results, const opw_op *tangent,
                  const opw_output *given);

/* Ends the worker if one of the derivative's results does not have its operand's shape. */
void opw_check_derivative_shapes(opw_scope *scope, opw_trial_call forward,
                                 opw_derivative derivative, const opw_outcome *outcome);

/* A copy with the same values in `enough`, which is f32 or f64, or else in the widest types that
 * the operator has. */
opw_trial_call opw_widened(opw_scope *scope, opw_trial_call call, opw_dtype enough);

/* False too if either was refused. */
bool opw_has_same_shapes(const opw_outcome *a, const opw_outcome *b);

#endif
