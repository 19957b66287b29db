/* Proofs that a polynomial is not negative. The atom of the highest rank is replaced by one of its
 * bounds, and so on until only sizes are left. Failing to prove is always safe. */
#include <stdio.h>
#include <string.h>

#include "compiler/analyse/indices.h"

enum { MOST_FACTS = 96, MOST_CHOICES = 8, MOST_STEPS = 300, DEEPEST = 24 };

typedef struct {
  opw_poly poly;
  int top;
} fact;

/* Two conditions of which at least one has the given truth. */
typedef struct {
  opw_inst *conditions[2];
  bool truths[2];
  int other;
} choice;

struct opw_facts {
  opw_indices *an;
  fact *facts[MOST_FACTS]; /* each is not negative */
  opw_poly *unequal[MOST_CHOICES];
  choice choices[MOST_CHOICES];
  int included[MOST_FACTS]; /* the atoms whose bounds are among the facts */
  int count, unequal_count, choice_count, included_count, steps;
};

static bool ranks_above(const opw_indices *an, int a, int b) {
  return b < 0 || an->atoms[a]->rank > an->atoms[b]->rank ||
         (an->atoms[a]->rank == an->atoms[b]->rank && a > b);
}

static int top_atom(const opw_indices *an, const opw_poly *poly) {
  int top = -1;
  for (const opw_monomial *term = poly->terms; term - poly->terms < poly->count; term++) {
    for (int i = 0; i < term->degree; i++)
      top = ranks_above(an, term->atoms[i], top) ? term->atoms[i] : top;
  }
  return top;
}

static bool plainly_not_negative(const opw_indices *an, const opw_poly *poly) {
  bool plain = poly->count >= 0;
  for (const opw_monomial *term = poly->terms; term - poly->terms < poly->count; term++) {
    plain &= term->factor > 0;
    for (int i = 0; i < term->degree; i++) plain &= an->atoms[term->atoms[i]]->never_negative;
  }
  return plain;
}

static bool prove(opw_facts *f, const opw_poly *goal, int depth);

static bool prove_of(opw_facts *f, opw_poly goal, int depth) { return prove(f, &goal, depth); }

/* `slope` is the goal's coefficient of the atom, made positive by `sign`. */
static bool prove_by(opw_facts *f, const opw_poly *goal, const opw_poly *slope, int sign,
                     const fact *bound, int depth) {
  opw_poly own = opw_poly_coefficient(&bound->poly, bound->top);
  if (sign < 0) own = opw_poly_negate(own);
  if (own.count < 1 || opw_poly_has(&own, bound->top) || !prove(f, &own, depth)) return false;
  opw_poly rest = OPW_UNKNOWN_POLY;
  const opw_poly times = own.count == 1 ? opw_poly_divide(slope, own.terms[0], &rest) : rest;
  if (!rest.count && prove(f, &times, depth))
    return prove_of(f, opw_poly_sub(*goal, opw_poly_mul(times, bound->poly)), depth);
  /* For whole numbers and a positive k, k * goal > -k is enough. */
  const opw_poly scaled = opw_poly_plus(opw_poly_mul(own, opw_poly_plus(*goal, 1)), -1);
  return prove_of(f, opw_poly_plus(own, -1), depth) &&
         prove_of(f, opw_poly_sub(scaled, opw_poly_mul(*slope, bound->poly)), depth);
}

static bool prove(opw_facts *f, const opw_poly *goal, int depth) {
  if (plainly_not_negative(f->an, goal)) return true;
  const int top = top_atom(f->an, goal);
  if (top < 0 || !depth || --f->steps < 0 || --f->an->effort < 0) return false;
  const opw_atom *atom = f->an->atoms[top];
  opw_poly slope = opw_poly_coefficient(goal, top);
  int sign = 1;
  if (!prove(f, &slope, depth - 1)) {
    slope = opw_poly_negate(slope);
    sign = prove(f, &slope, depth - 1) ? -1 : 0;
  }
  for (int i = f->count - 1; sign && i >= 0; i--) {
    if (f->facts[i]->top == top && prove_by(f, goal, &slope, sign, f->facts[i], depth - 1))
      return true;
  }
  const bool either = atom->code == IR_MIN || atom->code == IR_MAX || atom->code == IR_SELECT;
  return either && prove_of(f, opw_poly_replace(*goal, top, atom->x), depth - 1) &&
         prove_of(f, opw_poly_replace(*goal, top, atom->y), depth - 1);
}

static void include(opw_facts *f, const opw_poly *poly);

bool opw_proves_not_negative(opw_facts *f, opw_poly poly) {
  include(f, &poly);
  f->steps = MOST_STEPS;
  return prove(f, &poly, DEEPEST);
}

