#include "compiler/analyse/overlap.h"

opw_insts *opw_accesses_by_group(const opw_program *p, const opw_block *block) {
  opw_insts *groups = OPW_NEW(p->scope, opw_insts, p->groups + 1);
  const opw_insts all = opw_flatten(p->scope, block);
  OPW_EACH(inst, &all) {
    if (inst->uses && opw_is_access(inst))
      opw_insts_add(p->scope, &groups[inst->in[0]->group], inst);
  }
  return groups;
}

opw_block *opw_common_block(opw_insts insts) {
  opw_block *block = insts.items[0]->block;
  OPW_EACH(inst, &insts) {
    while (!opw_is_within(inst->block, block)) block = block->parent;
  }
  return block;
}

/* An in-place pair is one piece of memory or two, and so are two items of a list. */
bool opw_offsets_compare(const opw_program *p, const opw_inst *a, const opw_inst *b) {
  if (a->in[0] == b->in[0]) return true;
  const opw_operand *first = opw_operand_behind(p, a->in[0]);
  const opw_operand *second = opw_operand_behind(p, b->in[0]);
  return first && second && !first->strided && !second->strided &&
         opw_width(a->in[0]->type) == opw_width(b->in[0]->type);
}

/* A difference of offsets is taken apart as a number is into digits. For it to be 0, each must be.
 */
typedef struct {
  opw_indices *an;
  opw_facts *facts;
  opw_poly zeros[12];
  int count, budget;
} digits;

static bool cannot_be_zero(digits *d, opw_poly gap);

static bool is_within_radix(digits *d, opw_poly low, opw_poly radix) {
  if (!low.count) return opw_proves_not_zero(d->facts, radix);
  const opw_poly most = opw_poly_plus(radix, -1);
  return opw_proves_not_negative(d->facts, opw_poly_sub(most, low)) &&
         opw_proves_not_negative(d->facts, opw_poly_add(most, low));
}

static bool find_radix(digits *d, const opw_poly *gap, opw_poly *out_high, opw_poly *out_low) {
  int tried[2 * OPW_MAX_TERMS];
  int count = 0;
  for (const opw_monomial *term = gap->terms; term - gap->terms < gap->count; term++) {
    for (int i = -1; i < term->degree && term->degree; i++) {
      const int64_t size = term->factor < 0 ? -term->factor : term->factor;
      const opw_monomial radix =
          i < 0 ? (opw_monomial){size} : (opw_monomial){1, 1, {term->atoms[i]}};
      const int key = i < 0 ? -(int)(size % INT32_MAX) : term->atoms[i];
      bool useless = i < 0 ? size == 1 : term->degree == 1 || d->an->atoms[key]->other;
      for (int j = 0; j < count; j++) useless |= tried[j] == key;
      if (useless || count == OPW_COUNT(tried)) continue;
      tried[count++] = key;
      *out_high = opw_poly_divide(gap, radix, out_low);
      if (is_within_radix(d, *out_low, opw_poly_of_term(radix))) return true;
    }
  }
  return false;
}

static bool is_zero(const digits *d, opw_poly poly) {
  bool zero = !poly.count;
  for (int i = 0; i < d->count; i++)
    zero |= opw_poly_same(poly, d->zeros[i]) || !opw_poly_add(poly, d->zeros[i]).count;
  return zero;
}

/* Two numbers with the same remainder and the same quotient are the same. */
static bool rejoin_digits(digits *d) {
  for (int i = 0; i < d->count; i++) {
    const opw_monomial *terms = d->zeros[i].terms;
    if (d->zeros[i].count != 2 || terms[0].degree != 1 || terms[1].degree != 1 ||
        terms[0].factor != -terms[1].factor)
      continue;
    const opw_atom *a = d->an->atoms[terms[0].atoms[0]];
    const opw_atom *b = d->an->atoms[terms[1].atoms[0]];
    if (a->code != IR_REM || b->code != IR_REM || !opw_poly_same(a->y, b->y)) continue;
    const opw_poly whole = opw_poly_sub(a->x, b->x);
    if (is_zero(d, whole) || !is_zero(d, opw_poly_sub(opw_poly_quotient(d->an, a->x, a->y),
                                                      opw_poly_quotient(d->an, b->x, b->y))))
      continue;
    return cannot_be_zero(d, whole);
  }
  return false;
}

static bool cannot_be_zero(digits *d, opw_poly gap) {
  if (gap.count < 1 || --d->budget < 0) return false;
  if (opw_proves_not_zero(d->facts, gap)) return true;
  opw_poly high;
  opw_poly low;
  if (find_radix(d, &gap, &high, &low)) return cannot_be_zero(d, high) || cannot_be_zero(d, low);
  if (d->count == OPW_COUNT(d->zeros)) return false;
  d->zeros[d->count++] = gap;
  return rejoin_digits(d);
}

/* With a loop, `b` is in a round whose index is the higher. */
static bool may_meet(opw_indices *an, opw_inst *a, opw_inst *b, const opw_inst *loop) {
  if (!opw_offsets_compare(an->p, a, b) || an->effort < 0) return true;
  const int other = loop ? loop->arms[0]->loops : 0;
  const opw_poly gap = opw_poly_sub(opw_poly_of(an, b->in[1], other), opw_poly_of(an, a->in[1], 0));
  if (!gap.count) return true;
  digits d = {an, opw_new_facts(an), .budget = 24};
  an->effort -= 10;
  opw_assume_run(d.facts, a, 0);
  opw_assume_run(d.facts, b, other);
  if (loop) {
    opw_inst *index = opw_index_of(loop);
    opw_assume_not_negative(
        d.facts,
        opw_poly_plus(opw_poly_sub(opw_poly_of(an, index, other), opw_poly_of(an, index, 0)), -1));
  }
  return !cannot_be_zero(&d, gap);
}

