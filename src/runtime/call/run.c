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

/* For inputs that were dense when they were prepared, and are one to an argument. False if one
 * cannot be used as it is. */
static inline bool take_pointers(opw_invocation *call, const opw_value *args) {
  const int count = call->input_count;
  opw_value *inputs = opw_borrow(call, count, sizeof *inputs);
  if (!inputs) return false;
  call->shown_inputs = call->inputs = inputs;
  for (int i = 0; i < count; i++) {
    const opw_tensor *given = &args[i].tensor;
    if (!args[i].kind) {
      inputs[i] = (opw_value){OPW_NONE};
      call->match.slots[i].pointer = NULL;
      continue;
    }
    if (OPW_UNLIKELY(!given->data || given->device.type || !opw_is_aligned(given))) return false;
    opw_set_dense(&inputs[i], given->dtype, given->rank, given->shape, given->data);
    call->match.slots[i].pointer = given->data;
  }
  return true;
}

__attribute__((noinline)) static opw_status mind_inputs(opw_invocation *call) {
  OPW_TRY(opw_spread_inputs(call));
  return opw_ready_inputs(call);
}

static inline opw_status take_outputs(opw_invocation *call, const opw_tensor *planned,
                                      unsigned chores) {
  const int count = call->output_count;
  opw_tensor *outputs = opw_borrow(call, count, sizeof *outputs);
  if (!outputs) return OPW_NO_MEMORY;
  call->outputs = outputs;
  if (OPW_UNLIKELY(chores & OPW_MIND_OUTPUTS)) {
    for (int i = 0; i < count; i++) outputs[i] = planned[i];
    return opw_ready_outputs(call);
  }
  opw_slot *slots = call->match.slots + call->schema->input_count;
  for (int i = 0; i < count; i++) {
    outputs[i] = planned[i];
    OPW_TRY(opw_make_result(call, (opw_result){i, i}, &outputs[i]));
    slots[i].pointer = outputs[i].data;
  }
  return OPW_OK;
}

static inline __attribute__((always_inline)) opw_status launch(opw_invocation *call) {
  if (OPW_UNLIKELY(call->places)) return opw_launch_on_device(call, call->extent);
  if (OPW_UNLIKELY(call->host->launcher)) return opw_hand_to_launcher(call);
  if (OPW_UNLIKELY(!call->slice_count)) call->slice_count = opw_count_slices(call);
  if (call->slice_count > 1 || call->sum_count || call->in_pieces) return opw_run_sliced(call);
  return opw_run_kernel(call, (opw_operands){call->params, call->outputs}, 0, call->extent,
                        call->error);
}

__attribute__((noinline)) static opw_status launch_and_finish(opw_invocation *call) {
  const opw_schema *schema = call->schema;
  const opw_host *host = call->host;
  if (schema->mut_count && host->before_writing)
    OPW_TRY(host->before_writing(host->self, call->error));
  OPW_TRY(launch(call));
  if (schema->gives_any) OPW_TRY(opw_check_any_results(call));
  if (schema->mut_count && !host->functional) OPW_TRY(opw_write_back(call));
  if (!schema->chosen && !schema->has_contracts && !host->stream) return OPW_OK;
  const opw_status status = opw_finish_outputs(call);
  return status == OPW_INVALID ? OPW_FAILED : status; /* the kernel has run */
}

static inline opw_status run(opw_invocation *call, const opw_prepared_call *prepared,
                             const opw_value *args, const opw_host *host) {
  const bool generated = prepared->op->generated;
  unsigned chores = OPW_UNLIKELY(host->stream) ? ~0U : prepared->chores;
  if (OPW_UNLIKELY(chores & OPW_MIND_INPUTS || !take_pointers(call, args))) {
    OPW_TRY(mind_inputs(call));
    chores |= OPW_MIND_SLOTS;
  }
  call->params = call->match.slots;
  if (OPW_UNLIKELY(!generated)) OPW_TRY(pack_params(call));
  OPW_TRY(take_outputs(call, prepared->outputs, chores));
  if (OPW_UNLIKELY(chores || host->reuses_memory)) {
    if (host->reuses_memory || (call->schema->enforces_in_place && !opw_leaves_data_alone(call)))
      OPW_TRY(opw_settle_sharing(call));
    if (generated) OPW_TRY(opw_fill_operand_slots(call));
    if (chores & OPW_MIND_WRITES) return launch_and_finish(call);
  }
  return launch(call);
}

opw_status opw_run_call(const opw_prepared_call *prepared, const opw_value *args,
                        const opw_host *host, opw_error *error) {
  opw_invocation call;
  memcpy(&call, prepared->invocation, prepared->invocation_bytes);
  call.host = host;
  call.error = call.match.error = error;
  call.match.args = args;
  opw_workspace_open(&call.match.workspace);
  const opw_status status = run(&call, prepared, args, host);
  opw_end(&call);
  return status;
}
