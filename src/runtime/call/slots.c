/* The operands' part of a generated kernel's arguments. */
#include "runtime/call/invocation.h"
#include "schema/compile/parallel.h"

bool opw_rule_steps(const opw_match *match, const opw_operand *input, const opw_tensor *tensor,
                    opw_slot *out_steps) {
  int64_t dense = 1;
  for (int i = input->dim_count - 1, axis = tensor->rank; i >= 0; i--) {
    int64_t step = dense; /* of an axis that has no second element to step to */
    int64_t size = 1;
    for (const int first = axis - opw_dim_width(match, &input->dims[i]); axis > first;) {
      if (tensor->shape[--axis] < 2) continue;
      if (tensor->strides && size == 1) step = tensor->strides[axis];
      if (tensor->strides && tensor->strides[axis] != step * size) return false;
      size *= tensor->shape[axis];
    }
    if (out_steps) out_steps[i].integer = step;
    dense *= size;
  }
  return true;
}

void opw_fill_stride_slots(opw_invocation *call) {
  const opw_value *value = call->inputs;
  for (int i = 0; i < call->schema->input_count; value += opw_input_width(call, i++)) {
    const opw_operand *input = &call->schema->inputs[i];
    if (!input->strided) continue;
    opw_slot *steps = &call->match.slots[input->stride_slot];
    for (int j = 0; j < input->dim_count; j++) steps[j].integer = 0;
    if (value->kind) opw_rule_steps(&call->match, input, &value->tensor, steps);
  }
}

/* A variadic operand's slot points to one address for each of its tensors. */
static const void **addresses_for(opw_invocation *call, opw_slot *slot, int count) {
  const void **addresses = opw_borrow(call, count, sizeof *addresses);
  slot->pointer = addresses;
  return addresses;
}

opw_status opw_fill_operand_slots(opw_invocation *call) {
  const opw_schema *schema = call->schema;
  opw_slot *slot = call->match.slots;
  call->params = slot;
  const opw_value *input = call->inputs;
  for (int i = 0; i < schema->input_count; i++, slot++) {
    if (!schema->inputs[i].several) {
      slot->pointer = input->kind ? input->tensor.data : NULL;
      input++;
    } else if (schema->inputs[i].any) {
      slot->pointer = input;
    } else {
      const int count = opw_input_width(call, i);
      const void **addresses = addresses_for(call, slot, count);
      if (!addresses) return OPW_NO_MEMORY;
      for (int item = 0; item < count; item++) addresses[item] = input++->tensor.data;
    }
  }
  const opw_tensor *output = call->outputs;
  for (int i = 0; i < schema->output_count; i++, slot++) {
    if (!schema->outputs[i].several) {
      slot->pointer = output++->data;
    } else {
      const int count = opw_output_width(call, i);
      const void **addresses = addresses_for(call, slot, count);
      if (!addresses) return OPW_NO_MEMORY;
      for (int item = 0; item < count; item++) addresses[item] = output++->data;
    }
  }
  if (schema->has_strided) opw_fill_stride_slots(call);
  return OPW_OK;
}
