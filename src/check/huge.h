/* Whether a kernel keeps a size or an offset in 32 bits. A call that is too large for them takes
 * too long to finish, so it is held to how a call that they do hold begins. */
#ifndef OPW_CHECK_HUGE_H
#define OPW_CHECK_HUGE_H

#include "runtime/call/op.h"

typedef struct {
  const char *fault, *doubt; /* either or both are NULL */
} opw_huge_report;

/* One call may take `seconds`, if the text at `source` gives cause. That may be NULL. */
opw_huge_report opw_try_huge_sizes(opw_scope *scope, const opw_op *op, uint64_t seed,
                                   const char *source, double seconds);

#endif
