/* Holds a derivative to the forward operator's finite differences. Both end the worker if it fails.
 */
#ifndef OPW_CHECK_SLOPES_H
#define OPW_CHECK_SLOPES_H

#include "check/gradient.h"

/* It fails if they clearly contradict it. */
void opw_check_slopes(opw_scope *scope, opw_trial_call forward, opw_derivative derivative,
                      uint64_t seed, int64_t work);

/* It fails if it is NaN or infinite where they and the results are finite: here, or with one input
 * scaled. */
void opw_check_finite_derivative(opw_scope *scope, opw_trial_call forward,
                                 opw_derivative derivative, uint64_t seed);

#endif
