/* Test data for a request's inputs. */
#include "runtime/api/fillers.h"
#include "runtime/call/context.h"
#include "runtime/call/request.h"
#include "runtime/call/results.h"

typedef struct {
  const opw_op *op;
  const opw_request *request;
  uint64_t seed;
  opw_collector *collector;
  opw_values filled;
} fill_job;

/* A copy of the value in which each tensor has memory. The collector owns it. */
static void give_memory(opw_scope *scope, fill_job *job, opw_value *value, int depth) {
  if (value->kind == OPW_LIST && depth <= OPW_MAX_LIST_DEPTH) {
    opw_value *items = OPW_NEW(scope, opw_value, value->list.count);
    for (int64_t i = 0; i < value->list.count; i++) {
      items[i] = value->list.values[i];
      give_memory(scope, job, &items[i], depth + 1);
    }
    value->list.values = items;
  }
  if (value->kind != OPW_TENSOR || !opw_is_sane(&value->tensor) || value->tensor.rank < 0) return;
  opw_scope_check(scope,
                  opw_own_tensor(&value->tensor, true, &job->request->allocator, scope->error));
  opw_scope_check(scope, opw_collect(job->collector, job->collector->count, *value, scope->error));
}

static void copy_arguments(opw_scope *scope, void *data) {
  fill_job *job = data;
  const opw_values given = job->request->args;
  opw_value *args = OPW_NEW(scope, opw_value, given.count);
  for (int i = 0; i < given.count; i++) {
    args[i] = given.items[i];
    if (opw_argument_for(job->op, i) < job->op->schema->input_count)
      give_memory(scope, job, &args[i], 0);
  }
  job->filled = (opw_values){args, given.count};
}

static opw_status fill_value(opw_invocation *call, const opw_operand *input, const opw_value *value,
                             uint64_t *state) {
  for (int64_t i = 0; value->kind == OPW_LIST && i < value->list.count; i++) {
    OPW_TRY(fill_value(call, input, &value->list.values[i], state));
  }
  /* One with no owner was given as a number, and stays that number. */
  if (value->kind != OPW_TENSOR || !value->tensor.owner) return OPW_OK;
  return opw_fill_input(&call->match, input, &value->tensor, state);
}

static opw_status fill_inputs(opw_invocation *call, uint64_t seed) {
  uint64_t state = seed;
  const opw_value *value = call->inputs;
  for (int i = 0; i < call->schema->input_count; i++) {
    for (int item = 0; item < opw_input_width(call, i); item++) {
      opw_select_item(&call->match, &call->schema->inputs[i], item);
      OPW_TRY(fill_value(call, &call->schema->inputs[i], value++, &state));
    }
  }
  opw_fill_function *callback = call->schema->definition->callbacks.fill;
  if (callback) {
    opw_slice slice;
    const opw_context *ctx = opw_enter(&slice, call, call->error);
    OPW_TRY(opw_leave(&slice, callback(ctx, seed), "fill callback"));
  }
  const opw_status status = opw_ready_inputs(call);
  if (status == OPW_INVALID)
    opw_error_add(call->error,
                  "; this is in test data, so the operator needs a fill callback that sees to it");
  return status;
}

static opw_status fill(fill_job *job, opw_error *error) {
  if (job->op->schema->definition->no_fillers) {
    return opw_error_set(error, OPW_INVALID, "%s: it does not allow fillers",
                         job->op->schema->name);
  }
  OPW_TRY(opw_scope_run(&job->collector->scope, copy_arguments, job, error));
  opw_call_args args;
  OPW_TRY(
      opw_read_request(job->op, &(opw_request){job->filled, job->request->attrs}, &args, error));
  const opw_host host = {0};
  opw_invocation call;
  opw_status status = opw_begin(&call, job->op, args.values, &host, NULL, error);
  if (status == OPW_OK) status = fill_inputs(&call, job->seed);
  opw_end(&call);
  return status;
}

opw_status opw_fill(const opw_op *op, const opw_request *request, uint64_t seed,
                    opw_results *out_args, opw_error *error) {
  *out_args = (opw_results){0};
  if (!op) return opw_error_set(error, OPW_INVALID, "there is no operator to fill inputs for");
  fill_job job = {op, request, seed, opw_collector_new(true, &request->allocator, error)};
  OPW_TRY(opw_collector_finish(job.collector, job.collector ? fill(&job, error) : OPW_NO_MEMORY,
                               out_args, error));
  out_args->items = job.filled.items;
  out_args->count = job.filled.count;
  return OPW_OK;
}
