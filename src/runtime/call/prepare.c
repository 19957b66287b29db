#include <string.h>

#include "runtime/call/invocation.h"
#include "runtime/call/layout.h"
#include "runtime/call/prepared.h"
#include "schema/compile/parallel.h"
#include "schema/match/refuse.h"

void *opw_keep_bytes(opw_call_memory *memory, const void *from, size_t bytes) {
  const size_t taken = (bytes + sizeof(int64_t) - 1) / sizeof(int64_t) * sizeof(int64_t);
  if (!memory->next || taken > (size_t)(memory->end - memory->next)) {
    const size_t more = taken + memory->heap_bytes + 512; /* so that a long list takes few blocks */
    char *block = opw_arena_add(&memory->heap, more, sizeof(int64_t));
    if (!block) return NULL;
    *memory = (opw_call_memory){block, block + more, memory->heap, memory->heap_bytes + more};
  }
  void *kept = memory->next;
  memory->next += taken;
  return bytes ? memcpy(kept, from, bytes) : kept;
}

/* Replaces a pointer by one to a kept copy. */
static opw_status keep(opw_invocation *call, opw_call_memory *memory, void *pointer, size_t bytes) {
  const void *items = NULL;
  memcpy((void *)&items, pointer, sizeof items);
  items = opw_keep_bytes(memory, items, bytes);
  memcpy(pointer, (const void *)&items, sizeof items);
  return items ? OPW_OK : opw_no_memory(call->error);
}

static opw_status measure_value(opw_invocation *call, const char *name, const opw_value *value) {
  int64_t bytes = 0;
  for (int64_t i = 0; value->kind == OPW_LIST && i < value->list.count; i++)
    OPW_TRY(measure_value(call, name, &value->list.values[i]));
  return value->kind == OPW_TENSOR ? opw_measure(call, name, &value->tensor, &bytes) : OPW_OK;
}

static opw_status measure_arguments(opw_invocation *call) {
  const opw_schema *schema = call->schema;
  const opw_value *given = call->inputs;
  for (int i = 0; i < schema->input_count; i++) {
    const opw_operand *input = &schema->inputs[i];
    for (int item = 0; item < opw_input_width(call, i); item++) {
      opw_value value = *given++;
      opw_select_item(&call->match, input, item);
      if (input->broadcast && value.kind) OPW_TRY(opw_stretch(call, input, &value.tensor));
      OPW_TRY(measure_value(call, input->entry->name, &value));
    }
  }
  for (int i = 0; schema->has_objects && i < schema->attr_count; i++)
    OPW_TRY(measure_value(call, schema->names[i].text, &call->match.args[schema->input_count + i]));
  return OPW_OK;
}

/* The outputs of an elementwise operator lie in memory as the first input of their shape does, if
 * that is dense in some order. python/opwright/torch tells a tracer the same. */
static const int64_t *lent_strides(const opw_invocation *call, const opw_tensor *output) {
  for (int i = 0; i < call->schema->input_count; i++) {
    const opw_value *arg = &call->match.args[i];
    if (!call->schema->inputs[i].lends_layout || !arg->kind) continue;
    if (!opw_same_shape(&arg->tensor, output)) continue;
    return !opw_is_dense(&arg->tensor) && opw_is_permuted(&arg->tensor) ? arg->tensor.strides
                                                                        : NULL;
  }
  return NULL;
}

static opw_status plan_output(opw_invocation *call, opw_result result, int item,
                              opw_prepared_call *prepared) {
  const opw_operand *output = &call->schema->outputs[result.operand];
  opw_tensor *tensor = &call->outputs[result.position];
  if (!call->counts[result.operand] || output->entry->shape) {
    *tensor = (opw_tensor){.dtype = opw_match_type(&call->match, output)};
    return OPW_OK;
  }
  int64_t bytes = 0;
  OPW_TRY(opw_shape_output(call, output, item, tensor));
  OPW_TRY(opw_measure(call, output->entry->name, tensor, &bytes));
  if (call->host->takes_strides && bytes) tensor->strides = lent_strides(call, tensor);
  const size_t axes = (size_t)tensor->rank * sizeof(int64_t);
  if (tensor->strides) OPW_TRY(keep(call, &prepared->memory, (void *)&tensor->strides, axes));
  return keep(call, &prepared->memory, (void *)&tensor->shape, axes);
}

