/* The host that a C program is. */
#include "opwright/execute.h"

#include "runtime/call/request.h"
#include "runtime/call/results.h"
#include "schema/match/refuse.h"

typedef struct {
  const opw_schema *schema;
  opw_values outputs;
  int made;
} given_outputs;

static opw_status refuse_output(const given_outputs *given, opw_result result,
                                const opw_tensor *wanted, opw_error *error) {
  opw_error_set(error, OPW_INVALID, "%s: output %d, for %s, must be a dense and aligned %s",
                given->schema->name, result.position,
                given->schema->outputs[result.operand].entry->name, opw_dtype_name(wanted->dtype));
  opw_error_add_sizes(error, wanted->shape, wanted->rank);
  opw_error_add(error, " on the CPU");
  return OPW_INVALID;
}

static opw_status use_given(void *self, opw_result result, opw_tensor *tensor, opw_error *error) {
  given_outputs *given = self;
  given->made++;
  if (result.absent) return OPW_OK;
  const opw_value *value =
      result.position < given->outputs.count ? &given->outputs.items[result.position] : NULL;
  const opw_tensor *room = value && value->kind == OPW_TENSOR ? &value->tensor : NULL;
  if (!room || room->dtype != tensor->dtype || !opw_same_shape(room, tensor) || room->device.type ||
      !opw_is_dense(room) || !opw_is_aligned(room) || (!room->data && opw_elements(room))) {
    return refuse_output(given, result, tensor, error);
  }
  tensor->data = room->data;
  return OPW_OK;
}

static opw_status execute_into(const opw_op *op, const opw_value *args, const opw_request *request,
                               opw_error *error) {
  const opw_schema *schema = op->schema;
  given_outputs given = {schema, request->outputs, 0};
  const bool fixed = !schema->variadic_outputs && !schema->gives_any;
  if (fixed && given.outputs.count > schema->output_count) {
    return opw_error_set(error, OPW_INVALID, "%s: got %d outputs, but has %d", schema->name,
                         given.outputs.count, schema->output_count);
  }
  const opw_host host = {&given, use_given, .pool = request->pool, .allocator = &request->allocator,
                         .reuses_memory = true};
  OPW_TRY(opw_call(op, args, &host, error));
  return fixed ? OPW_OK : opw_check_results(schema, given.made, given.outputs.count, error);
}

opw_status opw_execute(const opw_op *op, const opw_request *request, opw_results *out_results,
                       opw_error *error) {
  opw_call_args args;
  if (out_results) *out_results = (opw_results){0};
  if (!op) return opw_error_set(error, OPW_INVALID, "there is no operator to execute");
  OPW_TRY(opw_read_request(op, request, &args, error));
  if (request->outputs.count || !out_results) return execute_into(op, args.values, request, error);
  opw_collector *collector = opw_collector_new(true, &request->allocator, error);
  if (!collector) return OPW_NO_MEMORY;
  opw_host host = opw_collecting_host(collector);
  host.pool = request->pool;
  return opw_collector_finish(collector, opw_call(op, args.values, &host, error), out_results,
                              error);
}

typedef struct {
  const opw_op *op;
  const opw_request *request;
  opw_collector *collector;
  opw_inference inference;
} inference_job;

static void infer_request(opw_scope *scope, void *data) {
  inference_job *job = data;
  const opw_schema *schema = job->op->schema;
  opw_call_args args;
  opw_scope_check(scope, opw_read_request(job->op, job->request, &args, scope->error));
  const opw_value *values =
      opw_with_unknowns(scope, args.values, schema->input_count + schema->attr_count, 0);
  const opw_host host = opw_collecting_host(job->collector);
  opw_scope_check(scope, opw_infer_call(job->op, values, &host, &job->inference, scope->error));
}

static opw_status infer(inference_job *job, opw_results *out_results, opw_error *error) {
  opw_trace trace = {0};
  job->inference.trace = &trace;
  job->inference.result_count = job->request->output_count > 0 ? job->request->output_count : 0;
  job->collector = opw_collector_new(false, NULL, error);
  const opw_status status =
      job->collector ? opw_scope_once(infer_request, job, error) : OPW_NO_MEMORY;
  job->inference.trace = NULL;
  return opw_collector_finish(job->collector, status, out_results, error);
}

opw_status opw_infer(const opw_op *op, const opw_request *request, opw_results *out_results,
                     opw_error *error) {
  *out_results = (opw_results){0};
  if (!op) return opw_error_set(error, OPW_INVALID, "there is no operator to infer from");
  OPW_TRY(infer(&(inference_job){op, request}, out_results, error));
  opw_hide_symbols(out_results->items, out_results->count);
  return OPW_OK;
}

opw_status opw_infer_cost(const opw_op *op, const opw_request *request, opw_cost *out_cost,
                          opw_error *error) {
  if (!op) return opw_error_set(error, OPW_INVALID, "there is no operator to infer from");
  if (!opw_has_cost(op)) {
    return opw_error_set(error, OPW_INVALID,
                         "%s: it has no cost; give it flops, or a cost callback", op->schema->name);
  }
  inference_job job = {op, request, .inference = {.wants_cost = true}};
  opw_results results;
  OPW_TRY(infer(&job, &results, error));
  opw_release(results.owner);
  *out_cost = job.inference.cost;
  if (job.inference.has_cost) return OPW_OK;
  return opw_error_set(error, OPW_INVALID,
                       "%s: the cost depends on something unknown, or overflows 64 bits",
                       op->schema->name);
}
