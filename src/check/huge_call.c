#include "check/huge_call.h"

#include <sys/mman.h>

#include "check/data.h"
#include "check/worker.h"
#include "runtime/call/launcher.h"
#include "schema/rules/elements.h"
#include "support/process.h"

/* The processor's time is what counts, however busy the machine is. */
enum { PATIENCE = 20 };

typedef struct {
  const opw_sample *sample;
  int64_t enough;
  opw_huge_run *run;
  opw_scope *scope;
} job;

/* Any address will do, since the launcher gives the kernel others. */
static opw_status allocate(void *self, opw_result result, opw_tensor *tensor, opw_error *error) {
  (void)error;
  if (!result.absent) tensor->data = self;
  return OPW_OK;
}

static void *vast_scratch(void *self, size_t bytes) {
  (void)self;
  return opw_vast_buffer("scratch", (int64_t)bytes, OPW_U8);
}

static void fill_indices(opw_match *match) {
  const opw_schema *schema = match->schema;
  for (int i = 0; i < schema->input_count; i++) {
    const opw_tensor *tensor = NULL;
    for (int64_t item = 0; (tensor = opw_input_tensor(match->args, i, item)); item++) {
      opw_contract contract;
      opw_select_item(match, &schema->inputs[i], item);
      if (opw_is_inexact(tensor->dtype) ||
          opw_eval_contract(match, &schema->inputs[i], tensor->dtype, &contract) ||
          !contract.ranged || contract.summed)
        continue;
      int64_t least = 0;
      int64_t most = 0;
      opw_integer_limits(tensor->dtype, &least, &most);
      opw_fill_vast_buffer(tensor->data,
                           contract.high.integer > most ? most : contract.high.integer - 1);
    }
  }
}

/* Points the outputs' slots at vast buffers too. */
static const opw_tensor *vast_outputs(opw_scope *scope, const opw_ready_call *call) {
  const opw_schema *schema = call->match->schema;
  opw_tensor *tensors = OPW_NEW(scope, opw_tensor, call->output_count);
  const void **addresses = OPW_NEW(scope, const void *, call->output_count);
  for (int i = schema->input_count, at = 0; i < schema->input_count + schema->output_count; i++) {
    const opw_operand *output = opw_operand_of(schema, i);
    const int first = at;
    for (; at < first + opw_operand_width(call, i); at++) {
      opw_tensor *tensor = &tensors[at];
      *tensor = call->outputs[at];
      if (!tensor->data) continue;
      if (output->summed) tensor->dtype = opw_dtypes[tensor->dtype].acc;
      addresses[at] = tensor->data =
          opw_vast_buffer(output->entry->name, opw_elements(tensor), tensor->dtype);
    }
    call->match->slots[i].pointer =
        output->several ? (const void *)(addresses + first) : addresses[first];
  }
  return tensors;
}

static opw_status run_last_item(void *self, const opw_ready_call *call, opw_error *error) {
  const job *j = self;
  fill_indices(call->match);
  opw_kernel_entry entry = {j->sample->op->generated[call->match->variant],
                            call->match->slots,
                            vast_outputs(j->scope, call),
                            call->extent ? call->extent - 1 : 0,
                            call->extent,
                            vast_scratch};
  j->run->ending = OPW_STOPPED;
  j->run->ending = opw_enter_kernel(call, &entry, error) ? OPW_UNUSABLE : OPW_RETURNED;
  opw_rule(OPW_PASSED, "%s", "");
}

static void call_on_vast_buffers(opw_scope *scope, void *data) {
  static const opw_launcher launcher = {run_last_item, .leaves_data_alone = true};
  job *j = data;
  j->scope = scope;
  const opw_op *op = j->sample->op;
  opw_start_footprint(&j->run->footprint, j->enough);
  for (int i = 0; i < op->schema->input_count; i++) {
    opw_tensor *tensor = NULL;
    for (int64_t item = 0; (tensor = opw_input_tensor(j->sample->args, i, item)); item++)
      tensor->data =
          opw_vast_buffer(op->schema->inputs[i].entry->name, opw_elements(tensor), tensor->dtype);
  }
  opw_start_timer(0);
  opw_call(op, j->sample->args, &(opw_host){j, allocate, .launcher = &launcher}, scope->error);
}

static void unmap(void *run) { munmap(run, sizeof(opw_huge_run)); }

const opw_huge_run *opw_run_huge(opw_scope *scope, const opw_sample *sample, double seconds,
                                 int64_t enough) {
  opw_huge_run *run = opw_shared_memory(scope, sizeof *run);
  opw_defer(scope, unmap, run);
  run->ending = OPW_UNUSABLE;
  const opw_verdict verdict =
      opw_in_worker(scope, call_on_vast_buffers, &(job){sample, enough, run},
                    (opw_time_limit){PATIENCE * seconds + 1, seconds});
  if (verdict.by_sanitizer && run->ending == OPW_STOPPED)
    run->objection = opw_format(scope, "%s", verdict.message.message);
  else if (verdict.ruling != OPW_PASSED)
    run->ending =
        verdict.ruling == OPW_HANG && run->ending == OPW_STOPPED ? OPW_OUT_OF_TIME : OPW_UNUSABLE;
  return run;
}
