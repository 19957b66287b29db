/* What a valid definition may still lack for the call path. */
#include "schema/rules/foreign.h"

/* `any` takes the rest of a call's arguments, or gives the rest of a node's outputs. */
static void check_any(opw_scope *scope, const opw_operand *operands, int count, bool inputs) {
  bool after_a_list = false;
  for (int i = 0; i < count; i++) {
    if (operands[i].any && (after_a_list || i + 1 < count)) {
      opw_raise(scope, operands[i].entry->rule_at, "'any' must be the last %s",
                inputs ? "input" : "output, with nothing variadic before it");
    }
    after_a_list |= operands[i].several && !inputs;
  }
}

static bool call_can_tell(const opw_schema *schema, int variable, bool by_acc) {
  for (int i = 0; i < schema->input_count; i++) {
    if (schema->inputs[i].type_variable == variable && (by_acc || !schema->inputs[i].acc))
      return true;
  }
  for (int i = 0; i < schema->attr_count; i++) {
    if (schema->attrs[i].type_variable == variable) return true;
  }
  return schema->types[variable].count == 1;
}

/* A T_acc input can stand for T only if no two of T's types compute alike. */
static void check_acc_input(opw_scope *scope, const opw_schema *schema, const opw_operand *input) {
  if (!input->acc || call_can_tell(schema, input->type_variable, false)) return;
  const opw_type_variable *type = &schema->types[input->type_variable];
  for (int i = 0; i < type->count; i++) {
    const opw_dtype_info *choice = &opw_dtypes[type->choices[i]];
    opw_dtype first = type->choices[i];
    opw_types_computing_in(type, choice->acc, &first);
    if (first == type->choices[i]) continue;
    const char *name = type->entry->name;
    opw_raise(scope, input->entry->rule_at,
              "'%s' cannot tell a call what %s is, since %s and %s both compute in %s; add an "
              "input of type %s, or an attribute of type dtype(%s)",
              input->entry->name, name, opw_dtype_name(first), choice->name,
              opw_dtype_name(choice->acc), name, name);
  }
}

void opw_check_runnable(opw_scope *scope, const opw_schema *schema) {
  opw_refuse_foreign(scope, schema);
  check_any(scope, schema->inputs, schema->input_count, true);
  check_any(scope, schema->outputs, schema->output_count, false);
  for (int i = 0; i < schema->input_count; i++) check_acc_input(scope, schema, &schema->inputs[i]);
  for (int i = 0; i < schema->output_count; i++) {
    const opw_operand *output = &schema->outputs[i];
    const opw_place at = output->entry->rule_at;
    if (output->any && schema->mut_count) {
      opw_raise(scope, at, "an operator that gives 'any' has no 'mut' input");
    }
    if (output->summed && schema->variadic_outputs) {
      opw_raise(scope, at, "an operator with a variadic output has no 'sum' output");
    }
    const int type = output->type_variable;
    if (type == OPW_NO_INDEX || call_can_tell(schema, type, true)) continue;
    const char *name = schema->types[type].entry->name;
    opw_raise(scope, at,
              "no input has type %s, so a call cannot tell what '%s' is to be; name one type here, "
              "or add an attribute of type dtype(%s)",
              name, output->entry->name, name);
  }
}
