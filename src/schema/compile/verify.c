/* A node's names against a schema. */
#include <string.h>

#include "base/table.h"
#include "schema/compile/nodes.h"

typedef struct {
  const opw_schema *schema;
  const opw_node *node;
  const opw_division *division;
} verifier;

/* A `mut` tensor and the output that it becomes may always be one. */
static bool is_mut_pair(const verifier *v, int input, int output) {
  const opw_holder from = opw_operand_at(v->schema, v->division, OPW_INPUTS, input);
  const opw_holder to = opw_operand_at(v->schema, v->division, OPW_OUTPUTS, output);
  return from.operand && from.operand == to.operand && from.item == to.item;
}

static void check_pair(opw_scope *scope, const verifier *v, int i, int j) {
  const char *input = v->node->inputs.items[i];
  const char *output = v->node->outputs.items[j];
  const bool same = strcmp(input, output) == 0;
  const opw_sharing sharing = opw_sharing_of(v->schema, i, j);
  if (same && sharing == OPW_APART && !is_mut_pair(v, i, j)) {
    opw_raise(scope, OPW_NOWHERE,
              "%s: input %d and output %d are both '%s', but may not be in place", v->schema->name,
              i, j, input);
  }
  if (same || sharing != OPW_ENFORCED) return;
  opw_raise(scope, OPW_NOWHERE, "%s: input %d, '%s', and output %d, '%s', must be in place",
            v->schema->name, i, input, j, output);
}

/* A row may be thousands long, so it looks only at the pairs that can be at fault: those with one
 * name, and those that a rule or a callback may enforce. */
static void check_pairs(opw_scope *scope, void *data) {
  const verifier *v = data;
  const opw_schema *schema = v->schema;
  const opw_names outputs = v->node->outputs;
  opw_table first = {0};
  const int **next = OPW_NEW(scope, const int *, outputs.count); /* with the same name */
  int *positions = OPW_NEW(scope, int, outputs.count);
  for (int j = outputs.count - 1; j >= 0; j--) {
    positions[j] = j;
    next[j] = opw_table_get(&first, outputs.items[j]);
    opw_table_put(scope, &first, outputs.items[j], &positions[j]);
  }
  for (int i = 0; i < v->node->inputs.count; i++) {
    if (!*v->node->inputs.items[i]) continue;
    for (const int *j = opw_table_get(&first, v->node->inputs.items[i]); j; j = next[*j])
      check_pair(scope, v, i, *j);
    for (int p = 0; p < schema->pair_count; p++) {
      const int64_t j = (int64_t)i - schema->pairs[p].input + schema->pairs[p].output;
      if (j >= 0 && j < outputs.count) check_pair(scope, v, i, (int)j);
    }
    for (int j = 0; schema->definition->callbacks.enforces_in_place && j < outputs.count; j++)
      check_pair(scope, v, i, j);
  }
}

opw_status opw_check_in_place(const opw_schema *schema, const opw_node *node,
                              const opw_division *division, opw_error *error) {
  return opw_scope_once(check_pairs, &(verifier){schema, node, division}, error);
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

opw_status opw_check_present(const opw_schema *schema, const opw_node *node,
                             const opw_division *division, opw_error *error) {
  for (int i = 0; i < node->inputs.count; i++) {
    const opw_operand *input =
        *node->inputs.items[i] ? NULL : opw_operand_at(schema, division, OPW_INPUTS, i).operand;
    if (!input || input->optional || input->any) continue;
    return opw_error_set(error, OPW_INVALID, "%s: input %s is absent, but is not optional",
                         schema->name, input->entry->name);
  }
  return OPW_OK;
}
