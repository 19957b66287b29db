#include "schema/compile/sizes.h"

#include <string.h>

#include "schema/compile/plan.h"
#include "schema/compile/resolve.h"
#include "schema/rules/gradient.h"
#include "schema/rules/parse.h"

static const char *describe(opw_name_kind kind) {
  static const char *const kinds[] = {
      [OPW_NAME_ATTR] = "an attribute",
      [OPW_NAME_AXIS] = "an axis",
      [OPW_NAME_LET] = "a let",
      [OPW_NAME_RUN] = "a run of axes",
      [OPW_NAME_CHOSEN] = "a size that the kernel chooses",
      [OPW_NAME_ITEMS] = "an axis of each tensor of a variadic input",
      [OPW_NAME_INDEX] = "an index",
  };
  return kinds[kind];
}

opw_name *opw_declare(opw_scope *scope, opw_schema *schema, const char *text, opw_name_kind kind,
                      opw_place at, int slot_count) {
  const int earlier = opw_find_name(schema, text);
  if (earlier != OPW_NO_INDEX) {
    opw_raise(scope, at, "'%s' is already %s, so it cannot also be declared %s", text,
              describe(schema->names[earlier].kind), describe(kind));
  }
  if (schema->name_count == OPW_MAX_NAMES) {
    opw_raise(scope, at, "an operator has at most %d attributes, axes and lets", OPW_MAX_NAMES);
  }
  if (strcmp(text, "...") != 0) opw_check_identifier(scope, describe(kind), text, at);
  const opw_name_set bit = opw_only(schema->name_count);
  if (kind == OPW_NAME_LET) schema->lets |= bit;
  if (kind == OPW_NAME_CHOSEN) schema->chosen |= bit;
  schema->chosen_count += kind == OPW_NAME_CHOSEN;
  if (kind == OPW_NAME_INDEX) schema->indices |= bit;
  if (kind != OPW_NAME_ATTR && !(bit & (schema->chosen | schema->indices))) schema->sizes |= bit;
  opw_name *name = OPW_PUSH(scope, schema->names, schema->name_count);
  *name = (opw_name){.text = text, .kind = kind, .at = at, .slot = schema->slot_count};
  name->slot_count = slot_count;
  name->list_slot = kind == OPW_NAME_RUN ? name->slot + 1 : OPW_NO_INDEX;
  if (kind == OPW_NAME_ITEMS) name->list_slot = name->slot;
  schema->slot_count += slot_count;
  return name;
}

/* In an input, a name that is nothing else is an axis. */
static void declare_axes_in(opw_scope *scope, opw_schema *schema, const opw_expr *expr) {
  if (expr->op == OPW_NAME && opw_find_name(schema, expr->name) == OPW_NO_INDEX) {
    opw_declare(scope, schema, expr->name, OPW_NAME_AXIS, expr->at, 1);
  }
  if (opw_compares(expr->op)) return;
  if (expr->left && !opw_reads_list(expr->op)) declare_axes_in(scope, schema, expr->left);
  if (expr->right) declare_axes_in(scope, schema, expr->right);
}

/* Several operands may declare the same one. */
static int share(opw_scope *scope, opw_schema *schema, const opw_expr *expr, opw_name_kind kind,
                 int slot_count) {
  const int earlier = opw_find_name(schema, expr->name);
  if (earlier != OPW_NO_INDEX && schema->names[earlier].kind == kind) return earlier;
  opw_declare(scope, schema, expr->name, kind, expr->at, slot_count);
  return schema->name_count - 1;
}

static bool reads_own_item(const opw_operand *operand, const opw_expr *size) {
  return size->op == OPW_ITEM && size->right->op == OPW_NAME && operand->index.expr &&
         strcmp(size->right->name, operand->index.text) == 0;
}

