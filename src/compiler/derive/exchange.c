/* The reverse of `for t: for k: sum += w[k] * x[t + k]` adds to d_w[k] in its inner loop, a little
 * for each t. With the loops exchanged, that is one sum for each k, and the inner loop runs along
 * memory. */
#include "compiler/derive/steps.h"

typedef struct {
  opw_copier copier;
  opw_program *from;
  opw_indices *an;
  const opw_inst *left_out; /* the inner loop, while the rest of the outer one is copied */
  const opw_inst *lead_in;  /* the outer loop, while only its arithmetic is copied */
  opw_insts assumed;        /* comparisons that the new range makes true */
  bool any;
} exchanger;

static opw_inst *only_inner_loop(const opw_inst *outer) {
  opw_inst *inner = NULL;
  OPW_EACH(inst, outer->arms[0]) {
    if (inst->uses && (opw_is_local(inst) || (inst->arms[0] && (inner || inst->code == IR_IF))))
      return NULL;
    if (inst->uses && inst->code == IR_LOOP) inner = inst;
  }
  return inner && !outer->in[2] && !inner->in[2] && !opw_is_inside(inner->in[0], outer) &&
                 !opw_is_inside(inner->in[1], outer)
             ? inner
             : NULL;
}

static bool is_only_added_to(opw_insts all, int group) {
  OPW_EACH(inst, &all) {
    if (inst->uses && opw_is_access(inst) && inst->code != IR_ADD_TO && inst->in[0]->group == group)
      return false;
  }
  return true;
}

static bool reads_carry(const opw_inst *value, const opw_inst *outer, int *budget) {
  if (!value || !opw_is_inside(value, outer)) return false;
  bool reads = --*budget < 0 || value->code == IR_CARRY;
  for (int i = 0; i < 3; i++) reads = reads || reads_carry(value->in[i], outer, budget);
  return reads;
}

/* -1 unless the access moves by 0 or 1 elements with the outer index. */
static int64_t outer_step(exchanger *e, const opw_inst *access, const opw_inst *outer) {
  const int index = opw_atom_of(e->an, opw_index_of(outer), 0);
  const opw_poly offset = opw_poly_of(e->an, access->in[1], 0);
  const opw_poly slope = opw_poly_coefficient(&offset, index);
  int64_t step = 0;
  return opw_poly_is_constant(&slope, &step) && step <= 1 ? step : -1;
}

static bool gains(exchanger *e, const opw_inst *outer, const opw_inst *inner) {
  enum { LONGEST = 200 };
  const opw_insts all = opw_flatten(e->from->scope, outer->arms[0]);
  opw_insts additions = {0};
  bool stays = false;
  bool moves = false;
  OPW_EACH(inst, &all) {
    if (!inst->uses) continue;
    if (all.count > LONGEST || inst->code == IR_FAIL ||
        (opw_is_write(inst) && !opw_is_inside(inst, inner) && inst->code != IR_ADD_TO))
      return false;
    if (!opw_is_inside(inst, inner)) continue;
    if (inst->code == IR_LOOP || inst->code == IR_CARRY || inst->code == IR_STORE ||
        opw_is_local(inst))
      return false;
    if (opw_is_access(inst) && outer_step(e, inst, outer) < 0) return false;
    if (inst->code != IR_ADD_TO) continue;
    if (!is_only_added_to(all, inst->in[0]->group) ||
        reads_carry(inst->in[2], outer, &(int){LONGEST}) ||
        reads_carry(inst->in[1], outer, &(int){LONGEST}))
      return false;
    *(outer_step(e, inst, outer) ? &moves : &stays) = true;
    opw_insts_add(e->from->scope, &additions, inst);
  }
  OPW_EACH(inst, &all) {
    if (inst->uses && inst->code == IR_IF && reads_carry(inst->in[0], outer, &(int){LONGEST}))
      return false;
  }
  return stays && moves && opw_needs_no_write(e->from, additions, outer);
}

/* The condition that all of the inner loop's work is under, if there is one. */
static opw_inst *sole_condition(const opw_inst *inner) {
  opw_inst *branch = NULL;
  OPW_EACH(inst, inner->arms[0]) {
    if (!inst->uses) continue;
    if (opw_is_write(inst) || inst->code == IR_MERGE || (inst->code == IR_IF && branch))
      return NULL;
    if (inst->code == IR_IF) branch = inst;
  }
  if (!branch) return NULL;
  OPW_EACH(inst, branch->arms[1])
    if (inst->uses) return NULL;
  return branch->in[0];
}

