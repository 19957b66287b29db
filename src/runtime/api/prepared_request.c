/* Preparing and running, for a C program. */
#include "runtime/call/arguments.h"
#include "runtime/call/request.h"
#include "runtime/call/results.h"
#include "runtime/call/unpack.h"

struct opw_prepared {
  opw_scope scope; /* holds this too */
  opw_prepared_call call;
  const opw_value *args; /* an input that has no data here takes a pointer in each run */
  int tensor_count;
  opw_allocator allocator;
  opw_pool pool;
};

static int count_tensors(const opw_value *values, int64_t count) {
  int tensors = 0;
  for (const opw_value *value = values; value < values + count; value++) {
    if (value->kind == OPW_LIST) tensors += count_tensors(value->list.values, value->list.count);
    tensors += value->kind == OPW_TENSOR && !value->tensor.data;
  }
  return tensors;
}

static opw_status prepare(opw_prepared *prepared, const opw_op *op, const opw_request *request,
                          opw_error *error) {
  const opw_schema *schema = op->schema;
  opw_call_args given;
  OPW_TRY(opw_read_request(op, request, &given, error));
  OPW_TRY(opw_unpack_attrs(&prepared->scope, op, given.values, error));
  OPW_TRY(opw_prepare_call(op, given.values, false, &prepared->call, error));
  opw_call_memory *memory = &prepared->call.memory;
  opw_value *args = opw_keep_values(memory, given.values, schema->input_count + schema->attr_count);
  if (!args) return opw_no_memory(error);
  for (int i = 0; i < schema->input_count + schema->attr_count; i++) {
    if (args[i].kind != OPW_TENSOR) continue;
    void *data = given.values[i].tensor.data;
    if (i >= schema->input_count) {
      args[i].tensor.data = data;
    } else if (data == given.scalars[i]) {
      args[i].tensor.data = opw_keep_bytes(memory, data, opw_dtype_size(args[i].tensor.dtype));
      if (!args[i].tensor.data) return opw_no_memory(error);
    }
  }
  prepared->args = args;
  prepared->tensor_count = count_tensors(args, schema->input_count);
  return OPW_OK;
}

opw_status opw_prepare(const opw_op *op, const opw_request *request, opw_prepared **out_prepared,
                       opw_error *error) {
  *out_prepared = NULL;
  if (!op) return opw_error_set(error, OPW_INVALID, "there is no operator to prepare");
  opw_arena memory = {0};
  opw_prepared *prepared = opw_arena_add(&memory, sizeof *prepared, sizeof(void *));
  if (!prepared) return opw_no_memory(error);
  *prepared = (opw_prepared){{memory}, .allocator = request->allocator, .pool = request->pool};
  const opw_status status = prepare(prepared, op, request, error);
  if (status) {
    opw_prepared_free(prepared);
  } else {
    *out_prepared = prepared;
  }
  return status;
}

void opw_prepared_free(opw_prepared *prepared) {
  if (!prepared) return;
  opw_arena_release(&prepared->call.memory.heap);
  opw_scope scope = prepared->scope;
  opw_scope_release(&scope);
}

/* A copy of the values, whose tensors take the next pointers; NULL if there is no memory. */
static opw_value *with_data(opw_workspace *memory, const opw_value *values, int64_t count,
                            int64_t inputs, const void *const **next) {
  opw_value *copies = opw_workspace_add(memory, (size_t)count * sizeof *copies);
  for (int64_t i = 0; copies && i < count; i++) {
    opw_value *copy = &copies[i];
    *copy = values[i];
    if (i < inputs && copy->kind == OPW_TENSOR && !copy->tensor.data)
      copy->tensor.data = (void *)*(*next)++;
    if (copy->kind != OPW_LIST) continue;
    copy->list.values =
        with_data(memory, copy->list.values, copy->list.count, copy->list.count, next);
    if (!copy->list.values) return NULL;
  }
  return copies;
}

static opw_status use_pointer(void *self, opw_result result, opw_tensor *tensor, opw_error *error) {
  const opw_pointers *outputs = self;
  tensor->data = (void *)outputs->items[result.position];
  if (result.absent || opw_is_aligned(tensor)) return OPW_OK;
  return opw_error_set(error, OPW_INVALID, "output %d is not aligned for %s", result.position,
                       opw_dtype_name(tensor->dtype));
}

static opw_status run_into(const opw_prepared *prepared, const opw_value *args,
                           opw_pointers outputs, opw_error *error) {
  const opw_schema *schema = prepared->call.op->schema;
  bool known = !schema->chosen && !schema->gives_any;
  for (int i = 0; i < schema->output_count; i++) known &= !schema->outputs[i].entry->shape;
  if (!known) {
    return opw_error_set(error, OPW_INVALID,
                         "%s: its results' sizes are known only as it runs; give no outputs, and "
                         "take the results",
                         schema->name);
  }
  if (outputs.count != prepared->call.output_count) {
    return opw_error_set(error, OPW_INVALID, "%s: got %d outputs, but has %d", schema->name,
                         outputs.count, prepared->call.output_count);
  }
  const opw_host host = {&outputs, use_pointer, .pool = prepared->pool,
                         .allocator = &prepared->allocator, .reuses_memory = true};
  return opw_run_call(&prepared->call, args, &host, error);
}

static opw_status run_and_collect(const opw_prepared *prepared, const opw_value *args,
                                  opw_results *out_results, opw_error *error) {
  opw_collector *collector = opw_collector_new(true, &prepared->allocator, error);
  if (!collector) return OPW_NO_MEMORY;
  opw_host host = opw_collecting_host(collector);
  host.pool = prepared->pool;
  return opw_collector_finish(collector, opw_run_call(&prepared->call, args, &host, error),
                              out_results, error);
}

opw_status opw_run_prepared(const opw_prepared *prepared, opw_pointers inputs, opw_pointers outputs,
                            opw_results *out_results, opw_error *error) {
  if (out_results) *out_results = (opw_results){0};
  if (!prepared) return opw_error_set(error, OPW_INVALID, "there is no prepared call to run");
  const opw_schema *schema = prepared->call.op->schema;
  if (inputs.count != prepared->tensor_count) {
    return opw_error_set(error, OPW_INVALID, "%s: got %d inputs, but was prepared with %d tensors",
                         schema->name, inputs.count, prepared->tensor_count);
  }
  opw_workspace memory;
  opw_workspace_open(&memory);
  const opw_value *args =
      with_data(&memory, prepared->args, schema->input_count + schema->attr_count,
                schema->input_count, &inputs.items);
  const opw_status status = !args ? opw_no_memory(error)
                            : outputs.count || !out_results
                                ? run_into(prepared, args, outputs, error)
                                : run_and_collect(prepared, args, out_results, error);
  opw_workspace_close(&memory);
  return status;
}