/* Those of runs come first, so that a bare s[i] is the product of a run that some input has. */
static void declare_item_name(opw_scope *scope, opw_schema *schema, int input, opw_dim *dim,
                              bool runs) {
  const opw_expr *size = dim->size.expr;
  if ((dim->kind == OPW_DIM_ITEM_RUN) != runs || !reads_own_item(&schema->inputs[input], size))
    return;
  const int earlier = opw_find_name(schema, size->left->name);
  if (!runs && earlier != OPW_NO_INDEX &&
      (schema->names[earlier].kind != OPW_NAME_ITEMS || schema->names[earlier].holds_runs))
    return;
  if (!runs) dim->kind = OPW_DIM_ITEM;
  dim->name = share(scope, schema, size->left, OPW_NAME_ITEMS, 2 + runs);
  schema->names[dim->name].holds_runs = runs;
  schema->names[dim->name].lists |= 1U << input;
  schema->items |= opw_only(dim->name);
}

static void declare_count(opw_scope *scope, opw_schema *schema, opw_operand *input) {
  const opw_entry *entry = input->entry;
  if (input->any) {
    const char *rule = opw_format(scope, "%s_len", entry->name);
    input->count = opw_parse_rule(scope, &(opw_entry){.rule = rule, .rule_at = entry->name_at}, "");
  }
  const opw_expr *count = input->count.expr;
  if (count->op != OPW_NAME) {
    opw_raise(scope, count->at,
              "an input's count is a name; write i < N, and put 'N == %s' under "
              "require:",
              input->count.text);
  }
  const int attr = opw_find_entry(schema->definition->attrs, count->name);
  if (input->any || attr == OPW_NO_INDEX || schema->attrs[attr].kind != OPW_INT) {
    schema->input_counts |= opw_only(share(scope, schema, count, OPW_NAME_AXIS, 1));
  }
}

static void declare_variadics(opw_scope *scope, opw_schema *schema) {
  for (int i = 0; i < schema->input_count + schema->output_count; i++) {
    const bool input = i < schema->input_count;
    opw_operand *operand = (opw_operand *)opw_operand_of(schema, i);
    if (operand->index.expr) share(scope, schema, operand->index.expr, OPW_NAME_INDEX, 1);
    if (!input || !operand->several) continue;
    declare_count(scope, schema, operand);
    for (int j = 0; j < operand->dim_count; j++)
      declare_item_name(scope, schema, i, &operand->dims[j], true);
  }
  for (int i = 0; i < schema->input_count; i++) {
    for (int j = 0; j < schema->inputs[i].dim_count; j++)
      declare_item_name(scope, schema, i, &schema->inputs[i].dims[j], false);
  }
}

static void declare_input_names(opw_scope *scope, opw_schema *schema, bool runs) {
  for (int i = 0; i < schema->input_count; i++) {
    const opw_operand *input = &schema->inputs[i];
    for (const opw_dim *dim = input->dims; dim && dim < input->dims + input->dim_count; dim++) {
      const opw_expr *size = dim->size.expr;
      if (dim->kind == OPW_DIM_CHOSEN) {
        opw_raise(scope, size->at,
                  "only an output has a size that the kernel chooses; to bound "
                  "an input's axis, put '%s <= %s' under require:",
                  size->name, dim->bound.text);
      }
      if (dim->kind == OPW_DIM_ITEM_RUN) continue;
      if (!runs) {
        declare_axes_in(scope, schema, size);
      } else if (dim->kind == OPW_DIM_RUN && opw_find_name(schema, size->name) == OPW_NO_INDEX) {
        opw_declare(scope, schema, size->name, OPW_NAME_RUN, size->at, 3);
      }
    }
  }
}

