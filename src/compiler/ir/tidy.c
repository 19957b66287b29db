/* The simplifications that need to see more than one instruction. */
#include "compiler/ir/copy.h"

typedef struct {
  opw_copier copier;
  bool changed;
} tidier;

/* Such an arm may as well always run. Real arithmetic stays, so that its derivative is guarded. */
static bool is_slight(const opw_block *arm) {
  enum { MOST = 12 };
  int count = 0;
  OPW_EACH(inst, arm) {
    if (!inst->uses) continue;
    const bool real = opw_is_real(inst->type) && inst->code != IR_CONVERT &&
                      inst->code != IR_SELECT && inst->code != IR_NEG &&
                      !opw_function_is(inst->function, "fabs");
    if (!opw_is_pure(inst) || real || (inst->function && inst->function->signature) ||
        ++count > MOST)
      return false;
  }
  return true;
}

/* What a counter gains in each round, if that is always the same. */
static opw_inst *increment_of(const opw_inst *carry) {
  const opw_inst *loop = carry->block->owner;
  const opw_inst *next = carry->in[1];
  if (opw_is_real(carry->type) || loop->in[2] || (next->code != IR_ADD && next->code != IR_SUB))
    return NULL;
  const int own = next->code == IR_ADD && next->in[1] == carry;
  return next->in[own] == carry && !opw_is_inside(next->in[!own], loop) ? next->in[!own] : NULL;
}

static opw_inst *counter_after(opw_copier *copier, opw_inst *carry, opw_inst *rounds) {
  opw_program *p = copier->to;
  rounds =
      (opw_is_signed(carry->type) ? opw_emit_fitting : opw_emit_convert)(p, carry->type, rounds);
  opw_inst *gain = opw_emit_binary(p, IR_MUL, rounds, opw_copy_of(copier, increment_of(carry)));
  return opw_emit_binary(p, carry->in[1]->code, opw_copy_of(copier, carry->in[0]), gain);
}

static opw_inst *rounds_so_far(opw_program *p, const opw_inst *loop) {
  if (!(loop->integer & OPW_DOWNWARD))
    return opw_emit_binary(p, IR_SUB, opw_index_of(loop), loop->in[0]);
  opw_inst *last = opw_emit_binary(p, IR_SUB, loop->in[1], opw_emit_integer(p, OPW_I64, 1));
  return opw_emit_binary(p, IR_SUB, last, opw_index_of(loop));
}

/* A carry, or its final value, without the carrying. */
static opw_inst *closed_form(opw_copier *copier, opw_inst *inst) {
  opw_inst *carry = inst->code == IR_CARRY ? inst : inst->in[0];
  if (carry->in[1] == carry || carry->in[1] == carry->in[0])
    return opw_copy_of(copier, carry->in[0]);
  if (!increment_of(carry)) return NULL;
  const opw_inst *loop = carry->block->owner->copy;
  return counter_after(copier, carry,
                       inst == carry ? rounds_so_far(copier->to, loop)
                                     : opw_emit_rounds(copier->to, loop->in[0], loop->in[1]));
}

static const opw_inst *term_of(const opw_inst *carry) {
  const opw_inst *next = carry->in[1];
  return next->code == IR_ADD && next->in[0] == carry ? next->in[1] : NULL;
}

/* The copy of an earlier carry that adds up the same terms, or NULL. */
static opw_inst *same_sum(const opw_inst *carry) {
  enum { FARTHEST = 32 };
  for (int i = carry->position - 1; i > 0 && i > carry->position - FARTHEST && term_of(carry);
       i--) {
    const opw_inst *other = carry->block->items[i];
    if (other->uses && other->code == IR_CARRY && other->in[0] == carry->in[0] &&
        term_of(other) == term_of(carry) && other->copy->code == IR_CARRY)
      return other->copy;
  }
  return NULL;
}

static bool writes_group(const opw_inst *inst, int group) {
  if (opw_is_write(inst)) return inst->in[0]->group == group;
  for (int i = 0; i < 2 && inst->arms[i]; i++) {
    OPW_EACH(inner, inst->arms[i])
      if (writes_group(inner, group)) return true;
  }
  return false;
}

