#include "schema/rules/gradient.h"

const char *opw_gradient_of(const opw_operand *operand) {
  return opw_starts_with(operand->entry->name, "d_") ? operand->entry->name + 2 : NULL;
}

static int find_primal(opw_entries candidates, const opw_operand *gradient) {
  const char *name = opw_gradient_of(gradient);
  return name ? opw_find_entry(candidates, name) : OPW_NO_INDEX;
}

/* A forward operand that is itself called d_y hides the gradient of y. */
opw_gradient_source opw_source_for(const opw_schema *forward, const opw_schema *grad,
                                   int argument) {
  const opw_definition *definition = forward->definition;
  const char *name = opw_argument_entry(grad, argument)->name;
  const bool attr = argument >= grad->input_count;
  int index = opw_find_entry(attr ? definition->attrs : definition->inputs, name);
  if (index != OPW_NO_INDEX)
    return (opw_gradient_source){OPW_FROM_ARGUMENT, attr ? forward->input_count + index : index};
  if (attr) return (opw_gradient_source){OPW_FROM_NOTHING};
  index = opw_find_entry(definition->outputs, name);
  if (index != OPW_NO_INDEX) return (opw_gradient_source){OPW_FROM_OUTPUT, index};
  index = find_primal(definition->outputs, &grad->inputs[argument]);
  return (opw_gradient_source){index == OPW_NO_INDEX ? OPW_FROM_NOTHING : OPW_FROM_INCOMING, index};
}

int opw_gradient_target(const opw_schema *forward, const opw_operand *output) {
  return find_primal(forward->definition->inputs, output);
}

int opw_gradient_given(const opw_schema *forward, const opw_schema *grad, int input) {
  for (int i = 0; i < grad->output_count; i++) {
    if (opw_gradient_target(forward, &grad->outputs[i]) == input) return i;
  }
  return OPW_NO_INDEX;
}

int opw_gradient_taken(const opw_schema *forward, const opw_schema *grad, int output) {
  for (int i = 0; i < grad->input_count; i++) {
    const opw_gradient_source source = opw_source_for(forward, grad, i);
    if (source.kind == OPW_FROM_INCOMING && source.index == output) return i;
  }
  return OPW_NO_INDEX;
}
