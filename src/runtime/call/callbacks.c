#include "runtime/call/callbacks.h"

#include "base/platform.h"
#include "runtime/call/context.h"
#include "runtime/call/layout.h"

typedef struct opw_shown_input {
  const char *name;
  opw_tensor *tensor; /* as callbacks see it */
  char *on_gpu;       /* its lowest address there */
  int64_t bytes;      /* from that to its highest; 0 if callbacks have its values */
  int64_t offset;     /* of its first element */
  char *zeros;        /* while a callback runs */
} shown_input;

static opw_status fetch(opw_invocation *call, shown_input *input) {
  const opw_stream *stream = call->host->stream;
  const int64_t bytes = input->bytes;
  const opw_tensor from = {input->on_gpu, &bytes, NULL, 1, OPW_U8, stream->device};
  opw_tensor copy = {NULL, &bytes, NULL, 1, OPW_U8};
  OPW_TRY(opw_make_temporary(call, &copy));
  input->tensor->data = (char *)copy.data + input->offset;
  input->bytes = 0;
  const opw_status status = opw_stream_copy(stream, &copy, &from);
  if (status) {
    opw_error_add(call->error, "; that copy of %s is for a callback, so declare %s `on host`",
                  input->name, input->name);
  }
  return status;
}

/* A callback may rely on the rule, and divide by a value that is `in 1..N`. */
static bool may_be_zeros(opw_invocation *call, const opw_operand *input, opw_dtype dtype) {
  const int64_t zero = 0;
  const opw_value one = opw_dense(dtype, 0, NULL, &zero);
  return !input->has_contract || !opw_check_values(&call->match, input, &one.tensor);
}

static bool has_callbacks(const opw_schema *schema) {
  bool found = schema->definition->callbacks.validate;
  for (int i = 0; i < schema->output_count; i++) found |= schema->outputs[i].entry->shape != NULL;
  return found;
}

opw_status opw_ready_callbacks(opw_invocation *call) {
  if (!has_callbacks(call->schema)) return OPW_OK;
  opw_value *values = opw_borrow(call, call->input_count, sizeof *values);
  shown_input *shown = call->shown = opw_borrow(call, call->input_count, sizeof *shown);
  if (!values || !shown) return OPW_NO_MEMORY;
  call->shown_inputs = values;
  for (int i = 0, at = 0; i < call->schema->input_count; i++) {
    const opw_operand *input = &call->schema->inputs[i];
    for (int item = 0; item < opw_input_width(call, i); item++, at++) {
      values[at] = call->inputs[at];
      opw_tensor *tensor = &values[at].tensor;
      shown[at] = (shown_input){input->entry->name, tensor};
      if (!values[at].kind || !tensor->device.type || !opw_elements(tensor)) continue;
      const opw_span span = opw_span_of(tensor);
      shown[at].bytes = span.length;
      shown[at].offset = (intptr_t)tensor->data - span.start;
      shown[at].on_gpu = (char *)tensor->data - shown[at].offset;
      opw_select_item(&call->match, input, item);
      if (!may_be_zeros(call, input, tensor->dtype)) OPW_TRY(fetch(call, &shown[at]));
    }
  }
  return OPW_OK;
}

static opw_status enter(opw_invocation *call, opw_kernel *callback, const void *params,
                        const char *what) {
  opw_slice slice;
  return opw_leave(&slice, callback(params, opw_enter(&slice, call, call->error)), what);
}

static opw_status show_zeros(opw_invocation *call) {
  for (shown_input *input = call->shown; input < call->shown + call->input_count; input++) {
    if (!input->bytes) continue;
    input->zeros = opw_reserve_addresses((size_t)input->bytes);
    if (!input->zeros) return opw_no_memory(call->error);
    input->tensor->data = input->zeros + input->offset;
  }
  return OPW_OK;
}

/* Copies the inputs whose zeros were read, and says whether there were any. */
static opw_status take_zeros_back(opw_invocation *call, bool *out_read) {
  opw_status status = OPW_OK;
  *out_read = false;
  for (shown_input *input = call->shown; input < call->shown + call->input_count; input++) {
    const bool read = input->zeros && opw_give_back_addresses(input->zeros, (size_t)input->bytes);
    input->zeros = NULL;
    if (read && !status) status = fetch(call, input);
    *out_read |= read;
  }
  return status;
}

opw_status opw_call_back(opw_invocation *call, opw_kernel *callback, const void *params,
                         const char *what) {
  if (!call->places) return enter(call, callback, params, what);
  opw_status status = OPW_OK;
  for (bool again = true; again;) {
    status = show_zeros(call);
    if (!status) status = enter(call, callback, params, what);
    OPW_TRY(take_zeros_back(call, &again));
  }
  return status;
}