static void resolve_item_run(opw_scope *scope, const opw_schema *schema, const opw_operand *operand,
                             opw_dim *dim) {
  const opw_expr *size = dim->size.expr;
  const char *run = size->left->name;
  if (!reads_own_item(operand, size)) {
    opw_raise(
        scope, size->at,
        "a run that differs among tensors takes its own operand's index, as in T[*%s[i]] for i < N",
        run);
  }
  dim->name = opw_resolve_name(scope, schema, size->left);
  if (schema->names[dim->name].holds_runs) return;
  opw_raise(scope, size->at, "'%s' is %s, and no input has *%s", run,
            describe(schema->names[dim->name].kind), dim->size.text);
}

static void resolve_dim(opw_scope *scope, opw_schema *schema, opw_dim *dim) {
  opw_expr *size = dim->size.expr;
  opw_resolve(scope, schema, &dim->position, OPW_INT);
  if (dim->kind == OPW_DIM_ITEM || dim->kind == OPW_DIM_ITEM_RUN) {
    opw_resolve(scope, schema, &dim->size, OPW_INT);
    return;
  }
  if (dim->kind == OPW_DIM_CHOSEN) {
    opw_resolve(scope, schema, &dim->bound, OPW_INT);
    opw_declare(scope, schema, size->name, OPW_NAME_CHOSEN, size->at, 3)->formula = dim->bound;
  }
  if (dim->kind != OPW_DIM_FORMULA) dim->name = opw_resolve_name(scope, schema, size);
  const opw_name_kind kind =
      dim->kind == OPW_DIM_FORMULA ? OPW_NAME_AXIS : schema->names[dim->name].kind;
  if (dim->kind == OPW_DIM_RUN) {
    if (kind != OPW_NAME_RUN &&
        (kind != OPW_NAME_ATTR || schema->attrs[dim->name].kind != OPW_INTS)) {
      opw_raise(scope, size->at, "'%s' is %s; a star goes before a run or an int[] attribute",
                size->name, describe(kind));
    }
    size->reads = opw_only(dim->name);
    return;
  }
  /* An attribute or a run's product is already known, so here it is checked and not bound. */
  if (kind == OPW_NAME_ATTR || kind == OPW_NAME_RUN || kind == OPW_NAME_INDEX)
    dim->kind = OPW_DIM_FORMULA;
  opw_resolve(scope, schema, &dim->size, OPW_INT);
}

static bool may_be(const opw_schema *schema, const opw_operand *operand, bool test(opw_dtype)) {
  for (unsigned rest = opw_possible_types(schema, operand); rest; rest &= rest - 1) {
    if (test((opw_dtype)__builtin_ctz(rest))) return true;
  }
  return false;
}

void opw_check_indices(opw_scope *scope, const opw_schema *schema, opw_formula formula,
                       opw_name_set allowed) {
  const opw_name_set stray = formula.expr ? formula.expr->reads & schema->indices & ~allowed : 0;
  if (!stray) return;
  opw_raise(scope, formula.expr->at,
            "'%s' means something only in an operand that is 'for %s < ...'",
            schema->names[opw_first(stray)].text, schema->names[opw_first(stray)].text);
}

static void resolve_limits(opw_scope *scope, opw_schema *schema, opw_operand *operand,
                           opw_name_set index) {
  schema->has_contracts |= operand->has_contract;
  const bool real = may_be(schema, operand, opw_dtype_is_real);
  if (operand->has_contract &&
      (may_be(schema, operand, opw_dtype_is_complex) || (real && operand->total.expr))) {
    opw_raise(scope, operand->entry->rule_at,
              "'in' and 'ascending' need an integer or real type, and 'sum' an integer type");
  }
  const opw_kind kind = real ? OPW_FLOAT : OPW_INT;
  opw_resolve(scope, schema, &operand->low, kind);
  opw_resolve(scope, schema, &operand->high, kind);
  opw_resolve(scope, schema, &operand->other, kind);
  opw_resolve(scope, schema, &operand->total, OPW_INT);
  opw_resolve(scope, schema, &operand->fill_low, OPW_FLOAT);
  opw_resolve(scope, schema, &operand->fill_high, OPW_FLOAT);
  const opw_formula limits[] = {operand->low,   operand->high,     operand->other,
                                operand->total, operand->fill_low, operand->fill_high};
  for (int i = 0; i < OPW_COUNT(limits); i++) opw_check_indices(scope, schema, limits[i], index);
}

