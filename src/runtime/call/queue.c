#include "runtime/call/queue.h"

#include <stdalign.h>
#include <string.h>

#include "runtime/call/layout.h"

opw_status opw_queue_open(opw_queue *queue, const opw_op *op, opw_error *error) {
  const char *name = queue->op_name = op->schema->name;
  queue->error = error;
  if (!op->on_device) {
    return opw_error_set(error, OPW_INVALID,
                         "%s: it has no CUDA kernel in this library; write kernels/%s.cu and build "
                         "with --cuda, or call it on the CPU",
                         name, opw_short_name(name));
  }
  queue->accelerator = op->tables->accelerator;
  if (queue->device.index >= 0) return OPW_OK;
  return opw_queue_outcome(queue, "finding the GPU",
                           queue->accelerator->current(&queue->device.index));
}

void opw_queue_close(opw_queue *queue) {
  for (; queue->loans; queue->loans = queue->loans->next) {
    if (queue->lend) {
      queue->take_back(queue->self, queue->loans);
    } else {
      queue->accelerator->release(queue->loans->data, queue->stream);
    }
  }
  opw_arena_release(&queue->records);
}

void *opw_queue_borrow(opw_queue *queue, size_t bytes) {
  opw_loan *loan = opw_arena_add(&queue->records, sizeof *loan, alignof(opw_loan));
  const char *failure = "out of memory";
  if (loan && bytes <= INT64_MAX) {
    *loan = (opw_loan){.bytes = bytes ? bytes : 1, .next = queue->loans};
    if (!queue->lend) {
      failure = queue->accelerator->allocate(loan->bytes, &loan->data, queue->stream);
    } else if (queue->lend(queue->self, loan)) {
      failure = NULL;
    }
  }
  if (!failure) return (queue->loans = loan)->data;
  opw_error_set(queue->error, OPW_NO_MEMORY, "%s: cannot have %zu bytes on the GPU: %s",
                queue->op_name, bytes, failure);
  return NULL;
}

opw_status opw_queue_outcome(const opw_queue *queue, const char *doing, const char *failure) {
  if (!failure) return OPW_OK;
  return opw_error_set(queue->error, OPW_FAILED, "%s: %s failed: %s", queue->op_name, doing,
                       failure);
}

opw_status opw_queue_copy(const opw_queue *queue, const opw_tensor *to, const opw_tensor *from) {
  if (!queue || (!to->device.type && !from->device.type)) {
    opw_tensor_copy(to, from);
    return OPW_OK;
  }
  if (!opw_elements(to)) return OPW_OK;
  const char *doing = !to->device.type    ? "a copy from the GPU"
                      : from->device.type ? "a copy on the GPU"
                                          : "a copy to the GPU";
  return opw_queue_outcome(queue, doing, queue->accelerator->copy(to, from, queue->stream));
}

opw_status opw_queue_zero(const opw_queue *queue, const opw_tensor *dense) {
  const size_t bytes = (size_t)opw_elements(dense) * opw_dtype_size(dense->dtype);
  if (!bytes) return OPW_OK;
  if (queue && dense->device.type) {
    return opw_queue_outcome(queue, "zeroing memory",
                             queue->accelerator->zero(dense->data, bytes, queue->stream));
  }
  memset(dense->data, 0, bytes);
  return OPW_OK;
}
