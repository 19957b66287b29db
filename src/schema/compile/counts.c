#include <limits.h>

#include "schema/compile/nodes.h"
#include "schema/compile/resolve.h"
#include "schema/match/match.h"
#include "schema/rules/parse.h"

enum { READS_INPUTS = 1 << OPW_INPUTS, READS_OUTPUTS = 1 << OPW_OUTPUTS, READS_BOTH = 3 };

static int operand_count(const opw_schema *schema, opw_side side) {
  return side == OPW_INPUTS ? schema->input_count : schema->output_count + schema->mut_count;
}

static int variadic_count(const opw_schema *schema, opw_side side) {
  return side == OPW_INPUTS ? schema->variadic_inputs
                            : schema->variadic_outputs + schema->mut_lists;
}

static bool has_any(const opw_schema *schema, opw_side side) {
  return side == OPW_INPUTS ? schema->takes_any : schema->gives_any;
}

static int single_count(const opw_schema *schema, opw_side side) {
  return operand_count(schema, side) - variadic_count(schema, side) - has_any(schema, side);
}

static const opw_operand *operand_of(const opw_schema *schema, opw_side side, int index) {
  return side == OPW_INPUTS ? &schema->inputs[index] : opw_result_operand(schema, index);
}

/* The optional inputs that follow a list. */
static int count_late_options(const opw_schema *schema) {
  int count = 0;
  bool after_a_list = false;
  for (int i = 0; i < schema->input_count; i++) {
    after_a_list |= schema->inputs[i].several;
    count += after_a_list && schema->inputs[i].optional;
  }
  return count;
}

static bool lists_may_differ(const opw_schema *schema) {
  opw_name_set lengths = 0;
  for (int i = 0; i < schema->input_count; i++) {
    if (schema->inputs[i].several) lengths |= schema->inputs[i].count.expr->reads;
  }
  return lengths & (lengths - 1);
}

/* Optional operands may be left off the end, unless a list that follows needs them counted. */
static opw_range range_of_operands(const opw_schema *schema, opw_side side) {
  const int options = side == OPW_INPUTS ? count_late_options(schema) : 0;
  if (variadic_count(schema, side))
    return (opw_range){single_count(schema, side) - options, INT_MAX};
  opw_range range = {0, has_any(schema, side) ? INT_MAX : operand_count(schema, side)};
  for (int i = 0; i < operand_count(schema, side); i++) {
    const opw_operand *operand = operand_of(schema, side, i);
    if (!operand->optional && !operand->any) range.min = i + 1;
  }
  return range;
}

/* Takes `inputs < 4` and the like into the range. */
static bool narrow(opw_counts *counts, const opw_expr *expr) {
  static const opw_operation mirrored[] = {OPW_EQ, OPW_NE, OPW_GT, OPW_GE, OPW_LT, OPW_LE};
  const bool on_left = expr->left->op == OPW_NAME;
  const opw_expr *name = on_left ? expr->left : expr->right;
  const opw_expr *limit = on_left ? expr->right : expr->left;
  if (expr->op == OPW_NE || name->op != OPW_NAME || limit->op != OPW_CONSTANT ||
      limit->constant.integer >= INT_MAX) {
    return false;
  }
  const opw_operation op = on_left ? expr->op : mirrored[expr->op - OPW_EQ];
  const int min = (int)limit->constant.integer + (op == OPW_GT);
  const int max = (int)limit->constant.integer - (op == OPW_LT);
  opw_range *range = &counts->ranges[opw_first(name->reads)];
  if (op != OPW_LT && op != OPW_LE && min > range->min) range->min = min;
  if (op != OPW_GT && op != OPW_GE && max < range->max) range->max = max;
  return true;
}

static bool calculates(const opw_expr *name, const opw_expr *value) {
  return name->op == OPW_NAME && name->reads == READS_OUTPUTS && !(value->reads & READS_OUTPUTS);
}

static void add_condition(opw_scope *scope, opw_counts *counts, opw_expr *expr, const char *text) {
  if (expr->op == OPW_AND) {
    add_condition(scope, counts, expr->left, text);
    add_condition(scope, counts, expr->right, text);
    return;
  }
  if (opw_compares(expr->op) && narrow(counts, expr)) return;
  const bool wanted = expr->op == OPW_EQ && !counts->calculator.expr;
  if (wanted && calculates(expr->left, expr->right)) {
    counts->calculator = (opw_formula){expr->right, text};
  } else if (wanted && calculates(expr->right, expr->left)) {
    counts->calculator = (opw_formula){expr->left, text};
  } else {
    *OPW_PUSH(scope, counts->conditions, counts->condition_count) = (opw_formula){expr, text};
  }
}

/* In `ys: T[D] for i < N`, where N counts the variadic inputs, the inputs decide the outputs. */
static void derive_calculator(opw_scope *scope, opw_schema *schema, opw_entry *out_rule) {
  const opw_range inputs = range_of_operands(schema, OPW_INPUTS);
  const int lists = variadic_count(schema, OPW_OUTPUTS);
  if (!schema->variadic_inputs || !lists || schema->gives_any || schema->needs_counts) return;
  for (int i = 0; i < schema->output_count; i++) {
    const opw_expr *count = schema->outputs[i].count.expr;
    if (count && (count->op != OPW_NAME || count->reads != schema->input_counts)) return;
  }
  out_rule->rule =
      opw_format(scope, "outputs == %d + %d * ((inputs - %d) / %d)",
                 single_count(schema, OPW_OUTPUTS), lists, inputs.min, schema->variadic_inputs);
}