bool opw_proves_equal(opw_facts *f, opw_poly a, opw_poly b) {
  return opw_proves_not_negative(f, opw_poly_sub(a, b)) &&
         opw_proves_not_negative(f, opw_poly_sub(b, a));
}

/* The runtime refuses a `mut` input that has a step of 0. */
static bool is_written_step(const opw_indices *an, const opw_poly *poly) {
  const opw_inst *inst = poly->count == 1 && poly->terms[0].degree == 1
                             ? an->atoms[poly->terms[0].atoms[0]]->inst
                             : NULL;
  for (int i = 0; inst && inst->code == IR_FIELD && i < an->p->schema->input_count; i++) {
    const opw_operand *input = &an->p->schema->inputs[i];
    if (input->mut && input->strided && inst->integer >= input->stride_slot &&
        inst->integer < input->stride_slot + input->dim_count)
      return true;
  }
  return false;
}

bool opw_proves_not_zero(opw_facts *f, opw_poly poly) {
  for (int i = 0; i < f->unequal_count; i++) {
    if (opw_poly_same(poly, *f->unequal[i]) || !opw_poly_add(poly, *f->unequal[i]).count)
      return true;
  }
  return is_written_step(f->an, &poly) || opw_proves_not_negative(f, opw_poly_plus(poly, -1)) ||
         opw_proves_not_negative(f, opw_poly_plus(opw_poly_negate(poly), -1));
}

void opw_assume_not_negative(opw_facts *f, opw_poly poly) {
  include(f, &poly);
  if (poly.count < 1 || f->count == MOST_FACTS) return;
  fact *added = f->facts[f->count++] = OPW_NEW(f->an->p->scope, fact, 1);
  *added = (fact){poly, top_atom(f->an, &poly)};
  /* A product of sizes is positive only if each is. */
  const opw_monomial *product = &poly.terms[0];
  const opw_poly alone = opw_poly_of_term(*product);
  if (poly.count != 2 || product->degree < 2 || poly.terms[1].degree || poly.terms[1].factor > 0 ||
      !plainly_not_negative(f->an, &alone))
    return;
  for (int i = 0; i < product->degree; i++)
    opw_assume_not_negative(f, opw_poly_plus(opw_poly_atom(product->atoms[i]), -1));
}

static void assume_below(opw_facts *f, opw_poly low, opw_poly high, int gap) {
  opw_assume_not_negative(f, opw_poly_plus(opw_poly_sub(high, low), -gap));
}

static void bound_by_contract(opw_facts *f, const opw_atom *atom, opw_poly self) {
  const opw_schema *schema = f->an->p->schema;
  const opw_inst *memory = atom->inst->in[0];
  const opw_operand *input = memory->group ? NULL : opw_operand_behind(f->an->p, memory);
  if (!input || !input->low.expr || input->several) return;
  if (input->other.expr &&
      (!opw_always_holds(schema, input->other.expr->reads) ||
       !opw_proves_not_zero(f, opw_poly_sub(self, opw_poly_of_rule(f->an, input->other.expr)))))
    return;
  if (opw_always_holds(schema, input->low.expr->reads))
    assume_below(f, opw_poly_of_rule(f->an, input->low.expr), self, 0);
  if (opw_always_holds(schema, input->high.expr->reads))
    assume_below(f, self, opw_poly_of_rule(f->an, input->high.expr), 1);
}

static void bound_symbol(opw_facts *f, const opw_atom *atom, opw_poly self) {
  opw_inst *inst = atom->inst;
  if (inst->code == IR_INDEX) {
    const opw_poly from = opw_poly_of(f->an, inst->block->owner->in[0], atom->other);
    const opw_poly to = opw_poly_of(f->an, inst->block->owner->in[1], atom->other);
    assume_below(f, from, to, 1);
    assume_below(f, from, self, 0);
    assume_below(f, self, to, 1);
    if (opw_poly_same(from, opw_slice_edge(f->an, OPW_SLICE_BEGIN)) &&
        opw_poly_same(to, opw_slice_edge(f->an, OPW_SLICE_END)))
      assume_below(f, opw_poly_constant(0), opw_parallel_items(f->an), 1);
  } else if (inst->code == IR_FIELD &&
             (inst->integer == OPW_SLICE_END || inst->integer == OPW_SLICE_BEGIN)) {
    assume_below(f, self,
                 inst->integer == OPW_SLICE_END ? opw_parallel_items(f->an)
                                                : opw_slice_edge(f->an, OPW_SLICE_END),
                 0);
  } else if (inst->code == IR_LOAD) {
    bound_by_contract(f, atom, self);
  } else if (inst->code == IR_AND && inst->in[1]->code == IR_CONSTANT &&
             inst->in[1]->integer >= 0) {
    assume_below(f, self, opw_poly_constant(inst->in[1]->integer), 0);
  }
}