/* The branch that they are in different arms of, or NULL. */
static const opw_inst *parting(opw_inst *a, opw_inst *b) {
  const opw_block *common = opw_common_block((opw_insts){(opw_inst *[]){a, b}, 2});
  const opw_inst *around = opw_in_block(a, common);
  return a != b && around == opw_in_block(b, common) ? around : NULL;
}

bool opw_may_meet_across(opw_indices *an, opw_inst *a, opw_inst *b, const opw_inst *loop) {
  const opw_inst *branch = parting(a, b);
  if (branch && branch->in[0]->level < loop->arms[0]->loops) return false;
  const bool same_place = a->block == b->block && a->in[1] == b->in[1];
  return may_meet(an, a, b, loop) || (!same_place && may_meet(an, b, a, loop));
}

bool opw_may_meet_within(opw_indices *an, opw_inst *a, opw_inst *b, const opw_block *block,
                         bool ordered) {
  const opw_block *common = opw_common_block((opw_insts){(opw_inst *[]){a, b}, 2});
  const bool b_first = opw_in_block(b, common)->position < opw_in_block(a, common)->position;
  if (a != b && !parting(a, b) && !(ordered && b_first) && may_meet(an, a, b, NULL)) return true;
  for (; common != block; common = common->parent) {
    if (common->owner->code == IR_LOOP && opw_may_meet_across(an, a, b, common->owner)) return true;
  }
  return false;
}

bool opw_keeps_to(opw_indices *an, opw_insts accesses, const opw_window *window) {
  OPW_EACH(access, &accesses) {
    opw_facts *facts = opw_new_facts(an);
    opw_assume_run(facts, access, 0);
    const opw_poly place = opw_poly_sub(opw_poly_of(an, access->in[1], 0), window->start);
    if (!opw_proves_not_negative(facts, place) ||
        !opw_proves_not_negative(facts, opw_poly_plus(opw_poly_sub(window->size, place), -1)))
      return false;
  }
  return true;
}

static opw_window window_of_slice(opw_indices *an, opw_insts accesses, opw_poly elements) {
  opw_window window = {an->p->body, .size = elements};
  if (elements.count < 0) return (opw_window){0};
  if (!an->p->sliced) return window;
  const opw_poly items = opw_parallel_items(an);
  opw_poly rest = OPW_UNKNOWN_POLY;
  const opw_poly each = items.count == 1 ? opw_poly_divide(&elements, items.terms[0], &rest) : rest;
  const opw_poly begin = opw_slice_edge(an, OPW_SLICE_BEGIN);
  window.start = opw_poly_mul(begin, each);
  window.size = opw_poly_mul(opw_poly_sub(opw_slice_edge(an, OPW_SLICE_END), begin), each);
  return !rest.count && opw_keeps_to(an, accesses, &window) ? window : (opw_window){0};
}

opw_window opw_find_window(opw_indices *an, opw_insts accesses, opw_poly elements) {
  opw_window window = window_of_slice(an, accesses, elements);
  if (!window.block || !accesses.count) return window;
  const opw_block *common = opw_common_block(accesses);
  const opw_poly offset = opw_poly_of(an, accesses.items[0]->in[1], 0);
  while (window.block != common) {
    const opw_inst *loop = opw_in_block(common->owner, window.block);
    if (loop->code != IR_LOOP || loop->in[2]) break;
    const opw_poly index = opw_poly_of(an, opw_index_of(loop), 0);
    const opw_poly from = opw_poly_of(an, loop->in[0], 0);
    opw_window inner = {loop->arms[0],
                        .size = opw_poly_coefficient(&offset, index.terms[0].atoms[0])};
    inner.start = opw_poly_add(window.start, opw_poly_mul(opw_poly_sub(index, from), inner.size));
    const opw_poly rounds = opw_poly_sub(opw_poly_of(an, loop->in[1], 0), from);
    opw_facts *facts = opw_new_facts(an);
    opw_assume_run(facts, loop, 0);
    if (opw_level_of_poly(an, &inner.size) || !opw_proves_not_negative(facts, rounds) ||
        !opw_proves_equal(facts, opw_poly_mul(rounds, inner.size), window.size) ||
        !opw_keeps_to(an, accesses, &inner))
      break;
    window = inner;
  }
  return window;
}

static opw_poly rounds_of(opw_indices *an, const opw_block *arm, const opw_block *block,
                          const opw_inst *given) {
  const opw_inst *owner = arm->owner;
  if (owner->code == IR_IF) {
    const bool taken = arm == owner->arms[0] && owner->in[0]->code == IR_PRESENT &&
                       owner->in[0]->in[0]->integer == given->integer &&
                       owner->in[0]->in[0]->code == IR_POINTER;
    return taken ? opw_poly_constant(1) : OPW_UNKNOWN_POLY;
  }
  const opw_poly rounds =
      opw_poly_sub(opw_poly_of(an, owner->in[1], 0), opw_poly_of(an, owner->in[0], 0));
  const bool plain = !owner->in[2] && opw_level_of_poly(an, &rounds) <= block->loops &&
                     opw_proves_not_negative(opw_new_facts(an), rounds);
  return plain ? rounds : OPW_UNKNOWN_POLY;
}

opw_poly opw_count_runs(opw_indices *an, opw_insts insts, const opw_block *block,
                        const opw_inst *given) {
  opw_poly total = {0};
  OPW_EACH(inst, &insts) {
    opw_poly runs = opw_poly_constant(1);
    for (const opw_block *arm = inst->block; arm != block; arm = arm->parent)
      runs = opw_poly_mul(runs, rounds_of(an, arm, block, given));
    total = opw_poly_add(total, runs);
  }
  return total;
}
