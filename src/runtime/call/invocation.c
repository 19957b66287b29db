#include "runtime/call/invocation.h"

#include <inttypes.h>
#include <stdalign.h>

#include "runtime/call/any_results.h"
#include "runtime/call/callbacks.h"
#include "runtime/call/context.h"
#include "runtime/call/unpack.h"
#include "schema/compile/nodes.h"
#include "schema/match/refuse.h"

static opw_status count_inputs(opw_invocation *call) {
  const opw_schema *schema = call->schema;
  int count = 0;
  for (int i = 0; i < schema->input_count; i++) count += opw_input_width(call, i);
  call->input_count = count;
  OPW_TRY(opw_spread_inputs(call));
  if (!schema->limits_inputs) return OPW_OK;
  while (count && !schema->variadic_inputs && !schema->takes_any && !call->inputs[count - 1].kind)
    count--;
  return opw_check_count(schema, OPW_INPUTS, count, call->error);
}

static opw_status count_outputs(opw_invocation *call) {
  int64_t *counts = opw_borrow(call, call->schema->output_count, sizeof *counts);
  if (!counts) return OPW_NO_MEMORY;
  call->counts = counts;
  call->output_count = 0;
  for (int i = 0; i < call->schema->output_count; i++) {
    const opw_operand *output = &call->schema->outputs[i];
    counts[i] = !output->any;
    if (output->count.expr || output->condition.expr) {
      OPW_TRY(opw_match_count(&call->match, output, &counts[i]));
    }
    if (!output->several || call->counts[i] > 0) call->output_count += opw_output_width(call, i);
  }
  call->next_result = call->output_count;
  return OPW_OK;
}

opw_status opw_begin(opw_invocation *call, const opw_op *op, const opw_value *args,
                     const opw_host *host, opw_inference *inference, opw_error *error) {
  call->op = op;
  call->schema = op->schema;
  call->host = host;
  call->inference = inference;
  call->error = error;
  call->unpacked = NULL;
  call->outputs = NULL;
  call->places = NULL;
  call->sum_count = 0;
  call->reserved = NULL;
  call->in_pieces = false;
  call->any_digest = 0;
  opw_workspace_open(&call->match.workspace);
  call->bytes = 0;
  call->extent = 0;
  if (OPW_UNLIKELY(opw_may_be_packed(op->schema, host->kinds))) {
    opw_scope *scope = opw_borrow(call, 1, sizeof *scope);
    opw_value *unpacked =
        opw_borrow(call, op->schema->input_count + op->schema->attr_count, sizeof *unpacked);
    if (!scope || !unpacked) return OPW_NO_MEMORY;
    *scope = (opw_scope){0};
    call->unpacked = scope;
    OPW_TRY(opw_unpack_arguments(scope, op, host->kinds, args, unpacked, error));
    args = unpacked;
  }
  OPW_TRY(
      opw_match_args(&call->match, op->schema, args, inference ? inference->trace : NULL, error));
  if (op->schema->gives_any) OPW_TRY(opw_check_liked_items(call));
  OPW_TRY(count_inputs(call));
  return count_outputs(call);
}

static bool shapes_are_known(const opw_value *values, int64_t count) {
  for (const opw_value *value = values; value < values + count; value++) {
    if (value->kind == OPW_TENSOR && opw_elements(&value->tensor) < 0) return false;
    if (value->kind == OPW_LIST && !shapes_are_known(value->list.values, value->list.count))
      return false;
    if (value->kind == OPW_INT && opw_is_symbol(value->integer)) return false;
    if (value->kind >= OPW_STRING && value->kind <= OPW_FLOATS && value->list.count < 0)
      return false;
    for (int64_t i = 0; value->kind == OPW_INTS && value->list.ints && i < value->list.count; i++) {
      if (opw_is_symbol(value->list.ints[i])) return false;
    }
  }
  return true;
}

bool opw_may_call_back(const opw_invocation *call) {
  const opw_schema *schema = call->schema;
  return !call->inference ||
         shapes_are_known(call->match.args, schema->input_count + schema->attr_count);
}

typedef struct {
  opw_shape_function *function;
  int item;
  opw_shape *shape;
} shape_question;

static opw_status answer(const void *question, const opw_context *ctx) {
  const shape_question *q = question;
  q->shape->rank = OPW_UNKNOWN_RANK;
  return q->function(ctx, q->item, q->shape);
}

