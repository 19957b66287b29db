/* Turns variables into values. While a program is copied, a cell's `copy` is what it holds. */
#include "compiler/ir/copy.h"

typedef struct {
  opw_copier copier;
  const opw_inst **listed_for; /* by a cell's id: the loop or branch that last listed it */
} remover;

static void list_changed(remover *r, const opw_inst *owner, const opw_block *block,
                         opw_insts *cells) {
  OPW_EACH(inst, block) {
    for (int i = 0; i < 2 && inst->arms[i]; i++) list_changed(r, owner, inst->arms[i], cells);
    opw_inst *cell = inst->in[0];
    if (inst->code != IR_SET || cell->block->depth > owner->block->depth ||
        r->listed_for[cell->id] == owner)
      continue;
    r->listed_for[cell->id] = owner;
    opw_insts_add(r->copier.to->scope, cells, cell);
  }
}

/* The cells that outlive a loop or a branch, and that it sets. */
static opw_insts changed_by(remover *r, const opw_inst *owner) {
  opw_insts cells = {0};
  for (int i = 0; i < 2 && owner->arms[i]; i++) list_changed(r, owner, owner->arms[i], &cells);
  return cells;
}

static opw_inst **values_of(opw_scope *scope, opw_insts cells) {
  opw_inst **values = OPW_NEW(scope, opw_inst *, cells.count);
  for (int i = 0; i < cells.count; i++) values[i] = cells.items[i]->copy;
  return values;
}

static void hold(opw_inst *cell, opw_inst *value) {
  cell->copy = value;
  if (!value->name && !opw_is_leaf(value)) value->name = cell->name;
}

static void copy_loop(remover *r, opw_inst *loop) {
  opw_program *p = r->copier.to;
  const opw_insts cells = changed_by(r, loop);
  opw_inst *copy = opw_open_loop_like(&r->copier, loop);
  OPW_EACH(cell, &cells) hold(cell, opw_emit(p, IR_CARRY, cell->type, cell->copy, NULL, NULL));
  opw_inst **carries = values_of(p->scope, cells);
  opw_copy_block(&r->copier, loop->arms[0]);
  opw_link_carries(&r->copier, loop);
  copy->in[2] = opw_copy_of(&r->copier, loop->in[2]);
  opw_close(p);
  for (int i = 0; i < cells.count; i++) {
    carries[i]->in[1] = cells.items[i]->copy;
    hold(cells.items[i], opw_emit(p, IR_FINAL, carries[i]->type, carries[i], copy, NULL));
  }
}

static bool copy_branch(remover *r, opw_inst *branch) {
  opw_program *p = r->copier.to;
  opw_inst *condition = opw_copy_of(&r->copier, branch->in[0]);
  if (condition->code == IR_CONSTANT) return false;
  const opw_insts cells = changed_by(r, branch);
  opw_inst **before = values_of(p->scope, cells);
  branch->copy = opw_open_if(p, condition);
  opw_copy_block(&r->copier, branch->arms[0]);
  opw_inst **yes = values_of(p->scope, cells);
  for (int i = 0; i < cells.count; i++) cells.items[i]->copy = before[i];
  opw_open_else(p);
  opw_copy_block(&r->copier, branch->arms[1]);
  opw_close(p);
  p->at = branch->at;
  for (int i = 0; i < cells.count; i++) {
    opw_inst *cell = cells.items[i];
    const bool outside = yes[i]->block->open && cell->copy->block->open;
    hold(cell, outside ? opw_emit_select(p, condition, yes[i], cell->copy)
                       : opw_emit(p, IR_MERGE, cell->type, branch->copy, yes[i], cell->copy));
  }
  return true;
}

static bool step_in(opw_copier *copier, opw_inst *inst) {
  switch (inst->code) {
    case IR_CELL: inst->copy = opw_emit_constant(copier->to, inst->type, 0); return true;
    case IR_GET: inst->copy = inst->in[0]->copy; return true;
    case IR_SET: hold(inst->in[0], opw_copy_of(copier, inst->in[1])); return true;
    case IR_LOOP: copy_loop((remover *)copier, inst); return true;
    case IR_IF: return copy_branch((remover *)copier, inst);
    default: return false;
  }
}

opw_program *opw_remove_cells(opw_program *p) {
  remover r = {{.step_in = step_in}, OPW_NEW(p->scope, const opw_inst *, p->count + 1)};
  return opw_copy_program(&r.copier, p);
}
