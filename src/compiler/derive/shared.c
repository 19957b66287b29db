/* What the gradient and the tangent both need. */
#include "compiler/derive/steps.h"

enum { REFUSAL_SLOT = 1 << 20 };

opw_inst *opw_emit_refusal(opw_program *p, opw_number type, opw_place at, const char *reason) {
  return opw_emit_field(p, type, opw_format(p->scope, "%s:%d: %s", at.file, at.line, reason),
                        REFUSAL_SLOT);
}

void opw_raise_refusals(opw_program *p) {
  const opw_insts all = opw_flatten(p->scope, p->body);
  OPW_EACH(inst, &all) {
    for (int i = 0; inst->uses && i < 3; i++) {
      const opw_inst *used = inst->in[i];
      if (used && used->code == IR_FIELD && used->integer == REFUSAL_SLOT)
        opw_raise(p->scope, OPW_NOWHERE, "%s", used->text);
    }
  }
}

opw_inst *opw_emit_derivative_of(opw_program *p, const opw_inst *operand, const char *prefix,
                                 int group) {
  opw_operand as_given = *opw_operand_behind(p, operand);
  as_given.summed &= group != 0;
  const opw_inst model = {IR_POINTER, opw_element_type(p->schema, OPW_EVERY_VARIANT, &as_given),
                          .integer = operand->integer,
                          .text = opw_format(p->scope, "a->%s%s", prefix, as_given.entry->name),
                          .group = group};
  return opw_emit_like(p, &model);
}

opw_inst *opw_emit_gradient_sum(opw_program *p, const opw_inst *input) {
  opw_inst model = *opw_emit_derivative_of(p, input, "d_", 1 + (int)input->integer);
  model.type = opw_held_type(model.type);
  return opw_emit_like(p, &model);
}

opw_inst *opw_emit_offset_in(opw_copier *copier, opw_indices *an, const opw_inst *access,
                             const opw_window *window) {
  if (!window->start.count) return opw_copy_of(copier, access->in[1]);
  const opw_poly offset = opw_poly_sub(opw_poly_of(an, access->in[1], 0), window->start);
  return opw_emit_poly(copier, an, &offset);
}

void opw_emit_zeros(opw_program *p, opw_inst *memory, opw_inst *start, opw_inst *count) {
  const bool one = opw_is_value(count, 1);
  opw_inst *zero = opw_emit_integer(p, OPW_I64, 0);
  opw_inst *index = one ? zero : opw_index_of(opw_open_loop(p, zero, count));
  opw_emit_write(p, IR_STORE, memory, opw_emit_binary(p, IR_ADD, start, index), zero);
  if (!one) opw_close(p);
}

void opw_emit_copy_into(opw_program *p, opw_inst *memory, opw_inst *start, opw_inst *count,
                        opw_inst *from) {
  opw_inst *index = opw_index_of(opw_open_loop(p, opw_emit_integer(p, OPW_I64, 0), count));
  opw_emit_write(p, IR_STORE, memory, opw_emit_binary(p, IR_ADD, start, index),
                 opw_emit_load(p, from, index));
  opw_close(p);
}

opw_inst *opw_emit_shadow(opw_program *p, const opw_inst *memory, const char *prefix) {
  opw_inst *length =
      memory->code == IR_ROOM ? opw_emit_length(p, memory->in[0], memory->type) : memory->in[0];
  const char *name = opw_format(p->scope, "%s%s", prefix, memory->name ? memory->name : "room");
  opw_inst *shadow = opw_emit_room(p, opw_held_type(memory->type), length, name);
  opw_emit_zeros(p, shadow, opw_emit_integer(p, OPW_I64, 0), length);
  return shadow;
}

bool opw_skip_own_mark(opw_copier *copier, opw_inst *inst) {
  const bool own = inst->code == IR_CALL && inst->integer;
  if (own) inst->copy = opw_copy_of(copier, inst->in[0]);
  return own;
}

bool opw_needs_no_write(opw_program *p, opw_insts values, const opw_inst *around) {
  opw_table seen = {0};
  opw_table written = {0};
  opw_insts waiting = {0};
  OPW_EACH(value, &values) opw_insts_add(p->scope, &waiting, value);
  for (int arm = 0; arm < 2 && around->arms[arm]; arm++) {
    const opw_insts all = opw_flatten(p->scope, around->arms[arm]);
    OPW_EACH(inst, &all) {
      if (opw_is_write(inst))
        opw_table_put(p->scope, &written, opw_format(p->scope, "%d", inst->in[0]->group), inst);
      if (inst->code == IR_FAIL) opw_insts_add(p->scope, &waiting, inst); /* it may protect them */
    }
  }
  for (int i = 0; i < waiting.count; i++) {
    const opw_inst *inst = waiting.items[i];
    if (!inst || (inst != around && !opw_is_inside(inst, around))) continue;
    const char *key = opw_format(p->scope, "%d", inst->id);
    if (opw_table_get(&seen, key)) continue;
    opw_table_put(p->scope, &seen, key, inst);
    if (inst->code == IR_LOAD &&
        opw_table_get(&written, opw_format(p->scope, "%d", inst->in[0]->group)))
      return false;
    for (int j = 0; j < 3; j++) opw_insts_add(p->scope, &waiting, inst->in[j]);
    opw_insts_add(p->scope, &waiting, inst->block->owner);
  }
  return true;
}
