/* A call's results and cost, without its kernel. */
#include <math.h>

#include "runtime/call/context.h"
#include "runtime/call/subgraphs.h"
#include "schema/compile/nodes.h"
#include "schema/match/refuse.h"

static void add_bytes(opw_inference *inference, uint64_t *total, const opw_tensor *tensor) {
  int64_t bytes = 0;
  inference->has_cost &= tensor->rank >= 0 && tensor->dtype != OPW_UNKNOWN_TYPE &&
                         opw_dense_bytes(tensor->dtype, tensor->rank, tensor->shape, &bytes) &&
                         !__builtin_add_overflow(*total, (uint64_t)bytes, total);
}

opw_status opw_report_result(opw_invocation *call, opw_result result, opw_tensor tensor) {
  int64_t sizes[OPW_MAX_RANK];
  for (int i = 0; i < tensor.rank; i++) {
    sizes[i] =
        tensor.shape[i] < 0 && !opw_is_symbol(tensor.shape[i]) ? OPW_UNKNOWN : tensor.shape[i];
  }
  tensor = (opw_tensor){NULL, sizes, NULL, tensor.rank, tensor.dtype};
  int64_t least[OPW_MAX_RANK];
  int64_t bytes = 0;
  for (int i = 0; i < tensor.rank; i++) least[i] = sizes[i] < 0 ? 1 : sizes[i];
  if (!opw_dense_bytes(tensor.dtype, tensor.rank, least, &bytes)) {
    return opw_refuse_size(call, opw_result_operand(call->schema, result.operand)->entry->name,
                           &(opw_tensor){NULL, least, NULL, tensor.rank});
  }
  if (!(opw_result_operand(call->schema, result.operand)->reads & call->schema->chosen)) {
    add_bytes(call->inference, &call->inference->cost.bytes_written, &tensor);
  }
  return call->host->allocate(call->host->self, result, &tensor, call->error);
}

/* Gives unknown results from here to the last. */
static opw_status give_up(opw_invocation *call, opw_result result, opw_dtype dtype) {
  int count = call->inference->result_count;
  if (!count) count = opw_count_outputs(call->schema, call->input_count);
  if (count < 0) count = result.position + 1;
  const opw_value unknown = opw_dense(dtype, OPW_UNKNOWN_RANK, NULL, NULL);
  call->inference->has_cost = false;
  for (; result.position < count; result.position++) {
    OPW_TRY(call->schema->outputs[result.operand].any
                ? opw_give(call, &unknown, 0)
                : opw_report_result(call, result, unknown.tensor));
  }
  return OPW_OK;
}

static opw_status give_graph_results(opw_invocation *call, const opw_graph *graph) {
  opw_inference *inference = call->inference;
  opw_evaluation how = {.trace = inference->trace, .wants_cost = inference->wants_cost};
  opw_results results;
  opw_status status = call->op->subgraphs->evaluate(graph, call->inputs, call->input_count, &how,
                                                    &results, call->error);
  if (status) return opw_error_prefix(call->error, status, "%s: ", call->schema->name);
  const opw_cost before = inference->cost;
  for (int i = 0; i < results.count && !status; i++) status = opw_give(call, &results.items[i], 0);
  opw_release(results.owner);
  inference->cost = before;
  inference->has_cost &= how.has_cost && opw_add_cost(&inference->cost, &how.cost);
  return status;
}

static opw_status give_from_source(opw_invocation *call, const opw_any_source *like) {
  const opw_value *arg = &call->match.args[like->argument];
  if (arg->kind == OPW_GRAPH) return give_graph_results(call, arg->graph);
  if (arg->kind != OPW_LIST) return opw_give(call, arg, 0);
  for (int64_t i = 0; i < arg->list.count; i++) {
    if (like->item == OPW_NO_INDEX || like->item == i)
      OPW_TRY(opw_give(call, &arg->list.values[i], 0));
  }
  return OPW_OK;
}

static opw_status infer_any(opw_invocation *call, opw_result result) {
  const opw_definition *definition = call->schema->definition;
  const opw_operand *output = &call->schema->outputs[result.operand];
  for (int i = 0; i < output->like_count; i++) OPW_TRY(give_from_source(call, &output->likes[i]));
  if (!definition->callbacks.infer && output->like_count) return OPW_OK;
  if (!definition->callbacks.infer || !(definition->partial_shapes || opw_may_call_back(call))) {
    return give_up(call, (opw_result){result.operand, call->next_result}, OPW_UNKNOWN_TYPE);
  }
  opw_slice slice;
  const opw_context *ctx = opw_enter(&slice, call, call->error);
  slice.may_return = true;
  return opw_leave(&slice, definition->callbacks.infer(ctx), "infer callback");
}

static opw_status infer_output(opw_invocation *call, opw_result result, int item) {
  const opw_operand *output = &call->schema->outputs[result.operand];
  const int64_t count = call->counts[result.operand];
  if (!count) return opw_skip_result(call, result);
  opw_tensor tensor = {.rank = OPW_UNKNOWN_RANK, .dtype = opw_match_type(&call->match, output)};
  if (count > 0) OPW_TRY(opw_shape_output(call, output, item, &tensor));
  return opw_report_result(call, result, tensor);
}