void opw_compile_counts(opw_scope *scope, opw_schema *schema) {
  static const opw_entry sides[] = {{"inputs", "int"}, {"outputs", "int"}};
  static const opw_definition names = {.name = "counts", .attrs = {sides, OPW_COUNT(sides)}};
  const opw_entries rules = schema->definition->counts;
  opw_counts *counts = &schema->counts;
  schema->needs_counts = lists_may_differ(schema) || count_late_options(schema);
  counts->ranges[OPW_INPUTS] = range_of_operands(schema, OPW_INPUTS);
  counts->ranges[OPW_OUTPUTS] = range_of_operands(schema, OPW_OUTPUTS);
  schema->limits_inputs = rules.count || schema->definition->callbacks.allows_inputs;
  opw_entry derived = {0};
  derive_calculator(scope, schema, &derived);
  for (int i = 0; i < rules.count + (derived.rule != NULL); i++) {
    const opw_entry *entry = i < rules.count ? &rules.items[i] : &derived;
    if (!counts->names) counts->names = opw_schema_compile(scope, &names);
    opw_formula rule = opw_parse_rule(scope, entry, "a count is limited as in 1 <= inputs <= 4");
    opw_resolve(scope, counts->names, &rule, OPW_FLAG);
    add_condition(scope, counts, rule.expr, rule.text);
    if (counts->ranges[0].min > counts->ranges[0].max ||
        counts->ranges[1].min > counts->ranges[1].max) {
      opw_raise(scope, entry->rule_at, "no node could have both these operands and '%s'",
                rule.text);
    }
  }
}

/* -1 if it cannot be worked out. */
static int64_t evaluate(const opw_counts *counts, const opw_expr *expr, int inputs, int outputs) {
  opw_match match;
  opw_error unused;
  opw_slot value;
  const opw_value args[] = {opw_int(inputs), opw_int(outputs)};
  opw_workspace_open(&match.workspace); /* two attributes take nothing from it */
  const bool done =
      !opw_match_args(&match, counts->names, args, NULL, &unused) && opw_eval(&match, expr, &value);
  return done ? value.integer : -1;
}

/* The text of the first broken condition among those that read just these sides, or NULL. */
static const char *broken(const opw_counts *counts, opw_name_set sides, int inputs, int outputs) {
  for (int i = 0; i < counts->condition_count; i++) {
    const opw_expr *expr = counts->conditions[i].expr;
    if ((expr->reads ? expr->reads : READS_BOTH) != sides) continue;
    if (evaluate(counts, expr, inputs, outputs) != 1) return counts->conditions[i].text;
  }
  return NULL;
}

opw_status opw_check_count(const opw_schema *schema, opw_side side, int count, opw_error *error) {
  const opw_callbacks *callbacks = &schema->definition->callbacks;
  opw_count_test *allows =
      side == OPW_INPUTS ? callbacks->allows_inputs : callbacks->allows_outputs;
  const opw_range range = schema->counts.ranges[side];
  const int variadic = variadic_count(schema, side);
  const char *condition = NULL;
  const bool in_range = count >= range.min && count <= range.max;
  const bool uneven = side == OPW_INPUTS && variadic && !schema->needs_counts &&
                      (count - single_count(schema, side)) % variadic;
  if (in_range && !uneven) {
    condition = broken(&schema->counts, opw_only((int)side), count, count);
    if (!condition && (!allows || allows(count))) return OPW_OK;
  }
  opw_error_set(error, OPW_INVALID, "%s: got %d %s%s, ", schema->name, count,
                side == OPW_INPUTS ? "input" : "output", count == 1 ? "" : "s");
  if (in_range && uneven) {
    opw_error_add(error, "which do not divide equally among its %d variadic ones", variadic);
  } else if (in_range) {
    opw_error_add(error, "%s%s", condition ? "but requires " : "which its callback does not allow",
                  condition ? condition : "");
  } else if (range.max == INT_MAX || range.max == range.min) {
    opw_error_add(error, "but needs %s%d", range.max == INT_MAX ? "at least " : "", range.min);
  } else {
    opw_error_add(error, "but needs %d to %d", range.min, range.max);
  }
  return OPW_INVALID;
}

static int calculate(const opw_schema *schema, int inputs) {
  opw_count_function *callback = schema->definition->callbacks.output_count;
  if (callback) return callback(inputs);
  const opw_expr *rule = schema->counts.calculator.expr;
  const int64_t count = rule ? evaluate(&schema->counts, rule, inputs, 0) : -1;
  return count < 0 || count > INT_MAX ? -1 : (int)count;
}

int opw_count_outputs(const opw_schema *schema, int inputs) {
  const opw_range range = schema->counts.ranges[OPW_OUTPUTS];
  return range.min == range.max ? range.min : calculate(schema, inputs);
}

opw_status opw_check_counts(const opw_schema *schema, const opw_node *node,
                            const opw_division *division, opw_error *error) {
  const int inputs = node->inputs.count;
  const int outputs = node->outputs.count;
  OPW_TRY(opw_check_count(schema, OPW_INPUTS, inputs, error));
  OPW_TRY(opw_check_count(schema, OPW_OUTPUTS, outputs, error));
  opw_pair_test *allows = schema->definition->callbacks.allows_counts;
  const char *condition = broken(&schema->counts, READS_BOTH, inputs, outputs);
  if (condition || (allows && !allows(inputs, outputs))) {
    return opw_error_set(error, OPW_INVALID, "%s: got %d inputs and %d outputs, %s%s", schema->name,
                         inputs, outputs,
                         condition ? "but requires " : "which its callback does not allow together",
                         condition ? condition : "");
  }
  int wanted = calculate(schema, inputs);
  if (wanted < 0 || wanted == outputs) wanted = division->output_count;
  if (wanted < 0 || wanted == outputs) return OPW_OK;
  return opw_error_set(error, OPW_INVALID, "%s: got %d outputs, but %d inputs make %d",
                       schema->name, outputs, inputs, wanted);
}