static void resolve_operand(opw_scope *scope, opw_schema *schema, opw_operand *operand) {
  opw_resolve(scope, schema, &operand->index, OPW_INT);
  opw_resolve(scope, schema, &operand->count, OPW_INT);
  const opw_name_set index = operand->index.expr ? operand->index.expr->reads : 0;
  for (int i = 0; i < operand->dim_count; i++) {
    opw_dim *dim = &operand->dims[i];
    if (dim->kind == OPW_DIM_ITEM_RUN) resolve_item_run(scope, schema, operand, dim);
    resolve_dim(scope, schema, dim);
    opw_check_indices(scope, schema, dim->size, index);
    opw_check_indices(scope, schema, dim->position, index);
    operand->reads |= dim->size.expr->reads;
    if (opw_is_run(dim)) operand->runs |= opw_only(dim->name);
  }
  resolve_limits(scope, schema, operand, index);
  if (operand->several &&
      (operand->optional || operand->summed || operand->reads & schema->chosen)) {
    opw_raise(scope, operand->entry->rule_at,
              "a variadic operand cannot also have '?', 'if', 'sum' before its type, or a "
              "size that the kernel chooses");
  }
}

static void check_broadcast(opw_scope *scope, const opw_operand *input) {
  bool fits = input->dim_count && !input->mut && !input->total.expr;
  for (int i = 0; i < input->dim_count; i++) {
    const opw_dim *dim = &input->dims[i];
    fits &= (i ? !opw_is_run(dim) : dim->kind == OPW_DIM_RUN) && !dim->position.expr;
  }
  if (fits) return;
  opw_raise(
      scope, input->entry->rule_at,
      "a broadcast input starts with its only run, as in broadcast T[*S, D], and has no 'at', "
      "'mut' or 'sum'");
}

static void resolve_input(opw_scope *scope, opw_schema *schema, opw_operand *input) {
  const opw_place at = input->entry->rule_at;
  if (input->summed) opw_raise(scope, at, "only an output is a 'sum' across slices");
  if (input->condition.expr) opw_raise(scope, at, "only an output has 'if'; mark an input '?'");
  if (input->like_count) opw_raise(scope, at, "only an output is 'like' something");
  if (opw_has_shape_callback(input)) opw_raise(scope, at, "only an output has a shape function");
  if (input->broadcast) check_broadcast(scope, input);
  if (input->strided && (input->several || !input->dim_count)) {
    opw_raise(scope, at, "a strided input is one tensor with axes, as in strided T[N, D]");
  }
  schema->mut_count += input->mut;
  schema->mut_lists += input->mut && input->several;
  schema->variadic_inputs += input->several && !input->any;
  schema->takes_any |= input->any;
  resolve_operand(scope, schema, input);
}

static void resolve_like(opw_scope *scope, const opw_schema *schema, opw_any_source *like) {
  opw_words known = {0};
  for (int i = 0; i < schema->input_count + schema->attr_count; i++) {
    const bool input = i < schema->input_count;
    if (!input && schema->attrs[i - schema->input_count].kind != OPW_GRAPH) continue;
    opw_words_add(scope, &known, opw_argument_entry(schema, i)->name);
    if (strcmp(opw_argument_entry(schema, i)->name, like->name->name) != 0) continue;
    like->argument = i;
    if (like->item == OPW_NO_INDEX || (input && schema->inputs[i].several)) return;
    opw_raise(scope, like->name->at, "'%s' has no items; drop the [...]", like->name->name);
  }
  opw_raise(scope, like->name->at, "'%s' is not an input or a graph attribute%s", like->name->name,
            opw_suggest(scope, like->name->name, known));
}

