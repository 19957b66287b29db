/* From a definition to a schema: parse every rule, declare the names, resolve, check, plan. */
#include <string.h>

#include "schema/parse.h"
#include "schema/plan.h"
#include "schema/resolve.h"

static void check_section(opw_scope *scope, opw_entries entries, const char *what, int most) {
  if (entries.count > most) {
    opw_raise(scope, entries.items[most].name_at, "too many: the limit for %s is %d", what, most);
  }
  for (int i = 0; i < entries.count; i++) {
    const opw_entry *entry = &entries.items[i];
    opw_check_identifier(scope, what, entry->name, entry->name_at);
    if (opw_find_entry(entries, entry->name) != i) {
      opw_raise(scope, entry->name_at, "'%s' is already %s; choose another name", entry->name,
                what);
    }
  }
}

static const char *describe(opw_name_kind kind) {
  static const char *const kinds[] = {
      [OPW_NAME_ATTR] = "an attribute",
      [OPW_NAME_AXIS] = "an axis",
      [OPW_NAME_LET] = "a let",
      [OPW_NAME_RUN] = "a run of axes",
      [OPW_NAME_CHOSEN] = "a size that the kernel chooses",
  };
  return kinds[kind];
}

static opw_name *declare(opw_scope *scope, opw_schema *schema, const char *text, opw_name_kind kind,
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
  if (kind != OPW_NAME_ATTR && kind != OPW_NAME_CHOSEN) schema->sizes |= bit;
  opw_name *name = OPW_PUSH(scope, schema->names, schema->name_count);
  *name = (opw_name){.text = text, .kind = kind, .at = at, .slot = schema->slot_count};
  name->slot_count = slot_count;
  name->list_slot = kind == OPW_NAME_RUN ? name->slot + 1 : OPW_NO_INDEX;
  schema->slot_count += slot_count;
  return name;
}

static opw_formula parse_whole(opw_scope *scope, const opw_entry *entry, const char *form) {
  opw_lexer lexer = opw_lexer_open(scope, entry->rule, entry->rule_at, form);
  const opw_formula formula = opw_parse_condition(&lexer);
  opw_lexer_expect_end(&lexer);
  return formula;
}

static void compile_types(opw_scope *scope, opw_schema *schema, opw_entries entries) {
  schema->types = OPW_NEW(scope, opw_type_variable, schema->type_count = entries.count);
  for (int i = 0; i < entries.count; i++)
    schema->types[i] = opw_parse_types(scope, &entries.items[i]);
  schema->variant_count = 1;
  for (int i = entries.count - 1; i >= 0; i--) {
    schema->types[i].stride = schema->variant_count;
    schema->variant_count *= schema->types[i].count;
    if (schema->variant_count > OPW_MAX_VARIANTS) {
      opw_raise(scope, entries.items[i].name_at,
                "the types combine in more than %d ways; list fewer", OPW_MAX_VARIANTS);
    }
  }
}

static void compile_attrs(opw_scope *scope, opw_schema *schema, opw_entries entries) {
  schema->attrs = OPW_NEW(scope, opw_attr, schema->attr_count = entries.count);
  for (int i = 0; i < entries.count; i++) {
    const opw_entry *entry = &entries.items[i];
    const opw_attr attr = schema->attrs[i] = opw_parse_attr(scope, entry);
    const bool list = attr.kind == OPW_INTS || attr.kind == OPW_FLOATS;
    opw_name *name = declare(scope, schema, entry->name, OPW_NAME_ATTR, entry->name_at,
                             1 + list + attr.optional);
    if (list) name->list_slot = name->slot;
  }
}

static opw_operand *parse_operands(opw_scope *scope, opw_entries entries, opw_entries types) {
  opw_operand *operands = OPW_NEW(scope, opw_operand, entries.count);
  for (int i = 0; i < entries.count; i++) {
    operands[i] = opw_parse_operand(scope, &entries.items[i], types);
  }
  return operands;
}

/* In an input, a name that is nothing else is an axis. */
static void declare_axes_in(opw_scope *scope, opw_schema *schema, const opw_expr *expr) {
  if (expr->op == OPW_NAME && opw_find_name(schema, expr->name) == OPW_NO_INDEX) {
    declare(scope, schema, expr->name, OPW_NAME_AXIS, expr->at, 1);
  }
  if (opw_compares(expr->op)) return;
  if (expr->left && !opw_reads_list(expr->op)) declare_axes_in(scope, schema, expr->left);
  if (expr->right) declare_axes_in(scope, schema, expr->right);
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
      if (!runs) {
        declare_axes_in(scope, schema, size);
      } else if (dim->kind == OPW_DIM_RUN && opw_find_name(schema, size->name) == OPW_NO_INDEX) {
        declare(scope, schema, size->name, OPW_NAME_RUN, size->at, 3);
      }
    }
  }
}

