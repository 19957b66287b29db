/* A local search for values that meet a rule. The interpreter says what each part of a broken
 * condition comes to, and those values are the hints for what to try. */
#include <math.h>
#include <string.h>

#include "sampling/draft.h"
#include "sampling/random.h"
#include "schema/match/bind.h"
#include "schema/match/steps.h"

enum { MOST_HINTS = 64, MOST_BROKEN = 32 };

typedef struct {
  opw_name_set reads;
  const opw_expr *expr; /* may be NULL */
  double gap;
} breach;

typedef struct {
  opw_match *match;
  double distance;
  breach broken[MOST_BROKEN];
  int count;
} verdict;

static void note(verdict *v, opw_name_set reads, const opw_expr *expr, double gap) {
  if (gap == 0) return;
  v->distance += 2 - 1 / (1 + log1p(fabs(gap)));
  if (v->count < MOST_BROKEN) v->broken[v->count++] = (breach){reads, expr, gap};
}

static bool number_of(opw_match *match, const opw_expr *expr, double *out) {
  opw_slot value;
  if (expr->type != OPW_INT && expr->type != OPW_FLOAT) return false;
  if (!opw_eval(match, expr, &value)) return false;
  *out = expr->type == OPW_FLOAT ? value.real : (double)value.integer;
  return isfinite(*out);
}

static void weigh_condition(verdict *v, const opw_expr *expr) {
  opw_slot holds;
  if (opw_eval_condition(v->match, expr, &holds) && holds.integer) return;
  if (expr->op == OPW_AND) {
    weigh_condition(v, expr->left);
    weigh_condition(v, expr->right);
    return;
  }
  double left = 0;
  double right = 0;
  const bool numeric = opw_compares(expr->op) && number_of(v->match, expr->left, &left) &&
                       number_of(v->match, expr->right, &right);
  note(v, expr->reads, expr, numeric && left != right ? left - right : 1);
}

static void bind_names(const opw_draft *draft, opw_match *match, opw_value *args) {
  const opw_schema *schema = draft->schema;
  for (int i = 0; i < schema->input_count; i++)
    args[i].kind = draft->absent_inputs >> i & 1 ? OPW_NONE : OPW_TENSOR;
  for (int i = 0; i < schema->attr_count; i++)
    args[schema->input_count + i] = opw_drawn_attribute(draft, i);
  match->schema = schema;
  match->args = args;
  match->trace = NULL;
  match->known = match->typed = 0;
  match->vague = false;
  match->absent = opw_absent_axes(draft);
  memset(match->source, OPW_NO_INDEX, sizeof match->source);
  memset(match->slots, 0, sizeof match->slots);
  for (int i = schema->attr_count; i < schema->name_count; i++) {
    const opw_drawn *drawn = &draft->names[i];
    const bool absent = match->absent & opw_only(i);
    if (schema->names[i].kind == OPW_NAME_RUN) {
      opw_bind_run(match, i, &drawn->items->integer, absent ? 0 : drawn->count, OPW_NO_INDEX);
    } else if (schema->names[i].kind == OPW_NAME_ITEMS) {
      opw_list_slots(match, i)[0].pointer = drawn->items;
      opw_list_slots(match, i)[1].integer = opw_drawn_count(draft, i);
    } else if (schema->names[i].kind == OPW_NAME_AXIS) {
      opw_bind_size(match, i, absent ? 0 : drawn->items[0].integer, OPW_NO_INDEX);
    }
  }
}

static void bind_formula(verdict *v, const opw_draft *draft, int name) {
  const opw_expr *expr = draft->schema->names[name].formula.expr;
  opw_slot value;
  if (!opw_eval(v->match, expr, &value)) {
    value.integer = 0;
    if (expr->reads & v->match->absent) {
      v->match->absent |= opw_only(name);
    } else {
      note(v, expr->reads, expr, 1);
    }
  }
  opw_bind_size(v->match, name, value.integer, OPW_NO_INDEX);
  if (draft->pinned & opw_only(name))
    note(v, expr->reads, expr, (double)value.integer - (double)draft->names[name].items[0].integer);
}