static void check_output_form(opw_scope *scope, const opw_operand *output) {
  const opw_place at = output->entry->rule_at;
  bool anchored = false;
  for (int i = 0; i < output->dim_count; i++) anchored |= output->dims[i].position.expr != NULL;
  if (anchored || output->broadcast || output->parameter || output->fill_low.expr) {
    opw_raise(scope, at, "only an input has 'at', 'broadcast', 'param' or 'fill'");
  }
  if (output->strided) opw_raise(scope, at, "only an input is 'strided'; outputs are dense");
  if (output->mut) opw_raise(scope, at, "only an input is 'mut'; outputs are always written");
  if (opw_has_shape_callback(output) && (output->has_shape || output->any)) {
    opw_raise(scope, at, "an output with a shape function has a type and no axes, as in f32");
  }
}

static void resolve_output(opw_scope *scope, opw_schema *schema, opw_operand *output) {
  const opw_place at = output->entry->rule_at;
  check_output_form(scope, output);
  for (int i = 0; i < output->like_count; i++) resolve_like(scope, schema, &output->likes[i]);
  schema->variadic_outputs += output->several && !output->any;
  schema->gives_any |= output->any;
  const int target = opw_derivative_target(OPW_GRAD, schema, output);
  if (!output->condition.expr && target != OPW_NO_INDEX && schema->inputs[target].optional) {
    const char *rule = opw_format(scope, "has(%s)", schema->inputs[target].entry->name);
    output->condition = opw_parse_rule(scope, &(opw_entry){.rule = rule, .rule_at = at}, "");
  }
  opw_resolve(scope, schema, &output->condition, OPW_FLAG);
  output->optional = output->condition.expr || (output->optional && !opw_gradient_of(output));
  resolve_operand(scope, schema, output);
  if (output->summed && output->reads & schema->chosen) {
    opw_raise(scope, at, "a 'sum' output cannot have a size that the kernel chooses");
  }
}

/* Bounds and conditions are needed before the kernel has chosen anything. */
static void check_known_early(opw_scope *scope, const opw_schema *schema, opw_formula formula) {
  opw_check_indices(scope, schema, formula, 0);
  if (!formula.expr || !(formula.expr->reads & schema->chosen)) return;
  opw_raise(scope, formula.expr->at, "'%s' is known only after the kernel has run",
            schema->names[opw_first(formula.expr->reads & schema->chosen)].text);
}

void opw_compile_sizes(opw_scope *scope, opw_schema *schema) {
  const opw_definition *definition = schema->definition;
  declare_input_names(scope, schema, true);
  declare_variadics(scope, schema);
  declare_input_names(scope, schema, false);
  for (opw_name_set rest = schema->lets; rest; rest &= rest - 1) {
    opw_resolve(scope, schema, &schema->names[opw_first(rest)].formula, OPW_INT);
  }
  for (int i = 0; i < schema->input_count; i++) resolve_input(scope, schema, &schema->inputs[i]);
  for (int i = 0; i < schema->output_count; i++) resolve_output(scope, schema, &schema->outputs[i]);

  opw_formula *conditions = OPW_NEW(scope, opw_formula, definition->require.count);
  for (int i = 0; i < definition->require.count; i++) {
    conditions[i] = opw_parse_rule(scope, &definition->require.items[i],
                                   "a condition is written as in stride > 0 and C % groups == 0");
    opw_resolve(scope, schema, &conditions[i], OPW_FLAG);
    check_known_early(scope, schema, conditions[i]);
  }
  for (int i = 0; i < schema->name_count; i++) {
    check_known_early(scope, schema, schema->names[i].formula);
  }
  for (int i = 0; i < schema->output_count; i++) {
    check_known_early(scope, schema, schema->outputs[i].condition);
    check_known_early(scope, schema, schema->outputs[i].count);
  }
  opw_plan(scope, schema, conditions, definition->require.count);
}
