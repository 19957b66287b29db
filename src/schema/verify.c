/* A node's names against a schema. */
#include <string.h>

#include "schema/nodes.h"

/* A `mut` input and the output that it becomes may always be one. */
static bool is_mut_pair(const opw_schema *schema, const opw_node *node, int input, int output) {
  const opw_operand *operand = opw_operand_at(schema, OPW_INPUTS, input, node->inputs.count);
  return operand && operand == opw_operand_at(schema, OPW_OUTPUTS, output, node->outputs.count);
}

opw_status opw_check_in_place(const opw_schema *schema, const opw_node *node, opw_error *error) {
  for (int i = 0; i < node->inputs.count; i++) {
    for (int j = 0; j < node->outputs.count; j++) {
      const char *input = node->inputs.items[i];
      const char *output = node->outputs.items[j];
      const bool same = *input && strcmp(input, output) == 0;
      const opw_sharing sharing = opw_sharing_of(schema, i, j);
      if (same && sharing == OPW_APART && !is_mut_pair(schema, node, i, j)) {
        return opw_error_set(error, OPW_INVALID,
                             "%s: input %d and output %d are both '%s', but may not be in place",
                             schema->name, i, j, input);
      }
      if (same || sharing != OPW_ENFORCED || !*input) continue;
      return opw_error_set(error, OPW_INVALID,
                           "%s: input %d, '%s', and output %d, '%s', must be in place",
                           schema->name, i, input, j, output);
    }
  }
  return OPW_OK;
}

opw_status opw_check_required(const opw_schema *schema, const opw_node *node, opw_error *error) {
  for (const opw_attr *attr = schema->attrs; attr < schema->attrs + schema->attr_count; attr++) {
    bool found = !opw_is_required(attr);
    for (int i = 0; i < node->attrs.count && !found; i++) {
      found = strcmp(node->attrs.items[i].name, attr->entry->name) == 0;
    }
    if (found) continue;
    return opw_error_set(error, OPW_INVALID, "%s: attribute %s is missing, and has no default",
                         schema->name, attr->entry->name);
  }
  return OPW_OK;
}

opw_status opw_check_present(const opw_schema *schema, const opw_node *node, opw_error *error) {
  for (int i = 0; i < node->inputs.count; i++) {
    const opw_operand *input =
        *node->inputs.items[i] ? NULL : opw_operand_at(schema, OPW_INPUTS, i, node->inputs.count);
    if (!input || input->optional || input->any) continue;
    return opw_error_set(error, OPW_INVALID, "%s: input %s is absent, but is not optional",
                         schema->name, input->entry->name);
  }
  return OPW_OK;
}
