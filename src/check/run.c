/* `check` calls an operator as any host does. In a fenced run, it also launches the kernel. */
#include "check/run.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "check/guarded_call.h"
#include "check/worker.h"

static opw_status allocate(void *self, opw_result result, opw_tensor *tensor, opw_error *error) {
  (void)error;
  opw_run_state *run = self;
  opw_outcome *outcome = &run->outcome;
  while (outcome->count <= result.position)
    OPW_PUSH(run->scope, outcome->items, outcome->count)->operand = OPW_NO_INDEX;
  const opw_operand *operand = opw_result_operand(run->op->schema, result.operand);
  opw_output *output = &outcome->items[result.position];
  int item = 0;
  while (item < result.position && output[-item - 1].operand == result.operand) item++;
  *output = (opw_output){
      opw_format(run->scope, operand->several ? "%s[%d]" : "%s", operand->entry->name, item),
      result.operand, *tensor, item};
  output->tensor.shape = OPW_NEW(run->scope, int64_t, tensor->rank);
  for (int i = 0; i < tensor->rank; i++) ((int64_t *)output->tensor.shape)[i] = tensor->shape[i];
  output->tensor.data = NULL;
  if (result.absent) return OPW_OK;
  const size_t bytes = (size_t)opw_bytes_of(tensor);
  /* Only the results of `any` are written where the host puts them. */
  tensor->data = output->tensor.data =
      operand->any ? opw_run_buffer(run, opw_format(run->scope, "output %s", output->name), bytes,
                                    opw_dtype_size(tensor->dtype), NULL)
                   : opw_alloc(run->scope, bytes + 1, 1);
  return OPW_OK;
}

static double processor_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

opw_outcome opw_run_trial(opw_scope *scope, opw_trial_call call, opw_manner manner) {
  opw_run_state run = {scope, call.op, manner};
  opw_outcome *outcome = &run.outcome;
  const opw_host host = {&run, allocate, .functional = !manner.writes_arguments,
                         .launcher = manner.fenced ? &opw_fenced_launcher : NULL};
  const opw_op *op = call.op;
  opw_own_verdict()->running = op;
  opw_own_verdict()->level = op->level - manner.levels_down;
  opw_start_timer(0);
  outcome->status = opw_call(op, call.args, &host, &outcome->refusal);
  opw_stop_timer();
  if (outcome->status && run.ran) opw_rule(OPW_BAD_OUTPUT, "%s", outcome->refusal.message);
  for (opw_output *output = outcome->items;
       !outcome->status && output < outcome->items + outcome->count; output++) {
    if (!opw_result_operand(op->schema, output->operand)->any) continue;
    const size_t bytes = (size_t)opw_bytes_of(&output->tensor);
    output->tensor.data = memcpy(opw_alloc(scope, bytes + 1, 1), output->tensor.data, bytes);
  }
  opw_take_down_fences();
  return *outcome;
}

double opw_time_trial(opw_scope *scope, opw_trial_call call) {
  const double start = processor_seconds();
  opw_run_trial(scope, call, (opw_manner){0});
  return processor_seconds() - start;
}

const char *opw_element_name(opw_scope *scope, const char *name, const opw_tensor *tensor,
                             int64_t at) {
  if (!tensor->rank) return name;
  const char *indices = "";
  for (int axis = tensor->rank - 1; axis >= 0; at /= tensor->shape[axis--])
    indices = opw_format(scope, "%" PRId64 "%s%s", at % tensor->shape[axis], *indices ? ", " : "",
                         indices);
  return opw_format(scope, "%s[%s]", name, indices);
}

const char *opw_shape_text(opw_scope *scope, const opw_tensor *tensor) {
  opw_words sizes = {0};
  for (int i = 0; i < tensor->rank; i++)
    opw_words_add(scope, &sizes, opw_format(scope, "%" PRId64, tensor->shape[i]));
  return opw_format(scope, "[%s]", opw_words_join(scope, sizes, ", "));
}
