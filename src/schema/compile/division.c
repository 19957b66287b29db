#include "schema/compile/division.h"

#include <inttypes.h>

#include "schema/compile/nodes.h"
#include "schema/plugins/omitted.h"

enum { OPEN = -1 }; /* a list's share, until it is known */

static int operand_count(const opw_schema *schema, opw_side side) {
  return side == OPW_INPUTS ? schema->input_count : schema->output_count + schema->mut_count;
}

static const opw_operand *operand_of(const opw_schema *schema, opw_side side, int index) {
  return side == OPW_INPUTS ? &schema->inputs[index] : opw_result_operand(schema, index);
}

/* Ends a refusal. */
static opw_status describe_counts(const opw_schema *schema, opw_error *error) {
  opw_error_add(error, "the ints attribute " OPW_COUNTS_ATTRIBUTE
                       ", with how many of the node's inputs each of these takes:");
  for (int i = 0; i < schema->input_count; i++)
    opw_error_add(error, "%s %s", i ? "," : "", schema->inputs[i].entry->name);
  return OPW_INVALID;
}

/* Hosts declare the inputs before the first list by position, so those always take one. */
static opw_status take_counts(const opw_schema *schema, const opw_value *counts, int total,
                              int *shares, opw_error *error) {
  if (counts->kind != OPW_INTS || counts->list.count != schema->input_count) {
    opw_error_set(error, OPW_INVALID, "%s: it needs %d numbers in ", schema->name,
                  schema->input_count);
    return describe_counts(schema, error);
  }
  int64_t sum = 0;
  bool after_a_list = false;
  for (int i = 0; i < schema->input_count; i++) {
    const opw_operand *input = &schema->inputs[i];
    const int64_t count = counts->list.ints[i];
    after_a_list |= input->several;
    if (count < !(input->several || (after_a_list && input->optional)) ||
        count > (input->several ? OPW_MAX_ITEMS : 1)) {
      return opw_error_set(error, OPW_INVALID,
                           "%s: " OPW_COUNTS_ATTRIBUTE " gives %" PRId64
                           " inputs to %s, which is %s",
                           schema->name, count, input->entry->name, input->entry->rule);
    }
    sum += shares[i] = (int)count;
  }
  if (sum == total) return OPW_OK;
  return opw_error_set(error, OPW_INVALID,
                       "%s: " OPW_COUNTS_ATTRIBUTE " adds up to %" PRId64
                       ", but the node has %d inputs",
                       schema->name, sum, total);
}

/* In `for i < K`, K may be an attribute. */
static int length_from_attr(const opw_schema *schema, const opw_node *node,
                            const opw_operand *list) {
  const int name = opw_first(list->count.expr->reads);
  if (!schema->needs_counts || name >= schema->attr_count) return OPEN;
  const opw_value *value = opw_find_attr(node->attrs, schema->names[name].text);
  if (!value || !value->kind) value = &schema->attrs[name].fallback;
  const bool usable = value->kind == OPW_INT && (uint64_t)value->integer <= OPW_MAX_ITEMS;
  return usable ? (int)value->integer : OPEN;
}

/* Optional inputs may be left off the end of a row. Gives in how many ways that leaves `spare` a
 * multiple of `step`, and in `out_left_off` how many are left off in the last of them. */
static int count_readings(const opw_schema *schema, int spare, int step, int *out_left_off) {
  int readings = 0;
  for (int off = 0;; off++) {
    if (step ? spare + off >= 0 && (spare + off) % step == 0 : spare + off == 0) {
      *out_left_off = off;
      readings++;
    }
    /* One of the inputs is a list, so this ends. */
    if (!schema->inputs[schema->input_count - 1 - off].optional) return readings;
  }
}

