/* Runs a prepared call: everything that needs the data. */
#include <string.h>

#include "runtime/context.h"
#include "runtime/device.h"
#include "runtime/likeness.h"
#include "runtime/prepared.h"

static inline void resume(opw_invocation *call, const opw_prepared_call *prepared,
                          const opw_value *args, const opw_host *host, opw_error *error) {
  opw_open(call, prepared->op, host, NULL, error);
  memcpy(&call->match, prepared->match, opw_match_bytes(call->schema));
  call->match.args = args;
  call->match.error = error;
  call->counts = prepared->counts;
  call->input_count = prepared->input_count;
  call->output_count = call->next_result = prepared->output_count;
  call->extent = prepared->extent;
  call->slice_count = prepared->slice_count;
  call->bytes = prepared->bytes;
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

static inline opw_status run(opw_invocation *call, const opw_prepared_call *prepared) {
  const opw_schema *schema = call->schema;
  const opw_host *host = call->host;
  OPW_TRY(opw_spread_inputs(call));
  if (host->queue) OPW_TRY(opw_place_operands(call));
  OPW_TRY(opw_ready_inputs(call));
  if (!call->op->generated) OPW_TRY(pack_params(call));
  OPW_TRY(opw_ready_outputs(call, prepared->outputs));
  if (host->reuses_memory || schema->enforces_in_place) OPW_TRY(opw_settle_sharing(call));
  if (call->op->generated) OPW_TRY(opw_fill_operand_slots(call));
  if (schema->mut_count && host->before_writing)
    OPW_TRY(host->before_writing(host->self, call->error));
  OPW_TRY(opw_launch(call));
  if (schema->gives_any) OPW_TRY(opw_check_likeness(call));
  if (schema->mut_count && !host->functional) OPW_TRY(opw_write_back(call));
  if (!schema->chosen && !schema->has_contracts && !host->queue) return OPW_OK;
  const opw_status status = opw_finish_outputs(call);
  return status == OPW_INVALID ? OPW_FAILED : status; /* the kernel has run */
}

opw_status opw_run_call(const opw_prepared_call *prepared, const opw_value *args,
                        const opw_host *host, opw_error *error) {
  opw_invocation call;
  resume(&call, prepared, args, host, error);
  const opw_status status = run(&call, prepared);
  opw_end(&call);
  return status;
}
