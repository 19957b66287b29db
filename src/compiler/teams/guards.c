/* A guard that needs nothing from the device's memory runs on the host, where it can fail a call.
 */
#include "compiler/teams/teams.h"

typedef struct {
  opw_copier copier;
  const bool *needs_data; /* by id */
} splitter;

/* The launch has scratch for every team, or does not happen. */
static bool assume_scratch(opw_copier *copier, opw_inst *inst) {
  const bool asks = inst->code == IR_PRESENT && opw_is_local(inst->in[0]);
  if (asks) inst->copy = opw_emit_integer(copier->to, OPW_BOOL, true);
  return asks;
}

static bool reads_device(const opw_program *p, const opw_inst *inst) {
  if (inst->code != IR_LOAD || opw_is_local(inst->in[0])) return false;
  const opw_operand *operand = opw_operand_behind(p, inst->in[0]);
  return inst->in[0]->group || (operand && !operand->on_host);
}

static void follow(opw_scope *scope, opw_insts *followers, const opw_inst *from, opw_inst *to) {
  if (from) opw_insts_add(scope, &followers[from->id], to);
}

/* By id, those that need data if it does. A loop's stop has no say in its first round, but only in
 * what the loop leaves behind. */
static const opw_insts *find_followers(opw_program *p, opw_insts all, bool first_round) {
  opw_scope *scope = p->scope;
  opw_insts *followers = OPW_NEW(scope, opw_insts, p->count + 1);
  OPW_EACH(inst, &all) {
    follow(scope, followers, inst->block->owner, inst);
    for (int i = 0; i < (inst->code == IR_LOOP && first_round ? 2 : 3); i++)
      follow(scope, followers, inst->in[i], inst);
    if (inst->code == IR_FINAL) follow(scope, followers, inst->in[1]->in[2], inst);
    if (!opw_is_write(inst) || !opw_is_local(inst->in[0])) continue;
    opw_inst *memory = inst->in[0];
    follow(scope, followers, inst, memory);
    for (const opw_block *block = inst->block; block != memory->block; block = block->parent)
      follow(scope, followers, block->owner->in[2], memory);
  }
  return followers;
}

static const bool *find_data(opw_program *p, bool first_round) {
  const opw_insts all = opw_flatten(p->scope, p->body);
  const opw_insts *followers = find_followers(p, all, first_round);
  bool *needs = OPW_NEW(p->scope, bool, p->count + 1);
  opw_insts found = {0};
  OPW_EACH(inst, &all) {
    needs[inst->id] = reads_device(p, inst);
    if (needs[inst->id]) opw_insts_add(p->scope, &found, inst);
  }
  for (int i = 0; i < found.count; i++) {
    OPW_EACH(follower, &followers[found.items[i]->id]) {
      if (!needs[follower->id]) opw_insts_add(p->scope, &found, follower);
      needs[follower->id] = true;
    }
  }
  return needs;
}

/* The host runs only the first round of a loop that data may end. */
static bool leave_out_of_host(opw_copier *copier, opw_inst *inst) {
  const bool *needs_data = ((splitter *)copier)->needs_data;
  if (inst->code == IR_FAIL) return needs_data[inst->id];
  if (opw_is_write(inst)) return !opw_is_local(inst->in[0]) || needs_data[inst->in[0]->id];
  if (inst->code != IR_LOOP || !inst->in[2] || !needs_data[inst->in[2]->id]) return false;
  opw_copy_as_is(copier, inst);
  inst->copy->in[2] = opw_emit_integer(copier->to, OPW_BOOL, true);
  return true;
}

static bool leave_out_of_device(opw_copier *copier, opw_inst *inst) {
  return inst->code == IR_FAIL && !((splitter *)copier)->needs_data[inst->id];
}

/* A guard that is the same in every round needs only the first. */
static void shorten_loops(opw_program *p) {
  const opw_insts all = opw_flatten(p->scope, p->body);
  OPW_EACH(loop, &all) {
    if (loop->code != IR_LOOP || !loop->uses) continue;
    bool alike = !loop->in[2];
    const opw_insts body = opw_flatten(p->scope, loop->arms[0]);
    OPW_EACH(inst, &body) {
      const bool counts = inst->code == IR_INDEX || inst->code == IR_CARRY;
      alike &= !inst->uses || !((counts && inst->block->owner == loop) ||
                                (opw_is_write(inst) && !opw_is_inside(inst->in[0], loop)));
    }
    if (alike) loop->in[2] = opw_emit_integer(p, OPW_BOOL, true);
  }
}

opw_program *opw_split_guards(opw_program *p, opw_program **out_guards) {
  p = opw_tidy(opw_copy_program(&(opw_copier){.step_in = assume_scratch}, p));
  splitter s = {{.step_in = leave_out_of_host}, find_data(p, true)};
  *out_guards = opw_tidy(opw_copy_program(&s.copier, p));
  shorten_loops(*out_guards);
  s = (splitter){{.step_in = leave_out_of_device}, find_data(p, false)};
  return opw_tidy(opw_copy_program(&s.copier, p));
}
