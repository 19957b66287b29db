/* Operands that share memory: `mut` inputs, and outputs that a host puts where an input is. */
#include <stdio.h>
#include <stdlib.h>

#include "runtime/call/invocation.h"
#include "runtime/call/layout.h"
#include "schema/compile/nodes.h"
#include "schema/match/refuse.h"

typedef struct {
  opw_span bytes;
  int input, item, position;
  bool mut;
  int next_mut; /* in the order of their addresses */
} occupant;

typedef struct {
  char text[OPW_MAX_NAME_LENGTH + 16];
} label;

static label label_of(const opw_invocation *call, const occupant *tensor) {
  const opw_operand *input = &call->schema->inputs[tensor->input];
  label name;
  snprintf(name.text, sizeof name.text, input->several ? "%s[%d]" : "%s", input->entry->name,
           tensor->item);
  return name;
}

static int by_address(const void *a, const void *b) {
  const intptr_t first = ((const occupant *)a)->bytes.start;
  const intptr_t second = ((const occupant *)b)->bytes.start;
  return (first > second) - (first < second);
}

static opw_status list_occupants(opw_invocation *call, occupant *out, int *out_count) {
  for (int i = 0, position = 0; i < call->schema->input_count; i++) {
    for (int item = 0; item < opw_input_width(call, i); item++, position++) {
      const opw_value *value = &call->inputs[position];
      if (value->kind != OPW_TENSOR || !opw_bytes_of(&value->tensor)) continue;
      occupant *added = &out[(*out_count)++];
      *added =
          (occupant){opw_span_of(&value->tensor), i, item, position, call->schema->inputs[i].mut};
      if (!added->mut || !opw_may_repeat(&value->tensor)) continue;
      return opw_refuse(
          &call->match, 0,
          "%s is written in place, but some of its elements share memory; pass a dense copy",
          label_of(call, added).text);
    }
  }
  return OPW_OK;
}

static opw_status compare(const opw_invocation *call, const occupant *a, const occupant *b,
                          bool *shared) {
  if (!opw_may_overlap(&call->inputs[a->position].tensor, &call->inputs[b->position].tensor))
    return OPW_OK;
  shared[a->mut ? b->position : a->position] = true;
  if (!a->mut || !b->mut) return OPW_OK;
  return opw_refuse(
      &call->match, 0,
      "%s and %s are both written in place, but they overlap in memory; pass a copy for one",
      label_of(call, a->position < b->position ? a : b).text,
      label_of(call, a->position < b->position ? b : a).text);
}

opw_status opw_find_shared(opw_invocation *call, const bool **out_shared) {
  bool *shared = opw_borrow(call, call->input_count, sizeof *shared);
  occupant *tensors = opw_borrow(call, call->input_count, sizeof *tensors);
  if (!shared || !tensors) return OPW_NO_MEMORY;
  for (int i = 0; i < call->input_count; i++) shared[i] = false;
  *out_shared = shared;
  int count = 0;
  OPW_TRY(list_occupants(call, tensors, &count));
  /* In order, a tensor need be compared only with those that start inside it. */
  qsort(tensors, (size_t)count, sizeof *tensors, by_address);
  for (int i = count - 1, next = count; i >= 0; i--) {
    tensors[i].next_mut = next;
    if (tensors[i].mut) next = i;
  }
  for (int i = 0; i < count; i++) {
    const occupant *a = &tensors[i];
    for (int j = a->mut ? i + 1 : a->next_mut;
         j < count && tensors[j].bytes.start - a->bytes.start < a->bytes.length;
         j = a->mut ? j + 1 : tensors[j].next_mut) {
      OPW_TRY(compare(call, a, &tensors[j], shared));
    }
  }
  return OPW_OK;
}

static opw_status copy_to_result(opw_invocation *call, opw_result result, opw_value *value) {
  if (value->kind == OPW_NONE) return opw_skip_result(call, result);
  const opw_tensor given = value->tensor;
  value->tensor.strides = NULL;
  OPW_TRY(opw_make_result(call, result, &value->tensor));
  /* XLA may hand back the input's own memory, once nothing else needs it. */
  if (value->tensor.data == given.data) return OPW_OK;
  return opw_stream_copy(call->host->stream, &value->tensor, &given);
}

