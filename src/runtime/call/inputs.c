/* Inputs as a kernel needs them: aligned, checked, and dense unless it can take a view. */
#include <string.h>

#include "runtime/call/callbacks.h"
#include "runtime/call/device.h"
#include "runtime/call/pieces.h"
#include "schema/match/refuse.h"

opw_status opw_replace_by_copy(opw_invocation *call, opw_tensor *tensor) {
  opw_tensor dense = opw_dense_view(tensor, NULL);
  dense.device = tensor->device;
  OPW_TRY(opw_make_temporary(call, &dense));
  OPW_TRY(opw_stream_copy(call->host->stream, &dense, tensor));
  *tensor = dense;
  return OPW_OK;
}

opw_status opw_stretch(opw_invocation *call, const opw_operand *input, opw_tensor *tensor) {
  const opw_slot *run = &call->match.slots[call->schema->names[input->dims[0].name].list_slot];
  const int rank = (int)run[1].integer + input->dim_count - 1;
  if (rank > OPW_MAX_RANK) {
    return opw_refuse_operand(&call->match, input, " would have more than %d axes", OPW_MAX_RANK);
  }
  if (opw_elements(tensor) < 0) return opw_refuse_size(call, input->entry->name, tensor);
  int64_t *shape = opw_borrow(call, 2 * (int64_t)rank, sizeof *shape);
  if (!shape) return OPW_NO_MEMORY;
  int64_t *strides = shape + rank;
  const int added = rank - tensor->rank;
  opw_dense_strides(tensor->rank, tensor->shape, strides + added);
  for (int i = 0; i < rank; i++) {
    shape[i] = i < run[1].integer ? ((const int64_t *)run[0].pointer)[i] : tensor->shape[i - added];
    if (i < added || tensor->shape[i - added] != shape[i]) {
      strides[i] = 0;
    } else if (tensor->strides) {
      strides[i] = tensor->strides[i - added];
    }
  }
  tensor->rank = rank;
  tensor->shape = shape;
  tensor->strides = strides;
  return OPW_OK;
}

/* `input` is NULL for a tensor that is not an operand with a rule, and so is always made dense. */
static opw_status take_view(opw_invocation *call, const opw_operand *input, opw_tensor *tensor) {
  if (input && input->strided && opw_rule_steps(&call->match, input, tensor, NULL)) return OPW_OK;
  if (!input || !opw_comes_in_pieces(call, input, tensor)) return opw_replace_by_copy(call, tensor);
  call->in_pieces = true;
  return OPW_OK;
}

static inline opw_status ready_tensor(opw_invocation *call, const char *name,
                                      const opw_operand *input, bool must_copy,
                                      opw_tensor *tensor) {
  if (OPW_UNLIKELY(!tensor->data || must_copy || !opw_is_aligned(tensor))) {
    if (!tensor->data && opw_bytes_of(tensor))
      return opw_refuse(&call->match, 0, "%s has no data", name);
    return opw_replace_by_copy(call, tensor);
  }
  tensor->owner = NULL;
  if (OPW_UNLIKELY(!opw_is_dense(tensor)))
    return opw_bytes_of(tensor) ? take_view(call, input, tensor)
                                : opw_replace_by_copy(call, tensor);
  tensor->strides = NULL;
  return OPW_OK;
}

static inline opw_status bring(opw_invocation *call, const char *name, opw_device place,
                               opw_tensor *tensor) {
  if (!OPW_UNLIKELY(tensor->device.type || place.type)) return OPW_OK;
  if (!tensor->data && opw_bytes_of(tensor))
    return opw_refuse(&call->match, 0, "%s has no data", name);
  return opw_bring_to(call, name, place, tensor);
}

