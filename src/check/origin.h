/* Where an operator's code comes from, so that a finding is laid at the right door. */
#ifndef OPW_CHECK_ORIGIN_H
#define OPW_CHECK_ORIGIN_H

#include "check/worker.h"
#include "runtime/call/op.h"

typedef struct {
  const char *owner; /* the operator whose kernel the user wrote: this one, unless it is derived */
  const char *file;  /* that kernel, from the project's folder */
  bool derived;
  const opw_op *as_written; /* with the kernel itself, if it was made into vector code; else NULL */
} opw_origin;

/* What a finding's message goes on to say; it may be empty. */
const char *opw_blame(opw_scope *scope, const opw_origin *origin, opw_ruling ruling);

#endif
