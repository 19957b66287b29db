/* The steps of the call path that only a call on a GPU takes. */
#ifndef OPW_RUNTIME_CALL_DEVICE_H
#define OPW_RUNTIME_CALL_DEVICE_H

#include "runtime/call/invocation.h"

/* Sets `call->places` by the schema's device inference. */
opw_status opw_place_operands(opw_invocation *call);

/* Refuses or copies a tensor that is not at `place`. */
opw_status opw_bring_to(opw_invocation *call, const char *name, opw_device place,
                        opw_tensor *tensor);

/* opw_check_values, wherever the tensor is. */
opw_status opw_check_contract(opw_invocation *call, const opw_operand *operand,
                              const opw_tensor *tensor);

/* Runs the kernel once over the whole `parallel:` axis, with its sums and chosen sizes in the
 * device's memory. */
opw_status opw_launch_on_device(opw_invocation *call, int64_t extent);

/* What `*a->K = size` would be, if the host could write there. */
opw_status opw_choose_on_device(opw_invocation *call, int64_t *memory, int64_t size);

#endif