static void bound_division(opw_facts *f, const opw_atom *atom, opw_poly self) {
  if (!opw_proves_not_negative(f, atom->x) || !opw_proves_not_negative(f, atom->y)) return;
  opw_assume_not_negative(f, self);
  /* It may come from a rule, or from a place that did not run, so its divisor may be 0. */
  if (!opw_proves_not_negative(f, opw_poly_plus(atom->y, -1))) return;
  const opw_poly whole = opw_poly_mul(opw_poly_quotient(f->an, atom->x, atom->y), atom->y);
  if (atom->code == IR_REM) {
    assume_below(f, self, atom->y, 1);
  } else {
    assume_below(f, whole, atom->x, 0);
    assume_below(f, atom->x, opw_poly_add(whole, atom->y), 1);
  }
}

static void include_atom(opw_facts *f, int number) {
  for (int i = 0; i < f->included_count; i++) {
    if (f->included[i] == number) return;
  }
  if (f->included_count == MOST_FACTS) return;
  f->included[f->included_count++] = number;
  const opw_atom *atom = f->an->atoms[number];
  const opw_poly self = opw_poly_atom(number);
  include(f, &atom->x);
  include(f, &atom->y);
  if (atom->never_negative) opw_assume_not_negative(f, self);
  if (atom->inst) {
    bound_symbol(f, atom, self);
  } else if (atom->code == IR_DIV || atom->code == IR_REM) {
    bound_division(f, atom, self);
  } else {
    for (int i = 0; i < 2; i++) {
      const opw_poly side = i ? atom->y : atom->x;
      assume_below(f, atom->code == IR_MIN ? self : side, atom->code == IR_MIN ? side : self, 0);
    }
  }
}

static void include(opw_facts *f, const opw_poly *poly) {
  for (const opw_monomial *term = poly->terms; term - poly->terms < poly->count; term++) {
    for (int i = 0; i < term->degree; i++) include_atom(f, term->atoms[i]);
  }
}

/* Says that x and y, in that order, compare so. */
static void assume_order(opw_facts *f, opw_code code, opw_poly x, opw_poly y) {
  const opw_poly gap = opw_poly_sub(y, x);
  if (code != IR_NE) {
    assume_below(f, x, y, code == IR_LT);
    if (code == IR_EQ) assume_below(f, y, x, 0);
  } else if (gap.count > 0 && f->unequal_count < MOST_CHOICES) {
    *(f->unequal[f->unequal_count++] = OPW_NEW(f->an->p->scope, opw_poly, 1)) = gap;
  }
  const bool zero_remainder = code == IR_EQ && !y.count && x.count == 1 && x.terms[0].degree == 1;
  const opw_atom *remainder = zero_remainder ? f->an->atoms[x.terms[0].atoms[0]] : NULL;
  if (remainder && remainder->code == IR_REM)
    assume_order(f, IR_EQ,
                 opw_poly_mul(opw_poly_quotient(f->an, remainder->x, remainder->y), remainder->y),
                 remainder->x);
}

typedef struct {
  opw_code code; /* IR_CONSTANT if it is no comparison of signed integers */
  opw_poly x, y;
} order;

static order order_of(opw_facts *f, opw_inst *test, bool truth, int other) {
  if (!opw_is_comparison(test) || !opw_is_signed(test->in[0]->type)) return (order){IR_CONSTANT};
  const opw_poly x = opw_poly_of(f->an, test->in[0], other);
  const opw_poly y = opw_poly_of(f->an, test->in[1], other);
  if (truth) return (order){test->code, x, y};
  if (test->code <= IR_NE) return (order){test->code == IR_EQ ? IR_NE : IR_EQ, x, y};
  return (order){test->code == IR_LT ? IR_LE : IR_LT, y, x};
}

/* The two sides of && or ||, which may have been made into a branch. */
static bool split_logic(opw_inst *test, opw_inst **out_sides, bool *out_and) {
  if (test->code == IR_AND || test->code == IR_OR) {
    *out_and = test->code == IR_AND;
    memcpy(out_sides, test->in, 2 * sizeof(opw_inst *));
    return true;
  }
  if (test->code != IR_MERGE) return false;
  *out_and = opw_is_value(test->in[2], 0);
  out_sides[0] = test->in[0]->in[0];
  out_sides[1] = test->in[*out_and ? 1 : 2];
  return *out_and || opw_is_value(test->in[1], 1);
}

