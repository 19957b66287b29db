/* One call's use of a GPU: the stream that its work goes on, and the memory that it borrows. */
#ifndef OPW_RUNTIME_CALL_QUEUE_H
#define OPW_RUNTIME_CALL_QUEUE_H

#include "base/arena.h"
#include "runtime/call/op.h"

typedef struct opw_loan {
  void *data;
  size_t bytes;
  void *handle; /* the lender's own */
  struct opw_loan *next;
} opw_loan;

/* A host fills what it knows, having made the device current, and calls opw_queue_open. */
typedef struct {
  opw_device device; /* with an index of -1 for the current one */
  void *stream;
  /* The host does not let its user place operands, so those in the wrong place are copied. */
  bool moves_operands;
  /* The host's own allocator, if it lends one. A loan goes back while the stream still uses it. */
  void *self;
  bool (*lend)(void *self, opw_loan *loan);
  void (*take_back)(void *self, const opw_loan *loan);

  const opw_accelerator *accelerator;
  const char *op_name;
  opw_error *error;
  opw_loan *loans;
  opw_arena records;
} opw_queue;

/* Fails if the operator has no kernel for the device. opw_queue_close may follow either way. */
opw_status opw_queue_open(opw_queue *queue, const opw_op *op, opw_error *error);
void opw_queue_close(opw_queue *queue);

/* Memory on the device until the queue closes. It sets the error if it gives NULL. */
void *opw_queue_borrow(opw_queue *queue, size_t bytes);

/* Takes what one of the accelerator's functions returned. */
opw_status opw_queue_outcome(const opw_queue *queue, const char *doing, const char *failure);

/* These take tensors on the CPU too, and then `queue` may be NULL. */
opw_status opw_queue_copy(const opw_queue *queue, const opw_tensor *to, const opw_tensor *from);
opw_status opw_queue_zero(const opw_queue *queue, const opw_tensor *dense);

#endif
