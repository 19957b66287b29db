/* Which values have a derivative, and which may be infinite. */
#include <math.h>

#include "compiler/derive/steps.h"

typedef struct {
  opw_program *p;
  uint8_t *of_inst, *of_group;
  const opw_inst *bits; /* the first place where they are taken */
} search;

static unsigned flags_of(const search *s, const opw_inst *inst) {
  if (inst && inst->code == IR_CONSTANT)
    return opw_is_real(inst->type) && isinf(inst->real) ? OPW_MAY_BE_INFINITE : 0;
  return inst && !opw_is_leaf(inst) ? s->of_inst[inst->id] : 0;
}

static unsigned of_call(const search *s, const opw_inst *call) {
  const opw_function *function = call->function;
  unsigned all = 0;
  unsigned sloped = 0;
  for (int i = 0; i < function->arity; i++) {
    all |= flags_of(s, call->in[i]);
    if (function->slopes[i]) sloped |= flags_of(s, call->in[i]);
  }
  /* One opw_with_derivative inside another adds to it. */
  const bool chained =
      function == call->in[0]->function && opw_function_is(function, "opw_with_derivative");
  if (chained) sloped |= flags_of(s, call->in[0]);
  const bool infinite = function->traits & OPW_OVERFLOWS ||
                        (all & OPW_MAY_BE_INFINITE && !(function->traits & OPW_FLATTENS));
  const unsigned from_bits = (function->traits & OPW_OWN ? sloped : all) & OPW_FROM_BITS;
  return (sloped & OPW_ACTIVE) | from_bits | (infinite ? OPW_MAY_BE_INFINITE : 0);
}

static unsigned of_access(search *s, const opw_inst *access) {
  const opw_inst *memory = access->in[0];
  const opw_operand *operand = opw_operand_behind(s->p, memory);
  if (opw_is_write(access))
    return s->of_group[memory->group] |= (uint8_t)flags_of(s, access->in[2]);
  const unsigned own = memory->group ? s->of_group[memory->group] : operand ? OPW_ACTIVE : 0;
  return own | (flags_of(s, access->in[1]) & OPW_FROM_BITS);
}

static unsigned of_inst(search *s, const opw_inst *inst) {
  if (opw_is_access(inst)) return of_access(s, inst);
  if (opw_is_local(inst)) return s->of_group[inst->group];
  if (inst->code == IR_CALL) return of_call(s, inst);
  if (inst->code == IR_FINAL) return flags_of(s, inst->in[0]);
  unsigned flags = 0;
  for (int i = inst->code == IR_MERGE; i < 3; i++) flags |= flags_of(s, inst->in[i]);
  if (inst->code == IR_DIV) flags &= flags_of(s, inst->in[0]) | ~(unsigned)OPW_MAY_BE_INFINITE;
  if (inst->code != IR_BITS || !(flags & OPW_ACTIVE)) return flags;
  if (!s->bits) s->bits = inst;
  return OPW_FROM_BITS;
}

/* What is only compared, as in the condition of a loop, needs no derivative. */
static void keep_what_is_written(const search *s, opw_insts all) {
  bool *needed = OPW_NEW(s->p->scope, bool, s->p->count + 1);
  opw_insts waiting = {0};
  OPW_EACH(inst, &all) {
    if (opw_is_write(inst) || opw_is_local(inst)) opw_insts_add(s->p->scope, &waiting, inst);
  }
  for (int at = 0; at < waiting.count; at++) {
    const opw_inst *inst = waiting.items[at];
    if (!(flags_of(s, inst) & OPW_ACTIVE) || needed[inst->id]) continue;
    needed[inst->id] = true;
    for (int i = 0; i < 3; i++) opw_insts_add(s->p->scope, &waiting, inst->in[i]);
  }
  OPW_EACH(inst, &all)
    if (!needed[inst->id]) s->of_inst[inst->id] &= (uint8_t)~OPW_ACTIVE;
}

uint8_t *opw_find_activity(opw_program *p) {
  enum { MOST_PASSES = 16 };
  opw_mark_live(p);
  search s = {p, OPW_NEW(p->scope, uint8_t, p->count + 1),
              OPW_NEW(p->scope, uint8_t, p->groups + 1)};
  const opw_insts all = opw_flatten(p->scope, p->body);
  bool changed = true;
  for (int pass = 0; changed; pass++) {
    changed = false;
    OPW_EACH(inst, &all) {
      if (!inst->uses || inst->arms[0] || inst->code == IR_FAIL) continue;
      unsigned flags = of_inst(&s, inst);
      /* A long chain of carried values would take a pass for each. */
      if (pass >= MOST_PASSES && inst->code == IR_CARRY) flags |= OPW_ACTIVE | OPW_MAY_BE_INFINITE;
      if (!opw_is_real(inst->type) || inst->code == IR_ITEM)
        flags &= inst->type == OPW_BOOL ? 0 : OPW_FROM_BITS;
      changed |= (flags & ~s.of_inst[inst->id]) != 0;
      s.of_inst[inst->id] |= (uint8_t)flags;
    }
  }
  keep_what_is_written(&s, all);
  for (int i = all.count - 1; i >= 0; i--) {
    const opw_inst *inst = all.items[i];
    const opw_inst *owner = inst->block->owner;
    if (owner && s.of_inst[inst->id] & OPW_ACTIVE) s.of_inst[owner->id] = OPW_ACTIVE;
    if (inst->code == IR_MERGE && s.of_inst[inst->id] & OPW_ACTIVE)
      s.of_inst[inst->in[0]->id] = OPW_ACTIVE;
    if (opw_is_write(inst) && s.of_inst[inst->id] & OPW_FROM_BITS && opw_is_real(inst->type) &&
        !opw_is_local(inst->in[0])) {
      opw_raise(p->scope, s.bits->at,
                "the bits of a real number have no derivative; give the result's own with "
                "opw_with_derivative(result, x, slope)");
    }
  }
  return s.of_inst;
}
