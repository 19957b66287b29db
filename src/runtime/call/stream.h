/* One call's use of a GPU: the stream that its work goes on, and the memory that it borrows. */
#ifndef OPW_RUNTIME_CALL_STREAM_H
#define OPW_RUNTIME_CALL_STREAM_H

#include "base/arena.h"
#include "runtime/call/op.h"

typedef struct opw_loan {
  void *data;
  size_t bytes;
  void *handle; /* the lender's own */
  struct opw_loan *next;
} opw_loan;

/* A host fills what it knows, having made the device current, and calls opw_stream_open. */
typedef struct {
  opw_device device; /* with an index of -1 for the current one */
  void *handle;
  /* The host does not let its user place operands, so those in the wrong place are copied. */
  bool moves_operands;
  /* The host's own allocator, if it lends one. A loan goes back while the GPU still uses it. */
  void *self;
  bool (*lend)(void *self, opw_loan *loan);
  void (*take_back)(void *self, const opw_loan *loan);
  bool must_repeat; /* for opw_must_repeat */
  bool was_asked;   /* that, by a kernel */

  const opw_accelerator *accelerator;
  const char *op_name;
  opw_error *error;
  opw_loan *loans;
  opw_arena records;
} opw_stream;

/* Fails if the operator has no kernel for the device. opw_stream_close may follow either way. */
opw_status opw_stream_open(opw_stream *stream, const opw_op *op, opw_error *error);
void opw_stream_close(opw_stream *stream);

/* Memory on the device until the stream closes. It sets the error if it gives NULL. */
void *opw_stream_borrow(opw_stream *stream, size_t bytes);

/* Takes what one of the accelerator's functions returned. */
opw_status opw_stream_outcome(const opw_stream *stream, const char *doing, const char *failure);

/* These take tensors on the CPU too, and then `stream` may be NULL. */
opw_status opw_stream_copy(const opw_stream *stream, const opw_tensor *to, const opw_tensor *from);
opw_status opw_stream_zero(const opw_stream *stream, const opw_tensor *dense);

#endif
