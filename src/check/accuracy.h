/* Whether a derivative in f16 or bf16 is as accurate as that type allows. */
#ifndef OPW_CHECK_ACCURACY_H
#define OPW_CHECK_ACCURACY_H

#include "check/gradient.h"

/* Ends the worker if it is not: at these inputs, or with one of them moved far from 0. */
void opw_check_accuracy(opw_scope *scope, opw_trial_call forward, opw_derivative derivative,
                        uint64_t seed);

#endif
