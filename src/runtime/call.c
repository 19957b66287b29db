#include "runtime/call.h"

#include <string.h>

#include "runtime/context.h"
#include "runtime/device.h"
#include "runtime/likeness.h"
#include "runtime/repeat.h"
#include "schema/nodes.h"

/* A variadic operand's slot points to one address for each of its tensors. */
static opw_status fill_operand_slots(opw_invocation *call) {
  const opw_schema *schema = call->schema;
  const opw_value *input = call->inputs;
  const opw_tensor *output = call->outputs;
  for (int i = 0; i < schema->input_count + schema->output_count; i++) {
    const int index = i - schema->input_count;
    const opw_operand *operand = opw_operand_of(schema, i);
    const void **addresses = &call->match.slots[i].pointer;
    if (operand->any) {
      *addresses = input;
      continue;
    }
    const int count = index < 0 ? opw_input_width(call, i) : opw_output_width(call, index);
    if (operand->several) {
      call->match.slots[i].pointer = addresses = opw_borrow(call, count, sizeof *addresses);
      if (!addresses) return OPW_NO_MEMORY;
    }
    for (int item = 0; item < count && index < 0; item++, input++) {
      addresses[item] = input->kind ? input->tensor.data : NULL;
    }
    for (int item = 0; item < count && index >= 0; item++) addresses[item] = output++->data;
  }
  for (int i = 0; i < schema->input_count; i++) {
    const opw_operand *operand = &schema->inputs[i];
    int64_t step = 1;
    for (int j = operand->dim_count - 1; operand->strided && j >= 0; j--) {
      opw_slot size = {0};
      call->match.slots[operand->stride_slot + j].integer = step;
      if (operand->dims[j].kind == OPW_DIM_FORMULA)
        opw_eval(&call->match, operand->dims[j].size.expr, &size);
      else
        size = call->match.slots[schema->names[operand->dims[j].name].slot];
      step *= size.integer;
    }
  }
  call->params = call->match.slots;
  return OPW_OK;
}

static opw_status pack_params(opw_invocation *call) {
  const opw_descriptor *descriptor = &call->op->descriptor;
  call->params = NULL;
  if (!descriptor->pack_params) return OPW_OK;
  void *params = opw_borrow(call, 1, descriptor->params_size);
  if (!params) return OPW_NO_MEMORY;
  call->params = memset(params, 0, descriptor->params_size);
  opw_slice slice;
  const opw_context *ctx = opw_enter(&slice, call, call->error);
  return opw_leave(&slice, descriptor->pack_params(ctx, params), "pack_params function");
}

static opw_status run(opw_invocation *call) {
  const opw_schema *schema = call->schema;
  if (!call->op->descriptor.kernel) {
    return opw_error_set(call->error, OPW_INVALID, "%s: it was registered with no kernel",
                         schema->name);
  }
  if (call->host->queue) OPW_TRY(opw_place_operands(call));
  OPW_TRY(opw_prepare_inputs(call));
  if (!call->op->generated) OPW_TRY(pack_params(call));
  OPW_TRY(opw_prepare_outputs(call));
  if (call->host->reuses_memory || schema->enforces_in_place) OPW_TRY(opw_settle_sharing(call));
  if (call->op->generated) OPW_TRY(fill_operand_slots(call));
  if (schema->mut_count && call->host->before_writing)
    OPW_TRY(call->host->before_writing(call->host->self, call->error));
  OPW_TRY(opw_launch(call));
  if (schema->gives_any) OPW_TRY(opw_check_likeness(call));
  if (schema->mut_count && !call->host->functional) OPW_TRY(opw_write_back(call));
  if (!schema->chosen && !schema->has_contracts && !call->host->queue) return OPW_OK;
  const opw_status status = opw_finish_outputs(call);
  return status == OPW_INVALID ? OPW_FAILED : status; /* the kernel has run */
}