static opw_status ready_any(opw_invocation *call, const char *name, bool must_copy,
                            opw_value *value) {
  if (value->kind == OPW_TENSOR) {
    OPW_TRY(bring(call, name, (opw_device){0}, &value->tensor));
    return ready_tensor(call, name, NULL, must_copy, &value->tensor);
  }
  if (value->kind != OPW_LIST) return OPW_OK;
  opw_value *items = opw_borrow(call, value->list.count, sizeof *items);
  if (!items) return OPW_NO_MEMORY;
  for (int64_t i = 0; i < value->list.count; i++) {
    items[i] = value->list.values[i];
    /* Overlaps are looked for only among the operands themselves. */
    OPW_TRY(ready_any(call, name, call->schema->mut_count || call->host->reuses_memory, &items[i]));
  }
  value->list.values = items;
  return OPW_OK;
}

static inline opw_status ready_input(opw_invocation *call, const opw_operand *input, bool must_copy,
                                     opw_value *value) {
  const char *name = input->entry->name;
  if (input->any) return ready_any(call, name, must_copy, value);
  if (value->kind == OPW_NONE) return OPW_OK;
  opw_tensor *tensor = &value->tensor;
  /* Before it is stretched, since only what is dense can move between devices. */
  OPW_TRY(bring(call, name, opw_place_of(call, value - call->inputs), tensor));
  if (input->broadcast) OPW_TRY(opw_stretch(call, input, tensor));
  OPW_TRY(ready_tensor(call, name, input, must_copy, tensor));
  if (!input->has_contract || opw_leaves_data_alone(call)) return OPW_OK;
  return opw_check_contract(call, input, tensor);
}

/* A prepared call holds neither a tensor attribute's data nor a graph. */
static opw_status ready_objects(opw_invocation *call) {
  const opw_schema *schema = call->schema;
  const size_t count = (size_t)schema->input_count + (size_t)schema->attr_count;
  opw_value *args = opw_borrow(call, (int64_t)count, sizeof *args);
  if (!args) return OPW_NO_MEMORY;
  call->match.args = memcpy(args, call->match.args, count * sizeof *args);
  for (int i = 0; i < schema->attr_count; i++) {
    opw_value *value = &args[schema->input_count + i];
    opw_slot *slot = &call->match.slots[schema->names[i].slot];
    if (value->kind == OPW_GRAPH) slot->pointer = value->graph;
    if (value->kind != OPW_TENSOR) continue;
    slot->pointer = &value->tensor;
    OPW_TRY(ready_any(call, schema->names[i].text, schema->mut_count, value));
  }
  return OPW_OK;
}

static opw_status validate(const void *callbacks, const opw_context *ctx) {
  return ((const opw_callbacks *)callbacks)->validate(ctx);
}

opw_status opw_ready_inputs(opw_invocation *call) {
  const opw_schema *schema = call->schema;
  /* First, since a `devices:` callback may read a tensor attribute. */
  if (schema->has_objects) OPW_TRY(ready_objects(call));
  if (call->host->stream) OPW_TRY(opw_place_operands(call));
  const bool *shared = NULL;
  if (schema->mut_count && !call->host->functional) OPW_TRY(opw_find_shared(call, &shared));
  /* The results of `any` come as the kernel runs, too late to be compared with its inputs. */
  const bool exposed = call->host->reuses_memory && schema->gives_any;
  for (int i = 0, position = 0; i < schema->input_count; i++) {
    const opw_operand *input = &schema->inputs[i];
    for (int item = 0, count = opw_input_width(call, i); item < count; item++, position++) {
      if (input->several) opw_select_item(&call->match, input, item);
      OPW_TRY(ready_input(call, input, exposed || (shared && shared[position]),
                          &call->inputs[position]));
    }
  }
  if (call->places) OPW_TRY(opw_ready_callbacks(call));
  const opw_callbacks *callbacks = &schema->definition->callbacks;
  if (callbacks->validate) OPW_TRY(opw_call_back(call, validate, callbacks, "validate callback"));
  return schema->mut_count && call->host->functional ? opw_copy_to_results(call) : OPW_OK;
}
