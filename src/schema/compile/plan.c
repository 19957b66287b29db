#include "schema/compile/plan.h"

/* The names that `expr` can be solved for: those that it has once, under only + - and *. */
static opw_name_set solvable_in(const opw_schema *schema, const opw_expr *expr) {
  if (expr->op == OPW_NAME) {
    const opw_name_kind kind = schema->names[opw_first(expr->reads)].kind;
    return kind == OPW_NAME_AXIS || kind == OPW_NAME_LET ? expr->reads : 0;
  }
  if (expr->op != OPW_ADD && expr->op != OPW_SUB && expr->op != OPW_MUL) return 0;
  return (solvable_in(schema, expr->left) & ~expr->right->reads) |
         (solvable_in(schema, expr->right) & ~expr->left->reads);
}

static opw_step *add_step(opw_scope *scope, opw_schema *schema, opw_step_kind kind, int owner,
                          opw_formula formula) {
  if (schema->step_count == OPW_MAX_STEPS) {
    opw_raise(scope, schema->definition->at,
              "%s has more than %d inputs, formulas, lets and conditions", schema->name,
              OPW_MAX_STEPS);
  }
  opw_step *step = OPW_PUSH(scope, schema->steps, schema->step_count);
  *step = (opw_step){.kind = kind, .owner = owner, .formula = formula};
  if (formula.expr) step->reads = formula.expr->reads;
  if (formula.expr && (kind == OPW_STEP_FORMULA || kind == OPW_STEP_LET)) {
    step->solvable = solvable_in(schema, formula.expr);
    step->binds = step->reads | (kind == OPW_STEP_LET ? opw_only(owner) : 0);
  }
  return step;
}

static void add_input_steps(opw_scope *scope, opw_schema *schema, int index) {
  const opw_operand *input = &schema->inputs[index];
  opw_name_set bare = 0;
  opw_name_set runs = 0;
  for (int i = input->broadcast; i < input->dim_count; i++) {
    const opw_dim *dim = &input->dims[i];
    if (dim->position.expr) {
      opw_step *anchor = add_step(scope, schema, OPW_STEP_ANCHOR, index, dim->position);
      anchor->dim = i;
      anchor->reads |= anchor->solvable = runs;
      anchor->binds = bare;
    }
    if (dim->kind == OPW_DIM_FORMULA) {
      add_step(scope, schema, OPW_STEP_FORMULA, index, dim->size)->dim = i;
    } else {
      bare |= opw_only(dim->name);
    }
    if (opw_is_run(dim)) runs |= opw_only(dim->name);
  }
  opw_step *shape = add_step(scope, schema, OPW_STEP_SHAPE, index, (opw_formula){0});
  shape->reads = shape->solvable = runs;
  shape->binds = bare;
}

static _Noreturn void explain_stuck(opw_scope *scope, const opw_schema *schema, int from,
                                    opw_name_set known) {
  const opw_step *step = &schema->steps[from];
  for (int i = from; i < schema->step_count; i++) {
    /* A stuck input holds up the lets and conditions behind it, so it is the one to name. */
    const opw_step *other = &schema->steps[i];
    if (step->kind != OPW_STEP_SHAPE &&
        (other->kind == OPW_STEP_SHAPE || other->kind > step->kind)) {
      step = other;
    }
  }
  opw_words unknown = {0};
  for (opw_name_set rest = step->reads & ~known; rest; rest &= rest - 1) {
    opw_words_add(scope, &unknown, schema->names[opw_first(rest)].text);
  }
  const char *names = opw_words_join(scope, unknown, " and ");
  if (step->kind == OPW_STEP_SHAPE) {
    opw_raise(scope, schema->inputs[step->owner].entry->rule_at,
              "cannot tell where the runs %s divide; another input, or an axis that is 'at' a "
              "position, must fix all but one",
              names);
  }
  if (step->kind == OPW_STEP_LET) {
    opw_raise(scope, step->formula.expr->at, "%s depends on itself, through %s",
              schema->names[step->owner].text, names);
  }
  opw_words others = {0};
  for (opw_name_set rest = known; rest; rest &= rest - 1) {
    opw_words_add(scope, &others, schema->names[opw_first(rest)].text);
  }
  opw_raise(scope, step->formula.expr->at,
            "cannot work out %s from '%s': a formula can be solved for one unknown that it has "
            "once, under + - or *, and anything else must come from another axis or an attribute%s",
            names, step->formula.text,
            unknown.count ? opw_suggest(scope, unknown.items[unknown.count - 1], others) : "");
}

/* Always takes the earliest kind of step that is ready, so conditions speak as soon as they can. */
static void order_steps(opw_scope *scope, opw_schema *schema) {
  opw_name_set known = schema->indices | schema->input_counts;
  uint32_t shaped = 0;
  for (int i = 0; i < schema->attr_count; i++) known |= opw_only(i);
  for (int done = 0; done < schema->step_count; done++) {
    int best = OPW_NO_INDEX;
    for (int i = done; i < schema->step_count; i++) {
      if (!opw_step_ready(&schema->steps[i], known, shaped)) continue;
      if (best == OPW_NO_INDEX || schema->steps[i].kind < schema->steps[best].kind) best = i;
    }
    if (best == OPW_NO_INDEX) explain_stuck(scope, schema, done, known);
    const opw_step next = schema->steps[best];
    for (int i = best; i > done; i--) schema->steps[i] = schema->steps[i - 1];
    schema->steps[done] = next;
    known |= next.binds;
    if (next.kind == OPW_STEP_SHAPE) shaped |= 1U << next.owner;
  }
}

void opw_plan(opw_scope *scope, opw_schema *schema, const opw_formula *conditions, int count) {
  opw_name_set broadcast = 0;
  for (int i = 0; i < schema->input_count; i++) {
    if (schema->inputs[i].has_shape) add_input_steps(scope, schema, i);
    if (schema->inputs[i].broadcast) broadcast |= schema->inputs[i].runs;
  }
  for (opw_name_set rest = broadcast; rest; rest &= rest - 1) {
    const int run = opw_first(rest);
    add_step(scope, schema, OPW_STEP_BROADCAST, run, (opw_formula){0})->binds = opw_only(run);
  }
  for (opw_name_set rest = schema->lets; rest; rest &= rest - 1) {
    add_step(scope, schema, OPW_STEP_LET, opw_first(rest), schema->names[opw_first(rest)].formula);
  }
  for (int i = 0; i < count; i++) {
    add_step(scope, schema, OPW_STEP_REQUIRE, OPW_NO_INDEX, conditions[i]);
  }
  order_steps(scope, schema);
}
