#include "runtime/call/launcher.h"

#include "runtime/call/context.h"

opw_status opw_hand_to_launcher(opw_invocation *call) {
  const opw_ready_call ready = {&call->match,       call->inputs, call->outputs, call->input_count,
                                call->output_count, call->extent, call};
  return call->host->launcher->launch(call->host->self, &ready, call->error);
}

int opw_operand_width(const opw_ready_call *call, int operand) {
  const int inputs = call->match->schema->input_count;
  return operand < inputs ? opw_input_width(call->invocation, operand)
                          : opw_output_width(call->invocation, operand - inputs);
}

typedef struct {
  opw_slice slice;
  const opw_kernel_entry *entry;
} hosted_slice;

static void *hosts_scratch(opw_slice *slice, size_t bytes) {
  const opw_kernel_entry *entry = ((hosted_slice *)slice)->entry;
  return entry->scratch(entry->self, bytes);
}

opw_status opw_enter_kernel(const opw_ready_call *call, opw_kernel_entry *entry, opw_error *error) {
  struct opw_services services = opw_own_services;
  services.scratch = hosts_scratch;
  hosted_slice hosted;
  hosted.entry = entry;
  opw_slice *slice = &hosted.slice;
  opw_context *ctx = opw_enter(slice, call->invocation, error);
  ctx->begin = entry->begin;
  ctx->end = entry->end;
  ctx->outputs = entry->outputs;
  ctx->output_count = call->output_count;
  ctx->services = &services;
  slice->may_return = call->match->schema->gives_any;
  const opw_status status = opw_leave(slice, entry->kernel(entry->slots, ctx), "kernel");
  entry->unexplained = status == OPW_INVALID && !slice->explained && !slice->failure;
  return status == OPW_INVALID ? OPW_FAILED : status;
}
