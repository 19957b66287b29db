#include "compiler/ir/copy.h"

typedef struct {
  opw_scope *scope;
  opw_insts waiting;
  int taken;
  opw_insts *writes; /* by group: those that live only if the group is loaded from */
} marker;

static void use(marker *m, opw_inst *inst) {
  if (inst && !inst->uses++) opw_insts_add(m->scope, &m->waiting, inst);
}

/* Unlike a use, this is not counted again. */
static void keep(marker *m, opw_inst *inst) {
  if (inst && !inst->uses) use(m, inst);
}

/* The writes are in the program's order. One that comes after every load is never seen. */
static void keep_writes_before(marker *m, const opw_inst *load) {
  const opw_block *home = load->in[0]->block;
  opw_insts *writes = &m->writes[load->in[0]->group];
  while (writes->count &&
         opw_in_block(*writes->items, home)->position <= opw_in_block(load, home)->position) {
    keep(m, *writes->items++);
    writes->count--;
  }
}

void opw_mark_live(opw_program *p) {
  const opw_insts all = opw_flatten(p->scope, p->body);
  marker m = {p->scope, .writes = OPW_NEW(p->scope, opw_insts, p->groups + 1)};
  OPW_EACH(inst, &all) {
    inst->uses = 0;
    inst->copy = NULL;
  }
  OPW_EACH(inst, &all) {
    if (opw_is_write(inst) && opw_is_local(inst->in[0])) {
      opw_insts_add(p->scope, &m.writes[inst->in[0]->group], inst);
    } else if (opw_is_write(inst) || inst->code == IR_FAIL || inst->code == IR_SET ||
               inst->code == IR_PREFETCH) {
      keep(&m, inst);
    }
  }
  while (m.taken < m.waiting.count) {
    opw_inst *inst = m.waiting.items[m.taken++];
    for (int i = 0; i < 3; i++) use(&m, inst->in[i]);
    keep(&m, inst->block->owner);
    if (inst->code == IR_LOAD) keep_writes_before(&m, inst);
  }
}

opw_program *opw_begin_copy(opw_copier *copier, opw_program *from) {
  opw_mark_live(from);
  copier->to = opw_new_program(from->scope, from->schema);
  copier->to->derived = from->derived;
  copier->to->sliced = from->sliced;
  return copier->to;
}

opw_program *opw_copy_program(opw_copier *copier, opw_program *from) {
  opw_begin_copy(copier, from);
  opw_copy_block(copier, from->body);
  return copier->to;
}

opw_inst *opw_copy_of(opw_copier *copier, opw_inst *inst) {
  if (inst && opw_is_leaf(inst)) opw_copy_inst(copier, inst);
  return inst ? inst->copy : NULL;
}

void opw_copy_block(opw_copier *copier, const opw_block *block) {
  if (copier->at_start) copier->at_start(copier, block);
  OPW_EACH(inst, block) {
    if (inst->uses && inst->code != IR_INDEX) opw_copy_inst(copier, inst);
  }
  if (copier->at_end) copier->at_end(copier, block);
}

void opw_copy_inst(opw_copier *copier, opw_inst *inst) {
  if (!opw_is_leaf(inst)) copier->to->at = inst->at;
  if (!copier->step_in || !copier->step_in(copier, inst)) opw_copy_as_is(copier, inst);
}

opw_inst *opw_open_loop_like(opw_copier *copier, opw_inst *loop) {
  opw_inst *from = opw_copy_of(copier, loop->in[0]);
  opw_inst *to = opw_copy_of(copier, loop->in[1]);
  if (to->code == IR_MAX && (to->in[0] == from || to->in[1] == from))
    to = to->in[to->in[0] == from];
  copier->to->at = loop->at;
  loop->copy = opw_open_loop(copier->to, from, to);
  loop->copy->integer = loop->integer;
  opw_inst *index = opw_index_of(loop);
  index->copy = opw_index_of(loop->copy);
  index->copy->name = index->name;
  return loop->copy;
}

void opw_link_carries(opw_copier *copier, const opw_inst *loop) {
  OPW_EACH(carry, loop->arms[0]) {
    const bool copied = carry->code == IR_CARRY && carry->uses && carry->copy &&
                        carry->copy->code == IR_CARRY && carry->copy->block == copier->to->block;
    if (copied && !carry->copy->in[1]) carry->copy->in[1] = opw_copy_of(copier, carry->in[1]);
  }
}

static void copy_loop(opw_copier *copier, opw_inst *loop) {
  opw_inst *copy = opw_open_loop_like(copier, loop);
  opw_copy_block(copier, loop->arms[0]);
  opw_link_carries(copier, loop);
  opw_inst *stop = opw_copy_of(copier, loop->in[2]);
  copy->in[2] = stop && opw_is_value(stop, 0) ? NULL : stop;
  opw_close(copier->to);
}

static void copy_branch(opw_copier *copier, opw_inst *branch) {
  opw_inst *condition = opw_copy_of(copier, branch->in[0]);
  branch->copy = NULL;
  if (condition->code == IR_CONSTANT) {
    opw_copy_block(copier, branch->arms[!condition->integer]);
    return;
  }
  branch->copy = opw_open_if(copier->to, condition);
  opw_copy_block(copier, branch->arms[0]);
  opw_open_else(copier->to);
  opw_copy_block(copier, branch->arms[1]);
  opw_close(copier->to);
}

/* A branch has no copy if only one arm was copied, or both were copied without it. */
static opw_inst *copy_merge(opw_copier *copier, opw_inst *merge) {
  opw_inst *branch = merge->in[0]->copy;
  opw_inst *condition = opw_copy_of(copier, merge->in[0]->in[0]);
  if (condition->code == IR_CONSTANT) return opw_copy_of(copier, merge->in[2 - condition->integer]);
  opw_inst *yes = opw_copy_of(copier, merge->in[1]);
  opw_inst *no = opw_copy_of(copier, merge->in[2]);
  if (yes->block->open && no->block->open) return opw_emit_select(copier->to, condition, yes, no);
  return opw_emit(copier->to, IR_MERGE, merge->type, branch, yes, no);
}

void opw_copy_as_is(opw_copier *copier, opw_inst *inst) {
  if (inst->code == IR_LOOP || inst->code == IR_IF) {
    (inst->code == IR_LOOP ? copy_loop : copy_branch)(copier, inst);
    return;
  }
  if (inst->code == IR_MERGE) {
    inst->copy = copy_merge(copier, inst);
  } else {
    opw_inst model = *inst;
    for (int i = 0; i < 3; i++)
      model.in[i] = inst->code == IR_CARRY && i ? NULL : opw_copy_of(copier, inst->in[i]);
    if (inst->code == IR_ITEM) model.group = model.in[0]->group;
    if (inst->code == IR_FINAL) model.in[1] = model.in[0]->block->owner;
    inst->copy = opw_emit_like(copier->to, &model);
  }
  if (inst->copy && !inst->copy->name && !opw_is_leaf(inst->copy)) inst->copy->name = inst->name;
}

opw_inst *opw_emit_rounds(opw_program *p, opw_inst *from, opw_inst *to) {
  return opw_emit_binary(p, IR_MAX, opw_emit_binary(p, IR_SUB, to, from),
                         opw_emit_integer(p, OPW_I64, 0));
}
