/* A guard that needs nothing from the device's memory runs on the host, where it can fail a call.
 */
#include "compiler/teams/teams.h"

typedef struct {
  opw_copier copier;
  const bool *needs_data; /* by id */
  bool for_host;
} splitter;

/* The launch has scratch for every team, or does not happen. */
static bool assume_scratch(opw_copier *copier, opw_inst *inst) {
  const bool asks = inst->code == IR_PRESENT && opw_is_local(inst->in[0]);
  if (asks) inst->copy = opw_emit_integer(copier->to, OPW_BOOL, true);
  return asks;
}

static bool reads_device(const opw_program *p, const opw_inst *inst) {
  if (inst->code != IR_LOAD) return false;
  const opw_operand *operand = opw_operand_behind(p, inst->in[0]);
  return inst->in[0]->group || (operand && !operand->on_host);
}

static const bool *find_data(opw_program *p) {
  enum { MOST_PASSES = 12 };
  const opw_insts all = opw_flatten(p->scope, p->body);
  bool *needs = OPW_NEW(p->scope, bool, p->count + 1);
  bool changed = true;
  for (int pass = 0; changed; pass++) {
    changed = false;
    OPW_EACH(inst, &all) {
      const opw_inst *owner = inst->block->owner;
      bool now = reads_device(p, inst) || (owner && needs[owner->id]) ||
                 (pass > MOST_PASSES && inst->code == IR_CARRY);
      for (int i = 0; i < 3; i++) now |= inst->in[i] && needs[inst->in[i]->id];
      changed |= now != needs[inst->id];
      needs[inst->id] = now;
    }
  }
  return needs;
}

static bool leave_out(opw_copier *copier, opw_inst *inst) {
  const splitter *s = (splitter *)copier;
  if (inst->code == IR_FAIL) return s->needs_data[inst->id] == s->for_host;
  return s->for_host && opw_is_write(inst);
}

/* A guard that is the same in every round needs only the first. */
static void shorten_loops(opw_program *p) {
  const opw_insts all = opw_flatten(p->scope, p->body);
  OPW_EACH(loop, &all) {
    if (loop->code != IR_LOOP || !loop->uses) continue;
    bool alike = !loop->in[2];
    OPW_EACH(inst, loop->arms[0])
      alike &= !inst->uses || (inst->code != IR_INDEX && inst->code != IR_CARRY);
    if (alike) loop->in[2] = opw_emit_integer(p, OPW_BOOL, true);
  }
}

opw_program *opw_split_guards(opw_program *p, opw_program **out_guards) {
  p = opw_tidy(opw_copy_program(&(opw_copier){.step_in = assume_scratch}, p));
  splitter s = {{.step_in = leave_out}, find_data(p), .for_host = true};
  *out_guards = opw_tidy(opw_copy_program(&s.copier, p));
  shorten_loops(*out_guards);
  s.for_host = false;
  return opw_tidy(opw_copy_program(&s.copier, p));
}