static opw_status plan_outputs(opw_invocation *call, opw_prepared_call *prepared) {
  call->outputs = opw_borrow(call, call->output_count, sizeof *call->outputs);
  if (!call->outputs) return OPW_NO_MEMORY;
  for (opw_result result = {0, 0}; result.operand < call->schema->output_count; result.operand++) {
    for (int item = 0; item < opw_output_width(call, result.operand); item++, result.position++)
      OPW_TRY(plan_output(call, result, item, prepared));
  }
  prepared->outputs = call->outputs;
  return keep(call, &prepared->memory, (void *)&prepared->outputs,
              (size_t)call->output_count * sizeof *call->outputs);
}

/* Some slots point into the arguments, or the workspace. */
static opw_status keep_invocation(opw_invocation *call, opw_prepared_call *prepared) {
  const opw_schema *schema = call->schema;
  for (int i = 0; i < schema->name_count; i++) {
    const opw_name *name = &schema->names[i];
    const bool list = name->list_slot != OPW_NO_INDEX;
    if (!list && (i >= schema->attr_count || schema->attrs[i].kind != OPW_STRING)) continue;
    opw_slot *slots = &call->match.slots[list ? name->list_slot : name->slot];
    if (name->holds_runs) slots[2].pointer = NULL; /* running needs only the products */
    if (!slots[0].pointer) continue;
    OPW_TRY(keep(call, &prepared->memory, slots,
                 list ? (size_t)slots[1].integer * sizeof *slots : strlen(slots->pointer) + 1));
  }
  OPW_TRY(keep(call, &prepared->memory, (void *)&call->counts,
               (size_t)schema->output_count * sizeof *call->counts));
  opw_scope *unpacked = call->unpacked;
  call->unpacked = NULL;
  call->outputs = NULL;
  prepared->invocation_bytes = opw_invocation_bytes(schema);
  prepared->invocation = opw_keep_bytes(&prepared->memory, call, prepared->invocation_bytes);
  call->unpacked = unpacked;
  return prepared->invocation ? OPW_OK : opw_no_memory(call->error);
}

static unsigned chores_of_inputs(const opw_invocation *call) {
  const opw_schema *schema = call->schema;
  unsigned chores =
      schema->has_objects || schema->definition->callbacks.validate || schema->gives_any
          ? OPW_MIND_INPUTS
          : 0;
  for (int i = 0; i < schema->input_count; i++) {
    const opw_operand *input = &schema->inputs[i];
    const opw_value *arg = &call->match.args[i];
    const bool view = arg->kind == OPW_TENSOR && !opw_is_dense(&arg->tensor);
    if (view || input->several || input->broadcast || input->has_contract || input->mut)
      chores |= OPW_MIND_INPUTS;
    if (input->several || input->strided) chores |= OPW_MIND_SLOTS;
    if (input->mut) chores |= OPW_MIND_WRITES;
  }
  return chores;
}

static unsigned chores_of_outputs(const opw_invocation *call) {
  const opw_schema *schema = call->schema;
  unsigned chores = schema->enforces_in_place ? OPW_MIND_WRITES : 0;
  for (int i = 0; i < schema->output_count; i++) {
    const opw_operand *output = &schema->outputs[i];
    const bool chosen = output->reads & schema->chosen;
    if (output->several || chosen || !call->counts[i] || output->summed || output->entry->shape)
      chores |= OPW_MIND_OUTPUTS;
    if (output->several) chores |= OPW_MIND_SLOTS;
    if (output->any || chosen || output->has_contract) chores |= OPW_MIND_WRITES;
  }
  for (int i = 0; i < call->output_count; i++) {
    if (call->outputs[i].strides) chores |= OPW_MIND_OUTPUTS;
  }
  return chores;
}

static opw_status prepare(opw_invocation *call, opw_prepared_call *prepared) {
  if (!call->op->descriptor.kernel)
    return opw_refuse(&call->match, 0, "it was registered with no kernel");
  OPW_TRY(measure_arguments(call));
  OPW_TRY(plan_outputs(call, prepared));
  if (!opw_parallel_extent(&call->match, &call->extent))
    return opw_refuse(&call->match, 0, "the product of its parallel axes overflows 64 bits");
  call->slice_count = opw_count_slices(call);
  prepared->op = call->op;
  prepared->output_count = call->output_count;
  prepared->chores = chores_of_inputs(call) | chores_of_outputs(call);
  return keep_invocation(call, prepared);
}

opw_status opw_prepare_call(const opw_op *op, const opw_value *args, bool takes_strides,
                            opw_prepared_call *out, opw_error *error) {
  const opw_host host = {.takes_strides = takes_strides};
  opw_invocation call;
  opw_status status = opw_begin(&call, op, args, &host, NULL, error);
  if (status == OPW_OK) status = prepare(&call, out);
  opw_end(&call);
  return status;
}
