/* Holds the results of `any like` to their rule. Tracers trust it, so a kernel must keep it. */
#ifndef OPW_RUNTIME_CALL_ANY_RESULTS_H
#define OPW_RUNTIME_CALL_ANY_RESULTS_H

#include "runtime/call/invocation.h"

uint64_t opw_digest(uint64_t digest, int64_t more);
uint64_t opw_digest_tensor(uint64_t digest, const opw_tensor *tensor);

/* Before the kernel: the items that the rule names are there. */
opw_status opw_check_liked_items(const opw_invocation *call);
/* After it. */
opw_status opw_check_any_results(const opw_invocation *call);

#endif
