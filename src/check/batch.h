/* Tests the promise of `batch:`, by making other calls of a call's items. */
#ifndef OPW_CHECK_BATCH_H
#define OPW_CHECK_BATCH_H

#include "check/promise.h"
#include "check/run.h"

/* In a worker, which it ends if the promise is broken; the verdict's `batch` then says by which
 * name. `base` is what the call gave. Unless it is `thorough`, the call is only cut. */
void opw_check_batch(opw_scope *scope, const opw_promise *promise, opw_trial_call call,
                     const opw_outcome *base, uint64_t seed, bool thorough);

#endif
