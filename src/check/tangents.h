/* A tangent operator against finite differences. It is linear, so it is given one number that is
 * not zero at a time, and then each of its results is one slope. */
#ifndef OPW_CHECK_TANGENTS_H
#define OPW_CHECK_TANGENTS_H

#include "check/differences.h"

/* The tensors among its inputs that are the tangents of real or complex ones. */
int opw_count_tangent_inputs(const opw_point *p);
const opw_tensor *opw_tangent_input(const opw_point *p, int index);

/* Judges the result that seems most wrong, when only this number of that tensor is not zero. */
opw_difference opw_probe_tangent(const opw_point *p, int index, int64_t at);

/* Ends the worker if a result is not finite, though all its slopes are. */
void opw_check_finite_tangent(const opw_point *p);

#endif