opw_status opw_copy_to_results(opw_invocation *call) {
  opw_result result = {call->schema->output_count, call->output_count};
  opw_value *values = call->inputs;
  for (int i = 0; i < call->schema->input_count; values += opw_input_width(call, i++)) {
    if (!call->schema->inputs[i].mut) continue;
    for (int item = 0; item < opw_input_width(call, i); item++, result.position++)
      OPW_TRY(copy_to_result(call, result, &values[item]));
    result.operand++;
  }
  return OPW_OK;
}

opw_status opw_write_back(const opw_invocation *call) {
  const opw_value *written = call->inputs;
  for (int i = 0; i < call->schema->input_count; written += opw_input_width(call, i++)) {
    const opw_value *arg = &call->match.args[i];
    for (int64_t item = 0; call->schema->inputs[i].mut && item < opw_item_count(arg); item++) {
      const opw_tensor *given = &opw_item(arg, item)->tensor;
      if (written[item].tensor.data != given->data)
        OPW_TRY(opw_stream_copy(call->host->stream, given, &written[item].tensor));
    }
  }
  return OPW_OK;
}

static bool overlaps_output(const opw_tensor *input, const opw_tensor *dense) {
  if (input->strides) return opw_may_overlap(input, dense);
  const uintptr_t a = (uintptr_t)input->data;
  const uintptr_t b = (uintptr_t)dense->data;
  return a <= b ? b - a < (uintptr_t)opw_bytes_of(input) : a - b < (uintptr_t)opw_bytes_of(dense);
}

static opw_status settle_pair(opw_invocation *call, const opw_operand *operand, int input,
                              int output) {
  opw_tensor *from = &call->inputs[input].tensor;
  const opw_tensor *to = &call->outputs[output];
  const bool overlap = overlaps_output(from, to);
  if (!overlap && !call->schema->enforces_in_place) return OPW_OK;
  const opw_sharing sharing = opw_sharing_of(call->schema, input, output);
  const bool alike = from->dtype == to->dtype && opw_same_shape(from, to);
  if (sharing == OPW_ENFORCED && !alike) {
    return opw_refuse(&call->match, 0,
                      "output %d is input %d in place, so it must have its type and shape", output,
                      input);
  }
  if (sharing != OPW_APART && alike && from->data == to->data && !from->strides) return OPW_OK;
  if (overlap && operand->mut) {
    return opw_refuse(&call->match, 0,
                      "%s is written in place, but output %d overlaps it in memory",
                      operand->entry->name, output);
  }
  return overlap ? opw_replace_by_copy(call, from) : OPW_OK;
}

/* Only once no input can be overwritten by it. */
static opw_status move_into_outputs(opw_invocation *call) {
  for (int i = 0; i < call->input_count; i++) {
    opw_tensor *from = &call->inputs[i].tensor;
    for (int j = 0; call->inputs[i].kind == OPW_TENSOR && j < call->output_count; j++) {
      const opw_tensor *to = &call->outputs[j];
      if (!to->data || to->data == from->data || opw_sharing_of(call->schema, i, j) != OPW_ENFORCED)
        continue;
      OPW_TRY(opw_stream_copy(call->host->stream, to, from));
      *from = *to;
    }
  }
  return OPW_OK;
}

opw_status opw_settle_sharing(opw_invocation *call) {
  int input = 0;
  for (int i = 0; i < call->schema->input_count; i++) {
    for (const int end = input + opw_input_width(call, i); input < end; input++) {
      for (int j = 0; call->inputs[input].kind == OPW_TENSOR && j < call->output_count; j++) {
        if (call->outputs[j].data) OPW_TRY(settle_pair(call, &call->schema->inputs[i], input, j));
      }
    }
  }
  return call->schema->enforces_in_place ? move_into_outputs(call) : OPW_OK;
}
