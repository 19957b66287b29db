/* `validate:` and `shape:` callbacks, which run on the host even when their inputs are on a GPU.
 *
 * A copy would wait for the stream, and most callbacks read no data. So such an input has addresses
 * with no memory. A callback that touches them is abandoned, and run again with a copy. */
#ifndef OPW_RUNTIME_CALL_CALLBACKS_H
#define OPW_RUNTIME_CALL_CALLBACKS_H

#include "runtime/call/invocation.h"

/* For a call on a GPU, once its inputs are ready. */
opw_status opw_ready_callbacks(opw_invocation *call);

/* `what` names the callback in messages. It may be run more than once. */
opw_status opw_call_back(opw_invocation *call, opw_kernel *callback, const void *params,
                         const char *what);

#endif