/* Gives the number of elements. */
static double weigh_shape(verdict *v, const opw_operand *operand) {
  int64_t starts[OPW_MAX_RANK + 1] = {0};
  double elements = 1;
  const int count = operand->dim_count < OPW_MAX_RANK ? operand->dim_count : OPW_MAX_RANK;
  for (int i = 0; i < count; i++) {
    const opw_dim *dim = &operand->dims[i];
    opw_slot size = {-1};
    const opw_slot *list = &(opw_slot[]){{.pointer = &size}, {1}}[0];
    if (dim->kind == OPW_DIM_RUN) {
      list = opw_list_slots(v->match, dim->name);
    } else if (!opw_eval(v->match, dim->size.expr, &size)) {
      size.integer = -1;
    }
    for (int64_t axis = 0; axis < list[1].integer; axis++) {
      const double length = (double)((const int64_t *)list[0].pointer)[axis];
      note(v, dim->size.expr->reads, dim->size.expr, fmin(length, 0));
      elements *= length;
    }
    starts[i + 1] = starts[i] + list[1].integer;
  }
  for (int i = 0; i < count; i++) {
    const opw_expr *position = operand->dims[i].position.expr;
    double at = 0;
    if (!position || !number_of(v->match, position, &at)) continue;
    note(v, position->reads | operand->runs, position,
         at - (double)(starts[i] - (at < 0 ? starts[count] : 0)));
  }
  return elements;
}

/* What the fillers need: a range with something in it, and a sum that the lengths can reach. */
static void weigh_contract(verdict *v, const opw_operand *input, double elements) {
  double low = 0;
  double high = 0;
  const bool has_other = input->other.expr && !(input->other.expr->reads & v->match->absent);
  if (input->low.expr && !has_other && elements > 0 && number_of(v->match, input->low.expr, &low) &&
      number_of(v->match, input->high.expr, &high) && low >= high) {
    const opw_name_set reads = input->low.expr->reads | input->high.expr->reads;
    if (!(reads & v->match->absent))
      note(v, reads | input->reads, input->high.expr, low - high + 1);
  }
  const opw_expr *total = input->total.expr;
  if (!total || total->reads & v->match->absent || !number_of(v->match, total, &high)) return;
  const bool may_be_empty = input->low.expr || input->fill_low.expr || high == 0;
  if (elements == 0 ? high != 0 : high < elements && !may_be_empty)
    note(v, total->reads | input->reads, total, high - elements);
}

static void weigh_operand(verdict *v, const opw_operand *operand, bool is_input) {
  int64_t count = 1;
  if (operand->any) return;
  if (opw_match_count(v->match, operand, &count) || (is_input && count > OPW_MOST_DRAWN_ITEMS)) {
    note(v, ~(opw_name_set)0, operand->count.expr, 1);
    return;
  }
  for (int64_t item = 0; item < count; item++) {
    opw_select_item(v->match, operand, item);
    const double elements = weigh_shape(v, operand);
    if (is_input) weigh_contract(v, operand, elements);
  }
}

static verdict weigh(const opw_draft *draft, opw_match *match, opw_value *args) {
  const opw_schema *schema = draft->schema;
  verdict v = {match};
  bind_names(draft, match, args);
  if (opw_bind_attrs(match)) {
    note(&v, ~(opw_name_set)0, NULL, INFINITY);
    v.distance = OPW_MAX_STEPS;
    return v;
  }
  /* A let that a call solves backwards comes before what it reads, so go round until all are done.
   */
  for (opw_name_set rest = schema->lets | schema->chosen, before = 0; rest != before;) {
    before = rest;
    for (opw_name_set open = rest; open; open &= open - 1) {
      if (schema->names[opw_first(open)].formula.expr->reads & rest) continue;
      bind_formula(&v, draft, opw_first(open));
      rest &= ~opw_only(opw_first(open));
    }
  }
  for (const opw_step *step = schema->steps; step < schema->steps + schema->step_count; step++) {
    if (step->kind == OPW_STEP_REQUIRE) weigh_condition(&v, step->formula.expr);
  }
  for (int i = 0; i < schema->input_count + schema->output_count; i++) {
    const bool is_input = i < schema->input_count;
    if (!is_input || args[i].kind) weigh_operand(&v, opw_operand_of(schema, i), is_input);
  }
  return v;
}

double opw_bind_draft(const opw_draft *draft, opw_match *match, opw_value *args) {
  return weigh(draft, match, args).distance;
}

typedef struct {
  double numbers[MOST_HINTS];
  const char *text;
  int count;
} hints;