static opw_status ask_shape(opw_invocation *call, const opw_operand *output, int item,
                            opw_shape *shape) {
  shape->rank = OPW_UNKNOWN_RANK;
  if (!call->schema->definition->partial_shapes && !opw_may_call_back(call)) return OPW_OK;
  const shape_question question = {output->entry->shape, item, shape};
  OPW_TRY(opw_call_back(call, answer, &question, "shape function"));
  if (shape->rank <= OPW_MAX_RANK && shape->rank >= (call->inference ? OPW_UNKNOWN_RANK : 0))
    return OPW_OK;
  return opw_refuse_operand(&call->match, output, " got the rank %d from its shape function",
                            shape->rank);
}

opw_status opw_shape_output(opw_invocation *call, const opw_operand *output, int item,
                            opw_tensor *out_tensor) {
  opw_shape shape;
  const int64_t *sizes = shape.sizes;
  opw_select_item(&call->match, output, item);
  if (output->entry->shape) {
    OPW_TRY(ask_shape(call, output, item, &shape));
  } else if (output->has_shape || !call->op->descriptor.kernel) {
    OPW_TRY(opw_match_shape(&call->match, output, &shape));
  } else if (call->input_count && call->inputs[0].kind == OPW_TENSOR) {
    shape.rank = call->inputs[0].tensor.rank;
    sizes = call->inputs[0].tensor.shape;
  } else {
    return opw_refuse_operand(&call->match, output,
                              " has no shape: no rule, no function, and no first input to follow");
  }
  int64_t *kept = opw_borrow(call, shape.rank < 0 ? 0 : shape.rank, sizeof *kept);
  if (!kept) return OPW_NO_MEMORY;
  for (int i = 0; i < shape.rank; i++) kept[i] = sizes[i];
  *out_tensor = (opw_tensor){NULL, kept, NULL, shape.rank, opw_match_type(&call->match, output)};
  return OPW_OK;
}

opw_status opw_skip_result(opw_invocation *call, opw_result result) {
  static const int64_t none = 0;
  const opw_dtype dtype =
      opw_match_type(&call->match, opw_result_operand(call->schema, result.operand));
  opw_tensor empty = {NULL, &none, NULL, 1, dtype};
  if (call->host->stream) empty.device = call->host->stream->device;
  result.absent = true;
  return call->host->allocate(call->host->self, result, &empty, call->error);
}

opw_status opw_refuse_size(const opw_invocation *call, const char *name, const opw_tensor *tensor) {
  bool negative = false;
  for (int i = 0; i < tensor->rank; i++) negative |= tensor->shape[i] < 0;
  opw_refuse(&call->match, 0, "the size of %s %s: its shape is ", name,
             negative ? "is negative" : "overflows 64 bits");
  opw_error_add_sizes(call->error, tensor->shape, tensor->rank);
  return OPW_INVALID;
}

opw_status opw_make_temporary(opw_invocation *call, opw_tensor *measured) {
  const int64_t bytes = opw_bytes_of(measured);
  if (OPW_UNLIKELY(bytes && measured->device.type)) {
    measured->data = opw_stream_borrow(call->host->stream, (size_t)bytes);
    return measured->data ? OPW_OK : OPW_NO_MEMORY;
  }
  /* Hosts give NULL for an empty tensor, but to a kernel NULL means an absent one. */
  static alignas(OPW_CACHE_LINE) char nothing[OPW_CACHE_LINE];
  measured->data =
      bytes ? opw_arena_add(&call->match.workspace.heap, (size_t)bytes, OPW_CACHE_LINE) : nothing;
  if (measured->data) return OPW_OK;
  return opw_error_set(call->error, OPW_NO_MEMORY, "%s: no memory for %" PRId64 " bytes",
                       call->schema->name, bytes);
}

opw_status opw_check_rule(const opw_op *op, const opw_value *args, opw_error *error) {
  const opw_host host = {0};
  opw_invocation call;
  opw_status status = opw_begin(&call, op, args, &host, NULL, error);
  for (int i = 0; status == OPW_OK && i < op->schema->output_count; i++) {
    const opw_operand *output = &op->schema->outputs[i];
    for (int item = 0; status == OPW_OK && !output->any && item < call.counts[i]; item++) {
      opw_shape shape;
      opw_select_item(&call.match, output, item);
      status = opw_match_shape(&call.match, output, &shape);
    }
  }
  opw_end(&call);
  return status;
}