static bool is_known_before(const exchanger *e, const opw_poly *poly, const opw_inst *outer,
                            const opw_inst *inner) {
  bool known = poly->count >= 0;
  for (const opw_monomial *term = poly->terms; term - poly->terms < poly->count; term++) {
    for (int i = 0; i < term->degree; i++) {
      const opw_inst *inst = e->an->atoms[term->atoms[i]]->inst;
      known &= inst && (inst == opw_index_of(inner) || !opw_is_inside(inst, outer));
    }
  }
  return known;
}

/* Turns what the condition says of the outer index into the range that it runs over. */
static void narrow_range(exchanger *e, opw_inst *test, opw_inst *outer, const opw_inst *inner,
                         opw_inst **range) {
  if (test->code == IR_AND && e->assumed.count < 8) {
    for (int i = 0; i < 2; i++) narrow_range(e, test->in[i], outer, inner, range);
  }
  if ((test->code != IR_LT && test->code != IR_LE) || !opw_is_signed(test->in[0]->type) ||
      !opw_is_inside(test, inner))
    return;
  const int index = opw_atom_of(e->an, opw_index_of(outer), 0);
  const opw_poly margin = opw_poly_plus(
      opw_poly_sub(opw_poly_of(e->an, test->in[1], 0), opw_poly_of(e->an, test->in[0], 0)),
      -(test->code == IR_LT));
  opw_poly rest;
  const opw_poly slope = opw_poly_divide(&margin, (opw_monomial){1, 1, {index}}, &rest);
  int64_t sign = 0;
  if (!opw_poly_is_constant(&slope, &sign) || (sign != 1 && sign != -1) ||
      !is_known_before(e, &rest, outer, inner))
    return;
  const opw_poly edge = sign > 0 ? opw_poly_negate(rest) : opw_poly_plus(rest, 1);
  range[sign < 0] = opw_emit_binary(e->copier.to, sign > 0 ? IR_MAX : IR_MIN, range[sign < 0],
                                    opw_emit_poly(&e->copier, e->an, &edge));
  opw_insts_add(e->from->scope, &e->assumed, test);
}

static void exchange(exchanger *e, opw_inst *outer, opw_inst *inner) {
  opw_copier *copier = &e->copier;
  opw_inst *range[] = {opw_copy_of(copier, outer->in[0]), opw_copy_of(copier, outer->in[1])};
  opw_open_loop_like(copier, inner)->integer = 0;
  opw_inst *condition = sole_condition(inner);
  if (condition) narrow_range(e, condition, outer, inner, range);
  opw_index_of(outer)->copy = opw_index_of(opw_open_loop(copier->to, range[0], range[1]));
  opw_index_of(outer)->copy->name = opw_index_of(outer)->name;
  e->lead_in = outer;
  opw_copy_block(copier, outer->arms[0]);
  e->lead_in = NULL;
  e->assumed.count = 0;
  opw_close(copier->to);
  opw_close(copier->to);
  e->left_out = inner;
  opw_copy_as_is(copier, outer);
  e->any = true;
}

static bool step_in(opw_copier *copier, opw_inst *inst) {
  exchanger *e = (exchanger *)copier;
  OPW_EACH(test, &e->assumed) {
    if (test == inst) return (inst->copy = opw_emit_integer(copier->to, OPW_BOOL, true));
  }
  if (e->lead_in && inst->block == e->lead_in->arms[0] && inst->code > IR_LOAD) {
    if (inst->code == IR_LOOP) opw_copy_block(copier, inst->arms[0]);
    if (inst->code == IR_CARRY)
      inst->copy = opw_emit_constant(copier->to, inst->type, 0); /* unused */
    return true;
  }
  opw_inst *inner = inst->code == IR_LOOP && inst != e->left_out ? only_inner_loop(inst) : NULL;
  if (!inner || !gains(e, inst, inner)) return inst == e->left_out;
  exchange(e, inst, inner);
  return true;
}

opw_program *opw_exchange_loops(opw_program *p) {
  exchanger e = {{.step_in = step_in}, p, opw_index_analysis(p)};
  opw_copy_program(&e.copier, p);
  return e.any ? opw_tidy(e.copier.to) : p;
}