static opw_status begin_and_run(opw_invocation *call, const opw_op *op, const opw_value *args,
                                const opw_host *host, opw_error *error) {
  OPW_TRY(opw_begin(call, op, args, host, NULL, error));
  return run(call);
}

__attribute__((noinline)) static opw_status call_afresh(const opw_op *op, const opw_value *args,
                                                        const opw_host *host, opw_error *error) {
  opw_invocation call;
  const opw_status status = begin_and_run(&call, op, args, host, error);
  opw_end(&call);
  return status;
}

static opw_status call_and_keep(const opw_op *op, const opw_value *args, const opw_host *host,
                                opw_error *error) {
  opw_last_call *last = op->last_call;
  if (!opw_keep_arguments(last, op->schema, args)) return call_afresh(op, args, host, error);
  const opw_status status = begin_and_run(&last->call, op, last->args, host, error);
  last->repeatable = status == OPW_OK && !last->call.match.workspace.heap.newest;
  last->workspace_used = last->call.match.workspace.used;
  opw_end(&last->call);
  return status;
}

opw_status opw_call(const opw_op *op, const opw_value *args, const opw_host *host,
                    opw_error *error) {
  opw_last_call *last = op->last_call;
  if (!last || host->reuses_memory || host->queue ||
      atomic_flag_test_and_set_explicit(&last->busy, memory_order_acquire)) {
    return call_afresh(op, args, host, error);
  }
  opw_status status = OPW_OK;
  if (opw_is_repeat(last, args)) {
    status = opw_repeat(last, host, error);
    opw_workspace_close(&last->call.match.workspace);
  } else {
    status = call_and_keep(op, args, host, error);
  }
  atomic_flag_clear_explicit(&last->busy, memory_order_release);
  return status;
}

opw_status opw_group_inputs(const opw_schema *schema, const opw_value *inputs, int count,
                            opw_value *out_args, opw_error *error) {
  if (schema->variadic_inputs || count > schema->counts.ranges[OPW_INPUTS].max) {
    OPW_TRY(opw_check_count(schema, OPW_INPUTS, count, error));
  }
  for (int i = 0, used = 0; i < schema->input_count; i++) {
    if (schema->inputs[i].several) {
      const int share = opw_share_of(schema, OPW_INPUTS, &schema->inputs[i], count);
      out_args[i] = opw_list(share ? inputs + used : inputs, share);
      used += share;
    } else {
      out_args[i] = used < count ? inputs[used] : (opw_value){OPW_NONE};
      used++;
    }
  }
  return OPW_OK;
}

opw_status opw_group_operands(const opw_schema *schema, const opw_value *row, int total,
                              const int64_t *counts, opw_value *args, opw_error *error) {
  int64_t left = total;
  bool sound = true;
  for (int i = 0; sound && i < schema->input_count + schema->attr_count; i++) {
    if (i >= schema->input_count && schema->attrs[i - schema->input_count].kind != OPW_TENSOR)
      continue;
    const bool several = i < schema->input_count && schema->inputs[i].several;
    const int64_t count = counts ? counts[i] : 1;
    sound = count >= 0 && count <= left && (several || count <= 1);
    if (!sound) break;
    args[i] = several ? opw_list(row + total - left, count)
              : count ? row[total - left]
                      : (opw_value){OPW_NONE};
    left -= count;
  }
  if (sound && !left) return OPW_OK;
  return opw_error_set(
      error, OPW_INVALID,
      "%s: %d operands do not fit its inputs, of which an optional one has at most one",
      schema->name, total);
}

opw_status opw_check_results(const opw_schema *schema, int made, int named, opw_error *error) {
  if (made == named || (made > named && !schema->variadic_outputs && !schema->gives_any))
    return OPW_OK;
  return opw_error_set(error, OPW_FAILED,
                       "%s: this call gives %d results, but the node has %d outputs", schema->name,
                       made, named);
}
