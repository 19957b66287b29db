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
    }
  }
  return OPW_OK;
}

typedef struct {
  opw_invocation *call;
  opw_kernel *callback;
  const void *params;
  opw_slice slice;
  opw_status returned;
} attempt;

static void run_without_data(void *self, char *addresses) {
  attempt *a = self;
  const opw_invocation *call = a->call;
  for (const shown_input *input = call->shown; input < call->shown + call->input_count; input++) {
    if (input->bytes) input->tensor->data = addresses + input->offset;
    addresses += input->bytes;
  }
  a->returned = a->callback(a->params, &a->slice.ctx);
}

static int64_t bytes_on_gpu(const opw_invocation *call) {
  int64_t bytes = 0;
  for (int i = 0; call->places && i < call->input_count; i++) bytes += call->shown[i].bytes;
  return bytes;
}

/* The input that was touched; or all, if that is not known. */
static opw_status fetch_touched(opw_invocation *call, int64_t touched, bool known) {
  for (shown_input *input = call->shown; input < call->shown + call->input_count; input++) {
    const bool here = touched >= 0 && touched < input->bytes;
    touched -= input->bytes;
    if (known ? here : input->bytes > 0) OPW_TRY(fetch(call, input));
  }
  return OPW_OK;
}

opw_status opw_call_back(opw_invocation *call, opw_kernel *callback, const void *params,
                         const char *what) {
  attempt a = {call, callback, params};
  for (int64_t bytes; (bytes = bytes_on_gpu(call));) {
    opw_enter(&a.slice, call, call->error);
    const int64_t touched = opw_run_until_touch(bytes, run_without_data, &a);
    if (touched < 0) return opw_leave(&a.slice, a.returned, what);
    opw_arena_release(&a.slice.scratch);
    OPW_TRY(fetch_touched(call, touched, touched < bytes));
  }
  return opw_leave(&a.slice, callback(params, opw_enter(&a.slice, call, call->error)), what);
}