static opw_status work_out_counts(const opw_schema *schema, const opw_node *node, int *shares,
                                  opw_error *error) {
  int spare = node->inputs.count;
  int lists = 0;
  opw_name_set lengths = 0;
  for (int i = 0; i < schema->input_count; i++) {
    const opw_operand *input = &schema->inputs[i];
    shares[i] = input->several ? length_from_attr(schema, node, input) : 1;
    spare -= shares[i] == OPEN ? 0 : shares[i];
    lists += shares[i] == OPEN;
    if (shares[i] == OPEN) lengths |= input->count.expr->reads;
  }
  const bool unequal = lengths & (lengths - 1);
  int left_off = 0;
  int readings = count_readings(schema, spare, unequal ? 1 : lists, &left_off);
  if (unequal && readings && spare + left_off) readings++;
  if (readings != 1) {
    opw_error_set(error, OPW_INVALID, "%s: the node's %d inputs do not %s; give it ", schema->name,
                  node->inputs.count,
                  readings ? "show where each list ends" : "fit the lengths of its lists");
    return describe_counts(schema, error);
  }
  for (int i = 0; i < schema->input_count; i++) {
    if (shares[i] == OPEN) shares[i] = lists ? (spare + left_off) / lists : 0;
    if (i >= schema->input_count - left_off) shares[i] = 0;
  }
  return OPW_OK;
}

static opw_status divide_inputs(const opw_schema *schema, const opw_node *node, int *shares,
                                opw_error *error) {
  const int total = node->inputs.count;
  if (schema->variadic_inputs || total > schema->counts.ranges[OPW_INPUTS].max)
    OPW_TRY(opw_check_count(schema, OPW_INPUTS, total, error));
  const opw_value *counts = opw_find_attr(node->attrs, OPW_COUNTS_ATTRIBUTE);
  if (counts && counts->kind) return take_counts(schema, counts, total, shares, error);
  if (schema->variadic_inputs) return work_out_counts(schema, node, shares, error);
  for (int i = 0; i < schema->input_count && i < total; i++)
    shares[i] = schema->inputs[i].any ? total - i : 1;
  return OPW_OK;
}

/* That of the input which a `mut` list is, or whose length an output has by name. */
static int share_of_result(const opw_schema *schema, const opw_operand *result, const int *inputs) {
  if (!result->several) return 1;
  if (result->mut) return inputs[result - schema->inputs];
  const opw_expr *count = result->count.expr;
  for (int i = 0; count && count->op == OPW_NAME && i < schema->input_count; i++) {
    const opw_operand *input = &schema->inputs[i];
    if (input->several && !input->any && input->count.expr->reads == count->reads) return inputs[i];
  }
  return OPEN;
}

static void divide_outputs(const opw_schema *schema, int total, opw_division *division) {
  int decided = 0;
  int *shares = division->shares[OPW_OUTPUTS];
  int lists = 0;
  for (int i = 0; i < operand_count(schema, OPW_OUTPUTS); i++) {
    shares[i] =
        share_of_result(schema, opw_result_operand(schema, i), division->shares[OPW_INPUTS]);
    decided += shares[i] == OPEN ? 0 : shares[i];
    lists += shares[i] == OPEN;
  }
  division->output_count = !lists && schema->variadic_outputs + schema->mut_lists ? decided : -1;
  for (int i = 0; lists && i < operand_count(schema, OPW_OUTPUTS); i++) {
    if (shares[i] == OPEN) shares[i] = total < decided ? 0 : (total - decided) / lists;
  }
}

opw_status opw_divide_node(const opw_schema *schema, const opw_node *node, opw_division *out,
                           opw_error *error) {
  *out = (opw_division){0};
  const opw_status status = divide_inputs(schema, node, out->shares[OPW_INPUTS], error);
  if (status) *out = (opw_division){0};
  if (!status) divide_outputs(schema, node->outputs.count, out);
  return status;
}

opw_holder opw_operand_at(const opw_schema *schema, const opw_division *division, opw_side side,
                          int position) {
  for (int i = 0; i < operand_count(schema, side); position -= division->shares[side][i++]) {
    if (position < division->shares[side][i])
      return (opw_holder){operand_of(schema, side, i), position};
  }
  return (opw_holder){0};
}

const int *opw_keep_shares(opw_scope *scope, const opw_schema *schema,
                           const opw_division *division) {
  int *shares = OPW_NEW(scope, int, schema->input_count);
  for (int i = 0; i < schema->input_count; i++) shares[i] = division->shares[OPW_INPUTS][i];
  return shares;
}
