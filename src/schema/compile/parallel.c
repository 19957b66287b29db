#include "schema/compile/parallel.h"

#include "schema/compile/resolve.h"
#include "schema/rules/parse.h"

typedef struct {
  int *items;
  int count;
} name_list;

static name_list read_names(opw_scope *scope, const opw_schema *schema, const opw_entry *entry,
                            const char *key) {
  name_list names = {0};
  if (!entry->rule) return names;
  const char *form =
      opw_format(scope, "%s: names an axis or a run, as in %s: rows, or several, as in %s: [B, H]",
                 key, key, key);
  opw_lexer lexer = opw_lexer_open(scope, entry->rule, entry->rule_at, form);
  const bool listed = opw_lexer_accept(&lexer, "[");
  opw_name_set seen = 0;
  do {
    if (lexer.kind != OPW_TOKEN_WORD && !opw_lexer_sees(&lexer, "..."))
      opw_lexer_unexpected(&lexer, "a name");
    const opw_expr axis = {.at = entry->rule_at, .name = opw_lexer_take_text(&lexer)};
    const int name = opw_resolve_name(scope, schema, &axis);
    const opw_name_kind kind = schema->names[name].kind;
    if (kind == OPW_NAME_ITEMS || kind == OPW_NAME_INDEX ||
        (kind == OPW_NAME_ATTR && schema->attrs[name].kind != OPW_INT)) {
      opw_raise(scope, axis.at, "'%s' is not a size; %s", axis.name, form);
    }
    if (seen & opw_only(name)) opw_raise(scope, axis.at, "%s: names '%s' twice", key, axis.name);
    seen |= opw_only(name);
    *OPW_PUSH(scope, names.items, names.count) = name;
  } while (opw_lexer_accept(&lexer, ","));
  if (listed) opw_lexer_expect(&lexer, "]");
  opw_lexer_expect_end(&lexer);
  return names;
}