static opw_status infer_results(opw_invocation *call) {
  const opw_schema *schema = call->schema;
  opw_result result = {0, 0};
  for (; result.operand < schema->output_count; result.operand++) {
    const opw_operand *output = &schema->outputs[result.operand];
    if (output->any) return infer_any(call, result);
    if (output->several && call->counts[result.operand] < 0) {
      const bool last = result.operand + 1 == schema->output_count && !schema->mut_count;
      return give_up(call, result, last ? opw_match_type(&call->match, output) : OPW_UNKNOWN_TYPE);
    }
    for (int item = 0; item < opw_output_width(call, result.operand); item++, result.position++) {
      OPW_TRY(infer_output(call, result, item));
    }
  }
  for (int i = 0; i < schema->input_count; i++) {
    const opw_value *arg = &call->match.args[i];
    if (!schema->inputs[i].mut) continue;
    for (int item = 0; item < opw_input_width(call, i); item++, result.position++) {
      const opw_value *value = opw_item(arg, item);
      if (call->host->functional) {
        OPW_TRY(value->kind ? opw_report_result(call, result, value->tensor)
                            : opw_skip_result(call, result));
      } else if (value->kind) {
        add_bytes(call->inference, &call->inference->cost.bytes_written, &value->tensor);
      }
    }
    result.operand++;
  }
  return OPW_OK;
}

static void add_reads(opw_inference *inference, const opw_operand *input, const opw_value *value) {
  for (int64_t i = 0; value->kind == OPW_LIST && i < value->list.count; i++) {
    add_reads(inference, input, &value->list.values[i]);
  }
  if (value->kind != OPW_TENSOR) return;
  add_bytes(inference, &inference->cost.bytes_read, &value->tensor);
  if (input->parameter) add_bytes(inference, &inference->cost.parameter_bytes, &value->tensor);
}

static bool runs_a_graph(const opw_schema *schema) {
  const opw_operand *any = schema->gives_any ? &schema->outputs[schema->output_count - 1] : NULL;
  for (int i = 0; any && i < any->like_count; i++) {
    if (any->likes[i].argument >= schema->input_count) return true;
  }
  return false;
}

bool opw_has_cost(const opw_op *op) {
  return op->schema->flops.expr || op->schema->definition->callbacks.cost ||
         runs_a_graph(op->schema);
}

/* The results have added their bytes, but for those whose size the kernel chooses. */
static opw_status finish_cost(opw_invocation *call) {
  const opw_schema *schema = call->schema;
  opw_inference *inference = call->inference;
  for (opw_name_set rest = schema->chosen; rest; rest &= rest - 1) {
    opw_slot *slots = &call->match.slots[schema->names[opw_first(rest)].slot];
    slots[0] = slots[1];
  }
  for (int i = 0; i < schema->output_count; i++) {
    if (!(schema->outputs[i].reads & schema->chosen) || !call->counts[i]) continue;
    opw_tensor room;
    OPW_TRY(opw_shape_output(call, &schema->outputs[i], 0, &room));
    add_bytes(inference, &inference->cost.bytes_written, &room);
  }
  for (int i = 0; i < schema->input_count && !runs_a_graph(schema); i++) {
    add_reads(inference, &schema->inputs[i], &call->match.args[i]);
  }
  opw_slot flops = {.real = 0};
  if (schema->flops.expr && !opw_eval(&call->match, schema->flops.expr, &flops)) {
    return opw_refuse_formula(&call->match, schema->flops);
  }
  inference->has_cost &= !call->match.vague && flops.real < 0x1p64 && opw_may_call_back(call);
  if (inference->has_cost && flops.real > 0) {
    inference->has_cost =
        opw_add_cost(&inference->cost, &(opw_cost){.flops = (uint64_t)round(flops.real)});
  }
  opw_cost_function *callback = schema->definition->callbacks.cost;
  if (!callback || !opw_may_call_back(call)) return OPW_OK;
  inference->has_cost = true;
  opw_slice slice;
  const opw_context *ctx = opw_enter(&slice, call, call->error);
  return opw_leave(&slice, callback(ctx, &inference->cost), "cost callback");
}

/* A callback takes data to be dense, so it is shown none that is not. */
static opw_status hide_strided_data(opw_invocation *call, opw_value *values, int64_t count) {
  for (opw_value *value = values; value < values + count; value++) {
    opw_tensor *tensor = &value->tensor;
    if (value->kind == OPW_TENSOR) {
      const bool readable = !tensor->device.type && opw_elements(tensor) >= 0 &&
                            opw_is_dense(tensor) && opw_is_aligned(tensor);
      *tensor = opw_dense_view(tensor, readable ? tensor->data : NULL);
    }
    if (value->kind != OPW_LIST) continue;
    opw_value *items = opw_borrow(call, value->list.count, sizeof *items);
    if (!items) return OPW_NO_MEMORY;
    for (int64_t i = 0; i < value->list.count; i++) items[i] = value->list.values[i];
    value->list.values = items;
    OPW_TRY(hide_strided_data(call, items, value->list.count));
  }
  return OPW_OK;
}

opw_status opw_infer_call(const opw_op *op, const opw_value *args, const opw_host *host,
                          opw_inference *inference, opw_error *error) {
  const bool costed = inference->wants_cost && opw_has_cost(op);
  inference->has_cost = costed;
  inference->cost = (opw_cost){0};
  opw_invocation call;
  opw_status status = opw_begin(&call, op, args, host, inference, error);
  if (status == OPW_OK) status = hide_strided_data(&call, call.inputs, call.input_count);
  if (status == OPW_OK) status = infer_results(&call);
  if (status == OPW_OK && costed) status = finish_cost(&call);
  opw_end(&call);
  return status;
}
