/* Whether a gradient in f16 or bf16 is as accurate as that type allows. */
#ifndef OPW_CHECK_ACCURACY_H
#define OPW_CHECK_ACCURACY_H

#include "check/run.h"

/* Ends the worker if it is not: at these inputs, or with one of them moved far from 0. */
void opw_check_accuracy(opw_scope *scope, opw_trial_call forward, const opw_op *gradient,
                        uint64_t seed);

#endif
