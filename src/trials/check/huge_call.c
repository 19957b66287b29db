#include "trials/check/huge_call.h"

#include <string.h>
#include <sys/mman.h>

#include "runtime/context.h"
#include "schema/elements.h"
#include "schema/parallel.h"
#include "support/process.h"
#include "trials/check/data.h"
#include "trials/check/worker.h"

/* The processor's time is what counts, however busy the machine is. */
enum { PATIENCE = 20 };

typedef struct {
  const opw_sample *sample;
  int64_t enough;
  opw_huge_run *run;
} job;

static opw_status allocate(void *self, opw_result result, opw_tensor *tensor, opw_error *error) {
  (void)error;
  const opw_operand *output = opw_result_operand(((job *)self)->sample->op->schema, result.operand);
  if (!result.absent)
    tensor->data = opw_vast_buffer(output->entry->name, opw_elements(tensor),
                                   output->summed ? opw_dtypes[tensor->dtype].acc : tensor->dtype);
  return OPW_OK;
}

static void *vast_scratch(opw_slice *slice, size_t bytes) {
  (void)slice;
  return opw_vast_buffer("scratch", (int64_t)bytes, OPW_U8);
}

static void fill_indices(opw_invocation *call, const opw_schema *schema) {
  for (int i = 0; i < schema->input_count; i++) {
    const opw_tensor *tensor = NULL;
    for (int64_t item = 0; (tensor = opw_input_tensor(call->match.args, i, item)); item++) {
      opw_contract contract;
      opw_select_item(&call->match, &schema->inputs[i], item);
      if (opw_is_inexact(tensor->dtype) ||
          opw_eval_contract(&call->match, &schema->inputs[i], tensor->dtype, &contract) ||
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

static opw_status run_last_item(const void *params, const opw_context *given) {
  opw_invocation *call = given->slice->call;
  const job *j = call->host->self;
  const opw_op *op = j->sample->op;
  fill_indices(call, op->schema);
  struct opw_services services = opw_own_services;
  services.scratch = vast_scratch;
  opw_context ctx = *given;
  ctx.services = &services;
  if (op->schema->parallel_count) {
    opw_match whole = call->match;
    whole.schema = op->schema;
    opw_parallel_extent(&whole, &ctx.end);
    ctx.begin = ctx.end > 0 ? ctx.end - 1 : ctx.end;
  }
  j->run->ending = OPW_STOPPED;
  const opw_status status = op->generated[call->match.variant](params, &ctx);
  j->run->ending = status || ctx.slice->failure ? OPW_UNUSABLE : OPW_RETURNED;
  opw_rule(OPW_PASSED, "%s", "");
}

static opw_operand *plain_operands(opw_scope *scope, const opw_schema *schema,
                                   const opw_operand *operands, int count) {
  opw_operand *plain = OPW_NEW(scope, opw_operand, count);
  for (int i = 0; i < count; i++) {
    plain[i] = operands[i];
    plain[i].has_contract = plain[i].summed = false;
    plain[i].reads &= ~schema->chosen;
  }
  return plain;
}

/* The operator without what makes the call path go through a tensor, or make one of its own. */
static opw_op plain_operator(opw_scope *scope, const opw_op *op) {
  const opw_schema *whole = op->schema;
  opw_schema *schema = OPW_NEW(scope, opw_schema, 1);
  *schema = *whole;
  schema->parallel_count = schema->batch_count = 0;
  schema->takes_views = false;
  schema->enforces_in_place = false;
  schema->inputs = plain_operands(scope, whole, whole->inputs, whole->input_count);
  schema->outputs = plain_operands(scope, whole, whole->outputs, whole->output_count);
  opw_kernel **kernels = OPW_NEW(scope, opw_kernel *, schema->variant_count);
  for (int i = 0; i < schema->variant_count; i++) kernels[i] = run_last_item;
  opw_op plain = *op;
  plain.schema = schema;
  plain.generated = kernels;
  plain.cache = NULL;
  return plain;
}

static void call_on_vast_buffers(opw_scope *scope, void *data) {
  job *j = data;
  const opw_op op = plain_operator(scope, j->sample->op);
  opw_start_footprint(&j->run->footprint, j->enough);
  for (int i = 0; i < op.schema->input_count; i++) {
    opw_tensor *tensor = NULL;
    for (int64_t item = 0; (tensor = opw_input_tensor(j->sample->args, i, item)); item++)
      tensor->data =
          opw_vast_buffer(op.schema->inputs[i].entry->name, opw_elements(tensor), tensor->dtype);
  }
  opw_start_timer(0);
  opw_call(&op, j->sample->args, &(opw_host){j, allocate}, scope->error);
}

static void unmap(void *run) { munmap(run, sizeof(opw_huge_run)); }

const opw_huge_run *opw_run_huge(opw_scope *scope, const opw_sample *sample, double seconds,
                                 int64_t enough) {
  opw_huge_run *run = opw_shared_memory(scope, sizeof *run);
  opw_defer(scope, unmap, run);
  run->ending = OPW_UNUSABLE;
  const opw_ruling ruling = opw_in_worker(scope, call_on_vast_buffers, &(job){sample, enough, run},
                                          (opw_time_limit){PATIENCE * seconds + 1, seconds})
                                .ruling;
  if (ruling != OPW_PASSED)
    run->ending = ruling == OPW_HANG && run->ending == OPW_STOPPED ? OPW_OUT_OF_TIME : OPW_UNUSABLE;
  return run;
}
