/* The launcher that moves every buffer of a call behind fences, and runs the kernel there in the
 * manner wanted. */
#ifndef OPW_CHECK_GUARDED_CALL_H
#define OPW_CHECK_GUARDED_CALL_H

#include "check/run.h"
#include "runtime/call/launcher.h"

/* What the host's `self` points to. */
typedef struct {
  opw_scope *scope;
  const opw_op *op;
  opw_manner manner;
  opw_outcome outcome;
  bool ran; /* the kernel returned OPW_OK */
} opw_run_state;

extern const opw_launcher opw_fenced_launcher;

/* Fenced if there is room for one more. With no contents, it is poisoned. */
void *opw_run_buffer(opw_run_state *run, const char *name, size_t bytes, size_t element_size,
                     const void *contents);

#endif
