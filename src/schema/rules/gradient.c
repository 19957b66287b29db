#include "schema/rules/gradient.h"

#include <string.h>

const char *opw_link_key(opw_link link) { return link == OPW_GRAD ? "grad" : "tangent"; }

const opw_entry *opw_link_entry(opw_link link, const opw_schema *forward) {
  return link == OPW_GRAD ? &forward->definition->grad : &forward->definition->tangent;
}

static bool any_starts_with(opw_entries entries, const char *prefix) {
  for (int i = 0; i < entries.count; i++) {
    if (opw_starts_with(entries.items[i].name, prefix)) return true;
  }
  return false;
}

const char *opw_tangent_prefix(const opw_schema *forward) {
  static const char *const prefixes[] = {"t_",  "t2_", "t3_", "t4_", "t5_",
                                         "t6_", "t7_", "t8_", "t9_"};
  int i = 0;
  while (i + 1 < OPW_COUNT(prefixes) &&
         (any_starts_with(forward->definition->inputs, prefixes[i]) ||
          any_starts_with(forward->definition->outputs, prefixes[i])))
    i++;
  return prefixes[i];
}

const char *opw_link_prefix(opw_link link, const opw_schema *forward) {
  return link == OPW_GRAD ? "d_" : opw_tangent_prefix(forward);
}

const char *opw_gradient_of(const opw_operand *operand) {
  return opw_starts_with(operand->entry->name, "d_") ? operand->entry->name + 2 : NULL;
}

static opw_link_side side_of(const opw_schema *schema, bool inputs) {
  return inputs ? (opw_link_side){schema->inputs, schema->definition->inputs}
                : (opw_link_side){schema->outputs, schema->definition->outputs};
}

opw_link_side opw_taken_side(opw_link link, const opw_schema *forward) {
  return side_of(forward, link == OPW_TANGENT);
}

opw_link_side opw_given_side(opw_link link, const opw_schema *forward) {
  return side_of(forward, link == OPW_GRAD);
}

static int find_primal(opw_link_side side, const char *prefix, const char *name) {
  return opw_starts_with(name, prefix) ? opw_find_entry(side.entries, name + strlen(prefix))
                                       : OPW_NO_INDEX;
}

/* A forward operand that is itself called d_y hides the gradient of y. */
opw_gradient_source opw_source_for(opw_link link, const opw_schema *forward,
                                   const opw_schema *linked, int argument) {
  const opw_definition *definition = forward->definition;
  const char *name = opw_argument_entry(linked, argument)->name;
  const bool attr = argument >= linked->input_count;
  int index = opw_find_entry(attr ? definition->attrs : definition->inputs, name);
  if (index != OPW_NO_INDEX)
    return (opw_gradient_source){OPW_FROM_ARGUMENT, attr ? forward->input_count + index : index};
  if (attr) return (opw_gradient_source){OPW_FROM_NOTHING};
  index = opw_find_entry(definition->outputs, name);
  if (index != OPW_NO_INDEX) return (opw_gradient_source){OPW_FROM_OUTPUT, index};
  index = find_primal(opw_taken_side(link, forward), opw_link_prefix(link, forward), name);
  return (opw_gradient_source){index == OPW_NO_INDEX ? OPW_FROM_NOTHING : OPW_FROM_INCOMING, index};
}

int opw_derivative_target(opw_link link, const opw_schema *forward, const opw_operand *output) {
  return find_primal(opw_given_side(link, forward), opw_link_prefix(link, forward),
                     output->entry->name);
}

int opw_derivative_given(opw_link link, const opw_schema *forward, const opw_schema *linked,
                         int operand) {
  for (int i = 0; i < linked->output_count; i++) {
    if (opw_derivative_target(link, forward, &linked->outputs[i]) == operand) return i;
  }
  return OPW_NO_INDEX;
}

int opw_derivative_taken(opw_link link, const opw_schema *forward, const opw_schema *linked,
                         int operand) {
  for (int i = 0; i < linked->input_count; i++) {
    const opw_gradient_source source = opw_source_for(link, forward, linked, i);
    if (source.kind == OPW_FROM_INCOMING && source.index == operand) return i;
  }
  return OPW_NO_INDEX;
}
