/* Look-ups in definitions and schemas. */
#include "schema/rules/schema.h"

#include <string.h>

void opw_check_identifier(opw_scope *scope, const char *what, const char *name, opw_place at) {
  if (strlen(name) > OPW_MAX_NAME_LENGTH) {
    opw_raise(scope, at, "the name of %s has at most %d characters", what, OPW_MAX_NAME_LENGTH);
  }
  if (!opw_is_identifier(name)) {
    opw_raise(scope, at, "'%s' cannot name %s; use ASCII letters, digits and _, a letter first",
              name, what);
  }
}

const char *opw_short_name(const char *name) {
  const char *colons = strstr(name, "::");
  return colons ? colons + 2 : name;
}

int opw_find_name(const opw_schema *schema, const char *text) {
  for (int i = 0; i < schema->name_count; i++) {
    if (strcmp(schema->names[i].text, text) == 0) return i;
  }
  return OPW_NO_INDEX;
}

int opw_find_entry(opw_entries entries, const char *name) {
  for (int i = 0; i < entries.count; i++) {
    if (strcmp(entries.items[i].name, name) == 0) return i;
  }
  return OPW_NO_INDEX;
}

opw_words opw_entry_names(opw_scope *scope, opw_entries entries) {
  opw_words names = {0};
  for (int i = 0; i < entries.count; i++) opw_words_add(scope, &names, entries.items[i].name);
  return names;
}

const opw_operand *opw_result_operand(const opw_schema *schema, int result) {
  if (result < schema->output_count) return &schema->outputs[result];
  const opw_operand *input = schema->inputs;
  for (int skip = result - schema->output_count; !input->mut || skip-- > 0;) input++;
  return input;
}

const opw_entry *opw_argument_entry(const opw_schema *schema, int argument) {
  if (argument < schema->input_count) return schema->inputs[argument].entry;
  return schema->attrs[argument - schema->input_count].entry;
}

unsigned opw_possible_types(const opw_schema *schema, const opw_operand *operand) {
  if (operand->type_variable == OPW_NO_INDEX) return 1U << operand->dtype;
  const opw_type_variable *variable = &schema->types[operand->type_variable];
  unsigned types = 0;
  for (int i = 0; i < variable->count; i++)
    types |= 1U << opw_type_given(operand, variable->choices[i]);
  return types;
}

int opw_types_computing_in(const opw_type_variable *variable, opw_dtype acc, opw_dtype *out_first) {
  int count = 0;
  for (int i = 0; i < variable->count; i++) {
    if (opw_dtypes[variable->choices[i]].acc == acc && !count++) *out_first = variable->choices[i];
  }
  return count;
}

const char *opw_operand_type_name(opw_scope *scope, const opw_schema *schema,
                                  const opw_operand *operand) {
  if (operand->type_variable == OPW_NO_INDEX) return opw_dtypes[operand->dtype].name;
  return opw_format(scope, "%s%s", schema->types[operand->type_variable].entry->name,
                    operand->acc ? "_acc" : "");
}
