#include "runtime/call/stream.h"

#include <stdalign.h>
#include <string.h>

#include "runtime/call/layout.h"

opw_status opw_stream_open(opw_stream *stream, const opw_op *op, opw_error *error) {
  const char *name = stream->op_name = op->schema->name;
  stream->error = error;
  if (!op->on_device) {
    return opw_error_set(
        error, OPW_INVALID,
        "%s: it has no CUDA kernel in this library; build with --cuda, which needs "
        "a plain kernel or kernels/%s.cu, or call it on the CPU",
        name, opw_short_name(name));
  }
  stream->accelerator = op->tables->accelerator;
  if (stream->device.index >= 0) return OPW_OK;
  return opw_stream_outcome(stream, "finding the GPU",
                            stream->accelerator->current(&stream->device.index));
}

void opw_stream_close(opw_stream *stream) {
  for (; stream->loans; stream->loans = stream->loans->next) {
    if (stream->lend) {
      stream->take_back(stream->self, stream->loans);
    } else {
      stream->accelerator->release(stream->loans->data, stream->handle);
    }
  }
  opw_arena_release(&stream->records);
}

void *opw_stream_borrow(opw_stream *stream, size_t bytes) {
  opw_loan *loan = opw_arena_add(&stream->records, sizeof *loan, alignof(opw_loan));
  const char *failure = "out of memory";
  if (loan && bytes <= INT64_MAX) {
    *loan = (opw_loan){.bytes = bytes ? bytes : 1, .next = stream->loans};
    if (!stream->lend) {
      failure = stream->accelerator->allocate(loan->bytes, &loan->data, stream->handle);
    } else if (stream->lend(stream->self, loan)) {
      failure = NULL;
    }
  }
  if (!failure) return (stream->loans = loan)->data;
  opw_error_set(stream->error, OPW_NO_MEMORY, "%s: cannot have %zu bytes on the GPU: %s",
                stream->op_name, bytes, failure);
  return NULL;
}

opw_status opw_stream_outcome(const opw_stream *stream, const char *doing, const char *failure) {
  if (!failure) return OPW_OK;
  return opw_error_set(stream->error, OPW_FAILED, "%s: %s failed: %s", stream->op_name, doing,
                       failure);
}

opw_status opw_stream_copy(const opw_stream *stream, const opw_tensor *to, const opw_tensor *from) {
  if (!stream || (!to->device.type && !from->device.type)) {
    opw_tensor_copy(to, from);
    return OPW_OK;
  }
  if (!opw_elements(to)) return OPW_OK;
  const char *doing = !to->device.type    ? "a copy from the GPU"
                      : from->device.type ? "a copy on the GPU"
                                          : "a copy to the GPU";
  return opw_stream_outcome(stream, doing, stream->accelerator->copy(to, from, stream->handle));
}

opw_status opw_stream_zero(const opw_stream *stream, const opw_tensor *dense) {
  const size_t bytes = (size_t)opw_elements(dense) * opw_dtype_size(dense->dtype);
  if (!bytes) return OPW_OK;
  if (stream && dense->device.type) {
    return opw_stream_outcome(stream, "zeroing memory",
                              stream->accelerator->zero(dense->data, bytes, stream->handle));
  }
  memset(dense->data, 0, bytes);
  return OPW_OK;
}