static void assume(opw_facts *f, opw_inst *test, bool truth, int other, int depth) {
  opw_inst *sides[2];
  bool is_and = false;
  if (!depth) return;
  if (test->code == IR_NOT) {
    assume(f, test->in[0], !truth, other, depth - 1);
  } else if (!split_logic(test, sides, &is_and)) {
    const order known = order_of(f, test, truth, other);
    if (known.code != IR_CONSTANT) assume_order(f, known.code, known.x, known.y);
  } else if (is_and == truth) {
    for (int i = 0; i < 2; i++) assume(f, sides[i], truth, other, depth - 1);
  } else if (test->code != IR_MERGE && f->choice_count < MOST_CHOICES) {
    f->choices[f->choice_count++] = (choice){{sides[0], sides[1]}, {truth, truth}, other};
  }
}

static bool refutes(opw_facts *f, opw_inst *test, bool truth, int other) {
  const order opposite = order_of(f, test, !truth, other);
  const opw_poly gap = opw_poly_sub(opposite.y, opposite.x);
  if (opposite.code == IR_NE) return opw_proves_not_zero(f, gap);
  return opposite.code >= IR_LT &&
         opw_proves_not_negative(f, opw_poly_plus(gap, -(opposite.code == IR_LT)));
}

static void settle_choices(opw_facts *f) {
  for (int i = 0; i < f->choice_count; i++) {
    const choice open = f->choices[i];
    for (int side = 0; side < 2; side++) {
      if (refutes(f, open.conditions[side], open.truths[side], open.other))
        assume(f, open.conditions[!side], open.truths[!side], open.other, 4);
    }
  }
  f->choice_count = 0;
}

static bool always_fails(const opw_block *arm) {
  OPW_EACH(inst, arm)
    if (inst->code == IR_FAIL) return true;
  return false;
}

/* The block's first few branches that have an arm that fails. */
static const opw_insts *guards_of(opw_indices *an, const opw_block *block) {
  char key[32];
  snprintf(key, sizeof key, "%p", (const void *)block);
  opw_insts *guards = opw_table_get(&an->guards, key);
  if (guards) return guards;
  guards = OPW_NEW(an->p->scope, opw_insts, 1);
  OPW_EACH(inst, block) {
    if (inst->code == IR_IF && guards->count < MOST_CHOICES &&
        (always_fails(inst->arms[0]) || always_fails(inst->arms[1])))
      opw_insts_add(an->p->scope, guards, inst);
  }
  opw_table_put(an->p->scope, &an->guards, opw_format(an->p->scope, "%s", key), guards);
  return guards;
}

static void assume_reached(opw_facts *f, const opw_inst *inst, int other) {
  const opw_block *block = inst->block;
  const opw_inst *owner = block->owner;
  if (owner) assume_reached(f, owner, other);
  if (owner && owner->code == IR_IF) assume(f, owner->in[0], block == owner->arms[0], other, 6);
  if (owner && owner->code == IR_LOOP)
    include_atom(f, opw_atom_of(f->an, opw_index_of(owner), other));
  OPW_EACH(guard, guards_of(f->an, block)) {
    if (guard->position < inst->position)
      assume(f, guard->in[0], !always_fails(guard->arms[0]), other, 6);
  }
}

void opw_assume_run(opw_facts *f, const opw_inst *inst, int other) {
  assume_reached(f, inst, other);
  settle_choices(f);
  /* A value that was met before it was known not to be its range's extra one. */
  for (int i = 0, count = f->included_count; f->unequal_count && i < count; i++) {
    const opw_atom *atom = f->an->atoms[f->included[i]];
    if (atom->inst && atom->inst->code == IR_LOAD)
      bound_by_contract(f, atom, opw_poly_atom(f->included[i]));
  }
}

static void assume_rule(opw_facts *f, const opw_expr *rule) {
  if (rule->op == OPW_AND) {
    assume_rule(f, rule->left);
    assume_rule(f, rule->right);
  } else if (opw_compares(rule->op) && opw_always_holds(f->an->p->schema, rule->reads)) {
    static const opw_code codes[] = {IR_EQ, IR_NE, IR_LT, IR_LE, IR_LT, IR_LE};
    const bool swapped = rule->op >= OPW_GT;
    assume_order(f, codes[rule->op - OPW_EQ],
                 opw_poly_of_rule(f->an, swapped ? rule->right : rule->left),
                 opw_poly_of_rule(f->an, swapped ? rule->left : rule->right));
  }
}

opw_facts *opw_new_facts(opw_indices *an) {
  opw_facts *f = OPW_NEW(an->p->scope, opw_facts, 1);
  if (an->required) return memcpy(f, an->required, sizeof *f);
  const opw_schema *schema = an->p->schema;
  f->an = an;
  for (int i = 0; i < schema->step_count && f->count < MOST_FACTS / 3; i++) {
    if (schema->steps[i].kind == OPW_STEP_REQUIRE) assume_rule(f, schema->steps[i].formula.expr);
  }
  /* Their atoms may have more bounds once more is known. */
  f->included_count = 0;
  an->required = f;
  return opw_new_facts(an);
}
