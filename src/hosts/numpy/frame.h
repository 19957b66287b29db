/* One call from Python. Everything here needs the GIL. */
#ifndef OPW_HOSTS_NUMPY_FRAME_H
#define OPW_HOSTS_NUMPY_FRAME_H

#include "hosts/numpy/abi.h"
#include "runtime/call/call.h"

/* The tuple that the package gives opwright_numpy_bind. Later packages give it to stored libraries,
 * so an item is only ever added, at the end. */
typedef enum {
  OPW_NUMPY_INDEX,    /* of the operator */
  OPW_NUMPY_POOL,     /* the address of an opw_pool that lasts as long as the process */
  OPW_NUMPY_GENERAL,  /* (*arguments): makes a call that the adapter declines */
  OPW_NUMPY_FAIL,     /* (status, bytes): raises the exception for a failure */
  OPW_NUMPY_ARRAY_OF, /* (value): the array that stands for an input which is none */
  OPW_NUMPY_CODE_OF,  /* (dtype): its opw_dtype, which is unknown for another byte order */
  OPW_NUMPY_DTYPE_OF, /* (opw_dtype): the reverse */
} opw_numpy_item;

typedef struct {
  py_object *binding;
  const opw_schema *schema;
  py_thread *thread; /* while the GIL is released */
  struct opw_numpy_reference *references;
  py_object
      *results[OPW_MAX_OPERANDS]; /* an array, None or a list for each output; NULL at first */
  opw_value args[OPW_MAX_ARGUMENTS];
  opw_error error;
  opw_workspace memory;
} opw_numpy_frame;

static inline py_object *opw_numpy_bound(const opw_numpy_frame *frame, opw_numpy_item item) {
  return opw_py.PyTuple_GetItem(frame->binding, item);
}

/* Sets `frame->args`. False if it raised an exception, or else declines some argument: one that
 * needs a copy, is of a rare class, or is wrong in a way that only the package can explain. */
bool opw_numpy_take_arguments(opw_numpy_frame *frame, py_object *const *given);
void opw_numpy_release_arguments(opw_numpy_frame *frame);

/* Of anything that names a type. OPW_UNKNOWN_TYPE if kernels cannot take it, or after an exception.
 */
opw_dtype opw_numpy_code_of(const opw_numpy_frame *frame, py_object *dtype);
/* A new reference; NULL after an exception. */
py_object *opw_numpy_dtype_of(const opw_numpy_frame *frame, opw_dtype code);

#endif
