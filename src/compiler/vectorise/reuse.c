/* A softmax takes the same exponentials in two passes. The first keeps them for the second, unless
 * the row is so long that it would leave the cache. */
#include "compiler/vectorise/plan.h"

enum { LONGEST_ROW = 1 << 16, COSTLY = 16, MOST_KEPT = 8, FARTHEST = 200 };

typedef struct {
  opw_inst *first, *again;
  opw_inst *room, *fits;
} kept_call;

typedef struct {
  opw_copier copier;
  const opw_plan *plan;
  kept_call calls[MOST_KEPT];
  int count;
} keeper;

/* In the same round of their two loops. */
static bool are_equal(const opw_inst *a, const opw_inst *b, const kept_call *call, int *budget) {
  if (!a || !b || a->block != call->first->block || b->block != call->again->block) return a == b;
  const bool repeats =
      opw_is_pure(a) || a->code == IR_INDEX || (a->code == IR_LOAD && !a->in[0]->group);
  bool equal = --*budget > 0 && repeats && a->code == b->code && a->type == b->type &&
               a->integer == b->integer && a->function == b->function;
  for (int i = 0; i < 3; i++) equal = equal && are_equal(a->in[i], b->in[i], call, budget);
  return equal;
}

static bool is_costly(const opw_inst *inst) {
  return inst->uses && inst->code == IR_CALL && inst->function->cost >= COSTLY;
}

static bool is_pass(const keeper *k, const opw_inst *inst) {
  return inst->uses && inst->code == IR_LOOP && inst->block->loops &&
         k->plan->loops[inst->id].vector && inst->arms[0]->count < FARTHEST;
}

static opw_inst *earlier_call(const keeper *k, opw_inst *again) {
  const opw_inst *loop = again->block->owner;
  for (int at = loop->position - 1; at >= 0 && at > loop->position - FARTHEST; at--) {
    const opw_inst *earlier = loop->block->items[at];
    if (!is_pass(k, earlier) || earlier->in[0] != loop->in[0] || earlier->in[1] != loop->in[1])
      continue;
    OPW_EACH(first, earlier->arms[0]) {
      if (is_costly(first) && are_equal(first, again, &(kept_call){first, again}, &(int){FARTHEST}))
        return first;
    }
  }
  return NULL;
}

static void take_room(keeper *k, kept_call *call, opw_inst *loop) {
  opw_program *p = k->copier.to;
  opw_inst *from = opw_copy_of(&k->copier, loop->in[0]);
  opw_inst *rounds = opw_emit_rounds(p, from, opw_copy_of(&k->copier, loop->in[1]));
  call->fits = opw_emit_binary(p, IR_LE, rounds, opw_emit_integer(p, OPW_I64, LONGEST_ROW));
  call->room = opw_emit_room(
      p, call->first->type, opw_emit_select(p, call->fits, rounds, opw_emit_integer(p, OPW_I64, 0)),
      call->first->function->name);
}

static opw_inst *round_of(opw_program *p, const opw_inst *inst) {
  const opw_inst *loop = inst->block->owner->copy;
  return opw_emit_binary(p, IR_SUB, opw_index_of(loop), loop->in[0]);
}

static void copy_again(keeper *k, const kept_call *call) {
  opw_program *p = k->copier.to;
  opw_inst *value = opw_emit_cell(p, call->again->type, call->again->name);
  opw_open_if(p, call->fits);
  opw_emit_set(p, value, opw_emit_load(p, call->room, round_of(p, call->again)));
  opw_open_else(p);
  opw_copy_as_is(&k->copier, call->again);
  opw_emit_set(p, value, call->again->copy);
  opw_close(p);
  call->again->copy = opw_emit_get(p, value);
}

static bool step_in(opw_copier *copier, opw_inst *inst) {
  keeper *k = (keeper *)copier;
  opw_program *p = copier->to;
  bool copied = false;
  for (kept_call *call = k->calls; call < k->calls + k->count; call++) {
    if (inst == call->first->block->owner) take_room(k, call, inst);
    if (inst == call->again) copy_again(k, call);
    copied |= inst == call->again;
    if (inst != call->first) continue;
    if (!copied) opw_copy_as_is(copier, inst);
    copied = true;
    opw_open_if(p, call->fits);
    opw_emit_write(p, IR_STORE, call->room, round_of(p, inst), inst->copy);
    opw_close(p);
  }
  return copied;
}

opw_program *opw_keep_calls(const opw_plan *plan) {
  keeper k = {{.step_in = step_in}, plan};
  const opw_insts all = opw_flatten(plan->p->scope, plan->p->body);
  OPW_EACH(again, &all) {
    opw_inst *first = k.count < MOST_KEPT && is_costly(again) && again->block->owner &&
                              is_pass(&k, again->block->owner)
                          ? earlier_call(&k, again)
                          : NULL;
    if (first) k.calls[k.count++] = (kept_call){first, again};
  }
  return k.count ? opw_tidy(opw_copy_program(&k.copier, plan->p)) : NULL;
}
