/* Runs a prepared call: everything that needs the data. */
#include <string.h>

#include "runtime/call/any_results.h"
#include "runtime/call/context.h"
#include "runtime/call/device.h"
#include "runtime/call/prepared.h"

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

/* For inputs that were dense when they were prepared. False if one cannot be used as it is. */
static inline bool take_pointers(opw_invocation *call) {
  for (opw_value *value = call->inputs; value < call->inputs + call->input_count; value++) {
    opw_tensor *tensor = &value->tensor;
    if (!value->kind) continue;
    if (OPW_UNLIKELY(!tensor->data || tensor->device.type || !opw_is_aligned(tensor))) return false;
    tensor->strides = NULL;
    tensor->owner = NULL;
  }
  return true;
}

static inline opw_status take_inputs(opw_invocation *call, unsigned chores) {
  OPW_TRY(opw_spread_inputs(call));
  if (OPW_UNLIKELY(call->host->stream)) OPW_TRY(opw_place_operands(call));
  if (OPW_UNLIKELY(chores & OPW_MIND_INPUTS || !take_pointers(call)))
    OPW_TRY(opw_ready_inputs(call));
  return OPW_UNLIKELY(!call->op->generated) ? pack_params(call) : OPW_OK;
}

static inline opw_status take_outputs(opw_invocation *call, const opw_tensor *planned,
                                      unsigned chores) {
  const int count = call->output_count;
  opw_tensor *outputs = opw_borrow(call, count, sizeof *outputs);
  if (!outputs) return OPW_NO_MEMORY;
  call->outputs = outputs;
  for (int i = 0; i < count; i++) {
    outputs[i] = planned[i];
    if (!(chores & OPW_MIND_OUTPUTS))
      OPW_TRY(opw_make_result(call, (opw_result){i, i}, &outputs[i]));
  }
  return OPW_UNLIKELY(chores & OPW_MIND_OUTPUTS) ? opw_ready_outputs(call) : OPW_OK;
}

static inline opw_status fill_slots(opw_invocation *call, unsigned chores) {
  if (OPW_UNLIKELY(!call->op->generated)) return OPW_OK;
  if (OPW_UNLIKELY(chores & OPW_MIND_SLOTS)) return opw_fill_operand_slots(call);
  opw_slot *slot = call->match.slots;
  call->params = slot;
  for (const opw_value *input = call->inputs, *end = input + call->input_count; input < end;
       input++)
    slot++->pointer = input->kind ? input->tensor.data : NULL;
  for (const opw_tensor *output = call->outputs, *end = output + call->output_count; output < end;
       output++)
    slot++->pointer = output->data;
  return OPW_OK;
}

__attribute__((noinline)) static opw_status launch_and_finish(opw_invocation *call) {
  const opw_schema *schema = call->schema;
  const opw_host *host = call->host;
  if (schema->mut_count && host->before_writing)
    OPW_TRY(host->before_writing(host->self, call->error));
  OPW_TRY(opw_launch(call));
  if (schema->gives_any) OPW_TRY(opw_check_any_results(call));
  if (schema->mut_count && !host->functional) OPW_TRY(opw_write_back(call));
  if (!schema->chosen && !schema->has_contracts && !host->stream) return OPW_OK;
  const opw_status status = opw_finish_outputs(call);
  return status == OPW_INVALID ? OPW_FAILED : status; /* the kernel has run */
}

static inline opw_status run(opw_invocation *call, const opw_prepared_call *prepared) {
  const opw_host *host = call->host;
  const unsigned chores = OPW_UNLIKELY(host->stream) ? ~0U : prepared->chores;
  OPW_TRY(take_inputs(call, chores));
  OPW_TRY(take_outputs(call, prepared->outputs, chores));
  if (host->reuses_memory ||
      (chores & OPW_MIND_WRITES && call->schema->enforces_in_place && !opw_leaves_data_alone(call)))
    OPW_TRY(opw_settle_sharing(call));
  OPW_TRY(fill_slots(call, chores));
  return OPW_UNLIKELY(chores & OPW_MIND_WRITES) ? launch_and_finish(call) : opw_launch(call);
}

opw_status opw_run_call(const opw_prepared_call *prepared, const opw_value *args,
                        const opw_host *host, opw_error *error) {
  opw_invocation call;
  memcpy(&call, prepared->invocation, prepared->invocation_bytes);
  call.host = host;
  call.error = call.match.error = error;
  call.match.args = args;
  opw_workspace_open(&call.match.workspace);
  const opw_status status = run(&call, prepared);
  opw_end(&call);
  return status;
}