static void resolve_dim(opw_scope *scope, opw_schema *schema, opw_dim *dim) {
  opw_expr *size = dim->size.expr;
  if (dim->kind == OPW_DIM_CHOSEN) {
    opw_resolve(scope, schema, &dim->bound, OPW_INT);
    declare(scope, schema, size->name, OPW_NAME_CHOSEN, size->at, 3)->formula = dim->bound;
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
  if (kind == OPW_NAME_ATTR || kind == OPW_NAME_RUN) dim->kind = OPW_DIM_FORMULA;
  opw_resolve(scope, schema, &dim->size, OPW_INT);
}

static bool may_be(const opw_schema *schema, const opw_operand *operand, bool test(opw_dtype)) {
  for (int variant = 0; variant < schema->variant_count; variant++) {
    if (test(opw_operand_type(schema, variant, operand))) return true;
  }
  return false;
}

static void resolve_operand(opw_scope *scope, opw_schema *schema, opw_operand *operand) {
  for (int i = 0; i < operand->dim_count; i++) {
    opw_dim *dim = &operand->dims[i];
    resolve_dim(scope, schema, dim);
    operand->reads |= dim->size.expr->reads;
    if (dim->kind == OPW_DIM_RUN) operand->runs |= opw_only(dim->name);
  }
  if (!operand->has_contract) return;
  schema->has_contracts = true;
  const bool real = may_be(schema, operand, opw_dtype_is_real);
  if (may_be(schema, operand, opw_dtype_is_complex) || (real && operand->total.expr)) {
    opw_raise(scope, operand->entry->rule_at,
              "'in' and 'ascending' need an integer or real type, and 'sum' an integer type");
  }
  opw_formula *limits[] = {&operand->low, &operand->high};
  for (int i = 0; i < OPW_COUNT(limits); i++) {
    opw_resolve(scope, schema, limits[i], real ? OPW_FLOAT : OPW_INT);
  }
  opw_resolve(scope, schema, &operand->total, OPW_INT);
}

static void resolve_input(opw_scope *scope, opw_schema *schema, opw_operand *input) {
  const opw_place at = input->entry->rule_at;
  if (input->summed) opw_raise(scope, at, "only an output is a 'sum' across slices");
  if (input->condition.expr) opw_raise(scope, at, "only an output has 'if'; mark an input '?'");
  schema->mut_count += input->mut;
  resolve_operand(scope, schema, input);
}

static void resolve_output(opw_scope *scope, opw_schema *schema, opw_operand *output) {
  const opw_place at = output->entry->rule_at;
  if (output->mut) opw_raise(scope, at, "only an input is 'mut'; outputs are always written");
  const int target = opw_gradient_target(schema->definition->inputs, output->entry->name);
  if (!output->condition.expr && target != OPW_NO_INDEX && schema->inputs[target].optional) {
    const char *rule = opw_format(scope, "has(%s)", schema->inputs[target].entry->name);
    output->condition = parse_whole(scope, &(opw_entry){.rule = rule, .rule_at = at}, "");
  }
  if (output->optional && !output->condition.expr && strncmp(output->entry->name, "d_", 2) != 0) {
    opw_raise(scope, at, "say when this output exists, as in T[N] if has(bias), in place of '?'");
  }
  opw_resolve(scope, schema, &output->condition, OPW_FLAG);
  output->optional = output->condition.expr;
  resolve_operand(scope, schema, output);
  if (output->summed && output->reads & schema->chosen) {
    opw_raise(scope, at, "a 'sum' output cannot have a size that the kernel chooses");
  }
}

/* Bounds and conditions are needed before the kernel has chosen anything. */
static void check_known_early(opw_scope *scope, const opw_schema *schema, opw_formula formula) {
  if (!formula.expr || !(formula.expr->reads & schema->chosen)) return;
  opw_raise(scope, formula.expr->at, "'%s' is known only after the kernel has run",
            schema->names[opw_first(formula.expr->reads & schema->chosen)].text);
}

/* An operand has a let such as B * H if it has all the sizes that the let is made of. */
static opw_name_set sizes_spanned(const opw_schema *schema, const opw_operand *operand) {
  opw_name_set spanned = operand->reads;
  for (opw_name_set before = 0; before != spanned;) {
    before = spanned;
    for (opw_name_set rest = schema->lets; rest; rest &= rest - 1) {
      const opw_name_set let = opw_only(opw_first(rest));
      const opw_name_set parts = schema->names[opw_first(rest)].formula.expr->reads & schema->sizes;
      if (operand->reads & let) spanned |= parts;
      if (parts && !(parts & ~spanned)) spanned |= let;
    }
  }
  return spanned;
}

static void compile_parallel(opw_scope *scope, opw_schema *schema, const opw_entry *entry) {
  static const char form[] = "parallel: names one axis, run or let, as in parallel: rows";
  opw_lexer lexer = opw_lexer_open(scope, entry->rule, entry->rule_at, form);
  if (lexer.kind != OPW_TOKEN_WORD && !opw_lexer_sees(&lexer, "...")) {
    opw_lexer_unexpected(&lexer, "a name");
  }
  const opw_expr axis = {.at = entry->rule_at, .name = opw_lexer_take_text(&lexer)};
  opw_lexer_expect_end(&lexer);
  const int name = schema->parallel = opw_resolve_name(scope, schema, &axis);
  if (name < schema->attr_count && schema->attrs[name].kind != OPW_INT) {
    opw_raise(scope, axis.at, "'%s' is not a size; %s", axis.name, form);
  }
  if (schema->chosen) {
    opw_raise(scope, axis.at, "slices cannot share the choice of %s; remove parallel:",
              schema->names[opw_first(schema->chosen)].text);
  }
  for (const opw_operand *out = schema->outputs; out < schema->outputs + schema->output_count;
       out++) {
    if (!out->has_shape || out->summed || sizes_spanned(schema, out) & opw_only(name)) continue;
    opw_raise(scope, axis.at,
              "output '%s' does not have the parallel axis '%s', so slices would overwrite each "
              "other; to add up their results, write %s: sum %s",
              out->entry->name, axis.name, out->entry->name, out->entry->rule);
  }
}

static void compile_lets(opw_scope *scope, opw_schema *schema, opw_entries entries) {
  for (const opw_entry *let = entries.items; let && let < entries.items + entries.count; let++) {
    const opw_formula value = parse_whole(scope, let, "a let is written as in OH: H / stride + 1");
    declare(scope, schema, let->name, OPW_NAME_LET, let->name_at, 1)->formula = value;
  }
}

static void compile_sizes(opw_scope *scope, opw_schema *schema) {
  const opw_definition *definition = schema->definition;
  declare_input_names(scope, schema, true);
  declare_input_names(scope, schema, false);
  for (opw_name_set rest = schema->lets; rest; rest &= rest - 1) {
    opw_resolve(scope, schema, &schema->names[opw_first(rest)].formula, OPW_INT);
  }
  for (int i = 0; i < schema->input_count; i++) resolve_input(scope, schema, &schema->inputs[i]);
  for (int i = 0; i < schema->output_count; i++) resolve_output(scope, schema, &schema->outputs[i]);

  opw_formula *conditions = OPW_NEW(scope, opw_formula, definition->require.count);
  for (int i = 0; i < definition->require.count; i++) {
    conditions[i] = parse_whole(scope, &definition->require.items[i],
                                "a condition is written as in stride > 0 and C % groups == 0");
    opw_resolve(scope, schema, &conditions[i], OPW_FLAG);
    check_known_early(scope, schema, conditions[i]);
  }
  for (int i = 0; i < schema->name_count; i++) {
    check_known_early(scope, schema, schema->names[i].formula);
  }
  for (int i = 0; i < schema->output_count; i++) {
    check_known_early(scope, schema, schema->outputs[i].condition);
  }
  opw_plan(scope, schema, conditions, definition->require.count);
}

const opw_schema *opw_schema_compile(opw_scope *scope, const opw_definition *definition) {
  opw_check_identifier(scope, "an operator", definition->name, definition->at);
  check_section(scope, definition->types, "a type variable", OPW_MAX_TYPE_VARIABLES);
  check_section(scope, definition->inputs, "an input", OPW_MAX_OPERANDS);
  check_section(scope, definition->outputs, "an output", OPW_MAX_OPERANDS);
  check_section(scope, definition->attrs, "an attribute", OPW_MAX_NAMES);
  check_section(scope, definition->let, "a let", OPW_MAX_NAMES);

  opw_schema *schema = OPW_NEW(scope, opw_schema, 1);
  schema->definition = definition;
  schema->name = definition->name;
  schema->input_count = definition->inputs.count;
  schema->output_count = definition->outputs.count;
  schema->slot_count = schema->input_count + schema->output_count;
  schema->parallel = OPW_NO_INDEX;

  compile_types(scope, schema, definition->types);
  schema->inputs = parse_operands(scope, definition->inputs, definition->types);
  compile_attrs(scope, schema, definition->attrs);
  compile_lets(scope, schema, definition->let);
  schema->outputs = parse_operands(scope, definition->outputs, definition->types);
  compile_sizes(scope, schema);
  if (definition->parallel.rule) compile_parallel(scope, schema, &definition->parallel);
  if (definition->flops.rule) {
    schema->flops = parse_whole(scope, &definition->flops, "a cost is written as in 4 * rows * D");
    opw_resolve(scope, schema, &schema->flops, OPW_FLOAT);
  }
  return schema;
}
