/* What can be told of an instruction by looking at it. */
#include "compiler/ir/program.h"

bool opw_is_value(const opw_inst *inst, double value) {
  return inst->code == IR_CONSTANT &&
         (opw_is_real(inst->type) ? inst->real == value : inst->integer == (int64_t)value);
}

bool opw_is_pure(const opw_inst *inst) {
  if ((inst->code == IR_DIV || inst->code == IR_REM) && !opw_is_real(inst->type))
    return inst->in[1]->code == IR_CONSTANT && inst->in[1]->integer > 0;
  return inst->code < IR_ITEM;
}

static bool is_size(const opw_program *p, const opw_inst *field) {
  if (field->integer < OPW_NO_SLOT) return true;
  for (int i = 0; i < p->schema->name_count; i++) {
    const opw_name *name = &p->schema->names[i];
    if (name->slot == field->integer)
      return name->kind == OPW_NAME_AXIS || name->kind == OPW_NAME_RUN;
  }
  return false;
}

static bool never_negative(const opw_program *p, const opw_inst *inst, int depth) {
  if (opw_is_real(inst->type) || !depth) return false;
  if (!opw_is_signed(inst->type) && opw_width(inst->type) < 8) return true;
  const opw_inst *x = inst->in[0];
  const opw_inst *y = inst->in[1];
  switch (inst->code) {
    case IR_CONSTANT: return inst->integer >= 0;
    case IR_FIELD: return is_size(p, inst);
    case IR_INDEX: x = inst->block->owner->in[0]; return x && never_negative(p, x, depth - 1);
    case IR_CONVERT:
      return (inst->integer || opw_width(inst->type) >= opw_width(x->type)) &&
             (opw_is_signed(x->type) || opw_width(inst->type) == 8 ||
              opw_fits_in(x->type, inst->type)) &&
             !(inst->type & OPW_AS_STORED) && never_negative(p, x, depth - 1);
    case IR_ADD:
    case IR_MUL:
      return opw_is_signed(inst->type) && never_negative(p, x, depth - 1) &&
             never_negative(p, y, depth - 1);
    case IR_DIV:
    case IR_MIN: return never_negative(p, x, depth - 1) && never_negative(p, y, depth - 1);
    case IR_REM:
    case IR_SHR: return never_negative(p, x, depth - 1);
    case IR_MAX:
      return opw_is_signed(inst->type) &&
             (never_negative(p, x, depth - 1) || never_negative(p, y, depth - 1));
    case IR_AND: return never_negative(p, x, depth - 1) || never_negative(p, y, depth - 1);
    default: return false;
  }
}

/* A u64 counts only if it is below 2^63. */
bool opw_is_never_negative(const opw_program *p, const opw_inst *inst) {
  return never_negative(p, inst, 6);
}

bool opw_is_within(const opw_block *block, const opw_block *outer) {
  while (block->depth > outer->depth) block = block->parent;
  return block == outer;
}

bool opw_is_inside(const opw_inst *inst, const opw_inst *owner) {
  const opw_block *block = inst->block;
  while (block->depth > owner->arms[0]->depth) block = block->parent;
  return block->owner == owner;
}

const opw_inst *opw_in_block(const opw_inst *inst, const opw_block *block) {
  while (inst->block != block) inst = inst->block->owner;
  return inst;
}

const opw_operand *opw_operand_behind(const opw_program *p, const opw_inst *memory) {
  if (memory->code == IR_ITEM) memory = memory->in[0];
  const bool is_operand = memory->code == IR_POINTER && memory->integer >= 0 &&
                          memory->integer < p->schema->input_count + p->schema->output_count;
  return is_operand ? opw_operand_of(p->schema, (int)memory->integer) : NULL;
}

static void add_all(opw_scope *scope, opw_insts *all, const opw_block *block) {
  OPW_EACH(inst, block) {
    opw_insts_add(scope, all, inst);
    for (int i = 0; i < 2 && inst->arms[i]; i++) add_all(scope, all, inst->arms[i]);
  }
}

opw_insts opw_flatten(opw_scope *scope, const opw_block *block) {
  opw_insts all = {0};
  add_all(scope, &all, block);
  return all;
}