/* An operand has a let such as B * H if it has all the sizes that the let is made of. */
static opw_name_set sizes_spanned(const opw_schema *schema, const opw_operand *operand) {
  opw_name_set spanned = operand->reads | (operand->count.expr ? operand->count.expr->reads : 0);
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

bool opw_spans_slices(const opw_schema *schema, const opw_operand *operand) {
  opw_name_set parallel = 0;
  for (int i = 0; i < schema->parallel_count; i++) parallel |= opw_only(schema->parallel[i]);
  return !(parallel & ~sizes_spanned(schema, operand));
}

static void check_slices(opw_scope *scope, const opw_schema *schema, opw_place at,
                         const char *key) {
  if (schema->gives_any)
    opw_raise(scope, at, "slices cannot share the results of 'any'; remove %s:", key);
  if (schema->chosen) {
    opw_raise(scope, at, "slices cannot share the choice of %s; remove %s:",
              schema->names[opw_first(schema->chosen)].text, key);
  }
  for (int i = 0; i < schema->output_count; i++) {
    const opw_operand *out = &schema->outputs[i];
    for (int j = 0; j < schema->parallel_count && out->has_shape && !out->summed; j++) {
      if (sizes_spanned(schema, out) & opw_only(schema->parallel[j])) continue;
      opw_raise(scope, at,
                "output '%s' does not have the %s axis '%s', so slices would overwrite each "
                "other; to add up their results, write %s: sum %s",
                out->entry->name, key, schema->names[schema->parallel[j]].text, out->entry->name,
                out->entry->rule);
    }
  }
}

/* The name, and the lets that are worked out from it. */
static opw_name_set with_its_lets(const opw_schema *schema, int name) {
  opw_name_set family = opw_only(name);
  for (opw_name_set before = 0; before != family;) {
    before = family;
    for (opw_name_set rest = schema->lets; rest; rest &= rest - 1) {
      if (schema->names[opw_first(rest)].formula.expr->reads & family)
        family |= opw_only(opw_first(rest));
    }
  }
  return family;
}

static opw_name_set reads_of(opw_formula formula) { return formula.expr ? formula.expr->reads : 0; }

static bool is_bare(const opw_dim *dim, int name) {
  return (dim->kind == OPW_DIM_NAME || dim->kind == OPW_DIM_RUN) && dim->name == name;
}

/* Whether the operand has the batch axis. It must then be plain where an item of it lies. */
static bool check_operand(opw_scope *scope, const opw_schema *schema, const opw_operand *operand,
                          int name) {
  const opw_place at = operand->entry->rule_at;
  const char *text = schema->names[name].text;
  const opw_name_set family = with_its_lets(schema, name);
  if (!operand->has_shape && !operand->any) {
    opw_raise(scope, at,
              "batch: must know where '%s' has its axes; give it a shape rule, or use "
              "parallel:",
              operand->entry->name);
  }
  bool has = false;
  opw_name_set others = reads_of(operand->count) | reads_of(operand->condition);
  for (int i = 0; i < operand->dim_count; i++) {
    const opw_dim *dim = &operand->dims[i];
    others |= reads_of(dim->position) | (is_bare(dim, name) && !has ? 0 : reads_of(dim->size));
    has |= is_bare(dim, name);
  }
  if (!(others & family)) return has;
  opw_raise(scope, at,
            "an item of '%s' would depend on the size of '%s', which batch: promises it does not. "
            "An operand has a batch axis once, by its bare name; otherwise use parallel:",
            operand->entry->name, text);
}

/* Rules that hold of the whole axis need not hold of a part of it, or of several joined. */
static bool is_tied(const opw_schema *schema, int name) {
  opw_name_set read = 0;
  for (int i = 0; i < schema->step_count; i++) {
    if (schema->steps[i].kind == OPW_STEP_REQUIRE) read |= schema->steps[i].reads;
  }
  for (int i = 0; i < schema->input_count + schema->output_count; i++) {
    const opw_operand *operand = opw_operand_of(schema, i);
    read |= reads_of(operand->low) | reads_of(operand->high) | reads_of(operand->other) |
            reads_of(operand->total);
    if (operand->total.expr) read |= operand->reads;
    for (int j = operand->dim_count - 1; operand->ascending && j >= 0; j--) {
      read |= reads_of(operand->dims[j].size);
      if (!opw_is_run(&operand->dims[j])) break; /* a run may have no axes */
    }
  }
  return read & with_its_lets(schema, name);
}

static void compile_batch_axis(opw_scope *scope, opw_schema *schema, int name) {
  const opw_place at = schema->definition->batch.rule_at;
  const opw_name *axis = &schema->names[name];
  if (axis->kind == OPW_NAME_LET) {
    opw_raise(scope, at, "'%s' is a let; batch: names the axes themselves, as in batch: [B, H]",
              axis->text);
  }
  bool in_an_input = false;
  for (int i = 0; i < schema->input_count + schema->output_count; i++) {
    const bool has = check_operand(scope, schema, opw_operand_of(schema, i), name);
    in_an_input |= has && i < schema->input_count;
  }
  if (!in_an_input || axis->kind == OPW_NAME_ATTR) {
    opw_raise(scope, at,
              "batch: names an axis or a run that an input's shape decides, and '%s' is "
              "not one; use parallel:",
              axis->text);
  }
  schema->batch |= opw_only(name);
  schema->batch_lets |= with_its_lets(schema, name) & schema->lets;
  if (is_tied(schema, name)) schema->tied |= opw_only(name);
}

static bool has_just_the_batch(const opw_schema *schema, const opw_operand *operand) {
  bool same = operand->dim_count == schema->batch_count && !operand->several && !operand->summed;
  for (int i = 0; same && i < operand->dim_count; i++)
    same = is_bare(&operand->dims[i], schema->parallel[i]);
  return same;
}

static void find_elementwise(opw_schema *schema) {
  bool all = schema->takes_views && schema->batch_count == schema->parallel_count;
  for (int i = 0; i < schema->output_count; i++)
    all &= has_just_the_batch(schema, &schema->outputs[i]);
  for (int i = 0; all && i < schema->input_count; i++)
    schema->inputs[i].lends_layout = has_just_the_batch(schema, &schema->inputs[i]);
}

/* Hosts take an axis to lie at one place in all of an operand's tensors, counted from the end. */
static bool batch_has_a_place(const opw_schema *schema) {
  for (int i = 0; i < schema->input_count + schema->output_count; i++) {
    const opw_operand *operand = opw_operand_of(schema, i);
    opw_name_set before = 0;
    for (int j = 0; j < operand->dim_count; j++) {
      if (operand->dims[j].kind == OPW_DIM_ITEM_RUN && before & schema->batch) return false;
      before |= reads_of(operand->dims[j].size);
    }
  }
  return true;
}

void opw_compile_parallel(opw_scope *scope, opw_schema *schema) {
  const opw_definition *definition = schema->definition;
  const name_list batch = read_names(scope, schema, &definition->batch, "batch");
  name_list parallel = read_names(scope, schema, &definition->parallel, "parallel");
  if (!parallel.count) parallel = batch;
  if (!parallel.count) return;
  for (int i = 0; i < batch.count; i++) {
    if (i < parallel.count && parallel.items[i] == batch.items[i]) continue;
    opw_raise(scope, definition->parallel.rule_at,
              "batch: is parallel already. With both, parallel: starts with the batch axes, as in "
              "batch: B and parallel: [B, H]");
  }
  schema->parallel = parallel.items;
  schema->parallel_count = parallel.count;
  schema->batch_count = batch.count;
  const bool named = definition->parallel.rule;
  check_slices(scope, schema, named ? definition->parallel.rule_at : definition->batch.rule_at,
               named ? "parallel" : "batch");
  for (int i = 0; i < batch.count; i++) compile_batch_axis(scope, schema, batch.items[i]);
  if (!batch_has_a_place(schema)) {
    schema->batch_count = 0;
    schema->batch = schema->batch_lets = schema->tied = 0;
  }
  schema->takes_views = schema->batch_count && !schema->enforces_in_place &&
                        !definition->callbacks.validate &&
                        opw_find_entry(definition->callback_names, "validate") == OPW_NO_INDEX;
  find_elementwise(schema);
}

bool opw_parallel_extent(const opw_match *match, int64_t *out_extent) {
  const opw_schema *schema = match->schema;
  bool fits = true;
  *out_extent = 1;
  for (int i = 0; i < schema->parallel_count; i++) {
    const int64_t size = match->slots[schema->names[schema->parallel[i]].slot].integer;
    if (size <= 0) {
      *out_extent = 0;
      return true;
    }
    fits &= !__builtin_mul_overflow(*out_extent, size, out_extent);
  }
  return fits;
}

int opw_batch_axes_before(const opw_match *match, int position) {
  int count = 0;
  for (int i = 0; i < position; i++) {
    const opw_name *name = &match->schema->names[match->schema->parallel[i]];
    count += name->kind == OPW_NAME_RUN ? (int)match->slots[name->list_slot + 1].integer : 1;
  }
  return count;
}

int opw_axes_after(const opw_match *match, const opw_operand *operand, int name) {
  int dim = 0;
  while (dim < operand->dim_count && !is_bare(&operand->dims[dim], name)) dim++;
  if (dim == operand->dim_count) return OPW_NO_INDEX;
  int after = 0;
  while (++dim < operand->dim_count) after += opw_dim_width(match, &operand->dims[dim]);
  return after;
}

bool opw_locate_batch(const opw_match *match, const opw_operand *operand, int rank, int *out_axes) {
  bool has = false;
  for (int i = 0; i < rank; i++) out_axes[i] = OPW_NO_INDEX;
  for (int position = 0; position < match->schema->batch_count; position++) {
    const int after = opw_axes_after(match, operand, match->schema->parallel[position]);
    if (after == OPW_NO_INDEX) continue;
    const int first = opw_batch_axes_before(match, position);
    int which = opw_batch_axes_before(match, position + 1);
    for (int axis = rank - after; axis > 0 && which > first; has = true) out_axes[--axis] = --which;
  }
  return has;
}
