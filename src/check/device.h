/* Holds an operator's CUDA kernel to its C kernel. */
#ifndef OPW_CHECK_DEVICE_H
#define OPW_CHECK_DEVICE_H

#include "check/run.h"

/* In a worker. `base` is what the call gave on the CPU. */
void opw_check_device(opw_scope *scope, opw_trial_call call, const opw_outcome *base,
                      bool compares);

#endif