static bool is_old_value(const opw_inst *value, const opw_inst *store) {
  enum { FARTHEST = 200 };
  if (value->code == IR_CONVERT && value->uses == 1 &&
      opw_is_real(value->type) == opw_is_real(value->in[0]->type) &&
      opw_fits_in(value->in[0]->type, value->type))
    value = value->in[0];
  if (value->code != IR_LOAD || value->uses > 1 || value->in[0] != store->in[0] ||
      value->in[1] != store->in[1] || value->block != store->block ||
      store->position - value->position > FARTHEST ||
      value->type != opw_held_type(store->in[0]->type))
    return false;
  for (int i = value->position; i < store->position; i++) {
    if (writes_group(store->block->items[i], store->in[0]->group)) return false;
  }
  return true;
}

/* x[i] = x[i] + v */
static bool copy_as_addition(opw_copier *copier, opw_inst *store) {
  opw_inst *sum = store->in[2];
  if (store->in[0]->type == OPW_BOOL || opw_is_real(sum->type) != opw_is_real(store->in[0]->type))
    return false;
  if (sum->code == IR_CONVERT && sum->uses == 1 && !opw_is_narrow(store->in[0]->type) &&
      opw_is_real(sum->in[0]->type) == opw_is_real(sum->type))
    sum = sum->in[0];
  if ((sum->code != IR_ADD && sum->code != IR_SUB) || sum->uses > 1) return false;
  const int old = sum->code == IR_ADD && is_old_value(sum->in[1], store);
  if (!is_old_value(sum->in[old], store)) return false;
  opw_inst *added = opw_copy_of(copier, sum->in[!old]);
  if (sum->code == IR_SUB) added = opw_emit(copier->to, IR_NEG, added->type, added, NULL, NULL);
  opw_emit_write(copier->to, IR_ADD_TO, opw_copy_of(copier, store->in[0]),
                 opw_copy_of(copier, store->in[1]), added);
  return true;
}

/* What a branch around this one has already decided, or NULL. */
static opw_inst *decided(opw_program *p, const opw_inst *condition) {
  for (const opw_block *block = p->block; block->owner; block = block->parent) {
    if (block->owner->code == IR_IF && block->owner->in[0] == condition)
      return opw_emit_integer(p, OPW_BOOL, block == block->owner->arms[0]);
  }
  return NULL;
}

static bool copy_without_branch(opw_copier *copier, opw_inst *branch) {
  const opw_inst *known = decided(copier->to, opw_copy_of(copier, branch->in[0]));
  if (!known && !(is_slight(branch->arms[0]) && is_slight(branch->arms[1]))) return false;
  for (int i = 0; i < 2; i++) {
    if (!known || known->integer != i) opw_copy_block(copier, branch->arms[i]);
  }
  branch->copy = NULL;
  return true;
}

static bool simplify(opw_copier *copier, opw_inst *inst) {
  const opw_inst *known = NULL;
  switch (inst->code) {
    case IR_IF: return copy_without_branch(copier, inst);
    case IR_MERGE:
    case IR_SELECT:
      known = decided(copier->to, opw_copy_of(copier, inst->code == IR_MERGE ? inst->in[0]->in[0]
                                                                             : inst->in[0]));
      if (known) inst->copy = opw_copy_of(copier, inst->in[2 - known->integer]);
      return known;
    case IR_CARRY:
    case IR_FINAL:
      inst->copy = closed_form(copier, inst);
      if (!inst->copy && inst->code == IR_CARRY) inst->copy = same_sum(inst);
      return inst->copy;
    case IR_STORE: return copy_as_addition(copier, inst);
    default: return false;
  }
}

static bool step_in(opw_copier *copier, opw_inst *inst) {
  const bool simpler = simplify(copier, inst);
  ((tidier *)copier)->changed |= simpler;
  return simpler;
}

opw_program *opw_tidy(opw_program *p) {
  enum { MOST_ROUNDS = 12 };
  p = opw_remove_cells(p);
  for (int round = 0; round < MOST_ROUNDS; round++) {
    tidier t = {{.step_in = step_in}};
    const int before = p->count;
    p = opw_copy_program(&t.copier, p);
    if (!t.changed && p->count == before) break;
  }
  opw_mark_live(p);
  return p;
}