static void gather(opw_match *match, const opw_expr *expr, hints *found, uint64_t *random) {
  if (!expr) return;
  if (expr->op == OPW_CONSTANT && expr->type == OPW_STRING &&
      (!found->text || opw_one_in(random, 2)))
    found->text = expr->constant.pointer;
  if (found->count < MOST_HINTS)
    found->count += number_of(match, expr, &found->numbers[found->count]);
  if (!opw_reads_list(expr->op)) gather(match, expr->left, found, random);
  gather(match, expr->right, found, random);
}

static opw_name_set through_lets(const opw_schema *schema, opw_name_set names) {
  for (opw_name_set seen = 0, open; (open = names & (schema->lets | schema->chosen) & ~seen);) {
    seen |= opw_only(opw_first(open));
    names |= schema->names[opw_first(open)].formula.expr->reads;
  }
  if (names & schema->indices) names |= schema->input_counts;
  const opw_name_set all =
      schema->name_count ? ~(opw_name_set)0 >> (OPW_MAX_NAMES - schema->name_count) : 0;
  return names & all & ~(schema->lets | schema->chosen | schema->indices);
}

static double suggest(double now, double hint, double gap, bool whole, uint64_t *random) {
  const double sign = opw_one_in(random, 2) ? 1 : -1;
  switch (opw_random_below(random, 6)) {
    case 0: return hint;
    case 1: return hint + sign * (whole ? 1 : 0.25);
    case 2: return now + sign * gap;
    case 3: return hint > 0 && whole ? fmax(1, ceil(now / hint)) * hint : (now + hint) / 2;
    case 4: return now + sign * (whole ? (double)(1 + opw_random_below(random, 3)) : now / 2);
    default: return sign > 0 ? now * 2 : now / 2;
  }
}

static void change(opw_draft *draft, int name, const hints *found, double gap, uint64_t *random) {
  const opw_schema *schema = draft->schema;
  opw_drawn *drawn = &draft->names[name];
  const opw_kind kind = opw_item_kind(schema, name);
  const bool is_attr = name < schema->attr_count;
  const double hint = found->count ? found->numbers[opw_random_below(random, found->count)] : 1;
  const bool resizable =
      is_attr ? opw_is_list(schema, name) && schema->attrs[name].length == OPW_NO_INDEX
              : schema->names[name].kind == OPW_NAME_RUN;
  if (kind == OPW_STRING && found->text && !schema->attrs[name].choices.count) {
    *drawn = (opw_drawn){1, {{.pointer = found->text}}};
  } else if (resizable && opw_one_in(random, 3)) {
    drawn->count = (int)fmin(fmax(suggest(drawn->count, hint, gap, true, random), 0), 8);
  } else if ((kind != OPW_INT && kind != OPW_FLOAT) || drawn->count < 1 || opw_one_in(random, 8)) {
    opw_draw_name(draft, name, OPW_SMALL, random);
  } else {
    const int count = opw_drawn_count(draft, name);
    opw_slot *item =
        &drawn->items[opw_random_below(random, count > 1 ? count : 1) % OPW_MOST_DRAWN_ITEMS];
    if (kind == OPW_FLOAT) {
      item->real = suggest(item->real, hint, gap, false, random);
      return;
    }
    /* Emptiness meets most conditions and tests little, so it is the last resort. */
    const double least =
        is_attr ? -0x1p40 : !opw_one_in(random, opw_counts_a_side_list(schema, name) ? 2 : 64);
    item->integer =
        (int64_t)fmin(fmax(suggest((double)item->integer, hint, gap, true, random), least), 0x1p40);
  }
}

bool opw_solve_draft(opw_draft *draft, opw_name_set kept, int tries, uint64_t *random) {
  opw_error ignored;
  opw_match match = {.error = &ignored};
  opw_value args[OPW_MAX_ARGUMENTS];
  for (; tries > 0; tries--) {
    const verdict now = weigh(draft, &match, args);
    if (!now.count) return true;
    const breach *worst = &now.broken[opw_random_below(random, now.count)];
    const opw_name_set free = through_lets(draft->schema, worst->reads) & ~(draft->pinned | kept);
    if (!free) return false;
    hints found = {.count = 0};
    gather(&match, worst->expr, &found, random);
    const int name = opw_random_member(random, free);
    const opw_drawn before = draft->names[name];
    change(draft, name, &found, isfinite(worst->gap) ? worst->gap : 1, random);
    /* A step that mends this condition may break another, which is then mended in its turn. */
    if (weigh(draft, &match, args).distance >= now.distance && !opw_one_in(random, 16))
      draft->names[name] = before;
  }
  return !weigh(draft, &match, args).count;
}
