/* Short ways to add each kind of instruction. */
#include "compiler/ir/program.h"

opw_inst *opw_emit(opw_program *p, opw_code code, opw_number type, opw_inst *x, opw_inst *y,
                   opw_inst *z) {
  return opw_emit_like(p, &(opw_inst){code, type, {x, y, z}});
}

opw_inst *opw_emit_integer(opw_program *p, opw_number type, int64_t value) {
  return opw_emit_like(p,
                       &(opw_inst){IR_CONSTANT, type, .integer = opw_wrap(type, (uint64_t)value)});
}

opw_inst *opw_emit_constant(opw_program *p, opw_number type, double value) {
  if (!opw_is_real(type)) return opw_emit_integer(p, type, (int64_t)value);
  return opw_emit_like(
      p, &(opw_inst){IR_CONSTANT, type, .real = type == OPW_F32 ? (float)value : value});
}

opw_inst *opw_emit_field(opw_program *p, opw_number type, const char *text, int slot) {
  return opw_emit_like(p, &(opw_inst){IR_FIELD, type, .integer = slot, .text = text});
}

opw_inst *opw_emit_binary(opw_program *p, opw_code code, opw_inst *x, opw_inst *y) {
  return opw_emit(p, code, code >= IR_EQ ? OPW_BOOL : x->type, x, y, NULL);
}

opw_inst *opw_emit_not(opw_program *p, opw_inst *x) {
  return opw_emit(p, IR_NOT, OPW_BOOL, x, NULL, NULL);
}

opw_inst *opw_emit_convert(opw_program *p, opw_number type, opw_inst *x) {
  return opw_emit(p, IR_CONVERT, type, x, NULL, NULL);
}

opw_inst *opw_emit_fitting(opw_program *p, opw_number type, opw_inst *x) {
  return opw_emit_like(p, &(opw_inst){IR_CONVERT, type, {x}, .integer = true});
}

opw_inst *opw_emit_select(opw_program *p, opw_inst *condition, opw_inst *yes, opw_inst *no) {
  return opw_emit(p, IR_SELECT, yes->type, condition, yes, no);
}

opw_inst *opw_emit_call(opw_program *p, const char *name, opw_inst *x, opw_inst *y) {
  return opw_emit_like(p,
                       &(opw_inst){IR_CALL, x->type, {x, y}, .function = opw_function_named(name)});
}

opw_inst *opw_emit_size_of(opw_program *p, opw_number type) {
  if (!opw_variables_of(type)) return opw_emit_integer(p, OPW_U64, opw_width(type));
  const char *text = opw_format(p->scope, "sizeof(%s)", opw_c_type_name(p->scope, p->schema, type));
  return opw_emit_field(p, OPW_U64, text, OPW_TYPE_SIZE);
}

/* NULL unless the size is plainly a factor. */
static opw_inst *without_factor(opw_program *p, opw_inst *bytes, opw_inst *size, int depth) {
  if (bytes == size) return opw_emit_integer(p, OPW_I64, 1);
  if (bytes->code == IR_CONSTANT) {
    const int64_t each = size->code == IR_CONSTANT ? size->integer : INT64_MAX;
    return bytes->integer % each ? NULL : opw_emit_integer(p, OPW_I64, bytes->integer / each);
  }
  if (!depth || opw_is_real(bytes->type) || opw_width(bytes->type) < 8) return NULL;
  if (bytes->code == IR_CONVERT) return without_factor(p, bytes->in[0], size, depth - 1);
  if (bytes->code != IR_MUL && bytes->code != IR_ADD) return NULL;
  opw_inst *parts[2];
  for (int i = 0; i < 2; i++) parts[i] = without_factor(p, bytes->in[i], size, depth - 1);
  if (bytes->code == IR_ADD)
    return parts[0] && parts[1] ? opw_emit_binary(p, IR_ADD, parts[0], parts[1]) : NULL;
  const int which = parts[1] != NULL;
  if (!parts[which]) return NULL;
  return opw_emit_binary(p, IR_MUL, opw_emit_convert(p, OPW_I64, bytes->in[!which]), parts[which]);
}

opw_inst *opw_emit_quotient(opw_program *p, opw_inst *bytes, opw_inst *size) {
  opw_inst *length = without_factor(p, bytes, size, 8);
  if (length) return length;
  return opw_emit_binary(p, IR_DIV, opw_emit_convert(p, OPW_I64, bytes),
                         opw_emit_convert(p, OPW_I64, size));
}

opw_inst *opw_emit_length(opw_program *p, opw_inst *bytes, opw_number element) {
  return opw_emit_quotient(p, bytes, opw_emit_size_of(p, element));
}

opw_inst *opw_emit_room(opw_program *p, opw_number element, opw_inst *length, const char *name) {
  enum { MOST_ON_STACK = 64 };
  if (length->code == IR_CONSTANT && length->integer > 0 && length->integer <= MOST_ON_STACK)
    return opw_emit_like(p, &(opw_inst){IR_ARRAY, element, {length}, .name = name});
  opw_inst *bytes = opw_emit_binary(p, IR_MUL, opw_emit_convert(p, OPW_U64, length),
                                    opw_emit_size_of(p, element));
  return opw_emit_like(p, &(opw_inst){IR_ROOM, element, {bytes}, .integer = true, .name = name});
}

opw_inst *opw_emit_load(opw_program *p, opw_inst *memory, opw_inst *offset) {
  return opw_emit(p, IR_LOAD, opw_held_type(memory->type), memory, offset, NULL);
}

void opw_emit_write(opw_program *p, opw_code code, opw_inst *memory, opw_inst *offset,
                    opw_inst *value) {
  opw_number type = opw_held_type(memory->type);
  /* A narrow real rounds once, from whichever type it is given, and so does a sum. */
  if (opw_is_narrow(memory->type) && !opw_is_real(value->type))
    type = value->code == IR_CONSTANT && opw_is_value(value, 0) ? type : OPW_F64;
  if (opw_is_narrow(memory->type) || code == IR_ADD_TO) type = opw_common_type(type, value->type);
  opw_emit(p, code, memory->type, memory, offset, opw_emit_convert(p, type, value));
}

opw_inst *opw_emit_cell(opw_program *p, opw_number type, const char *name) {
  return opw_emit_like(p, &(opw_inst){IR_CELL, type, .name = name});
}

opw_inst *opw_emit_get(opw_program *p, opw_inst *cell) {
  return opw_emit(p, IR_GET, cell->type, cell, NULL, NULL);
}

opw_inst *opw_emit_set(opw_program *p, opw_inst *cell, opw_inst *value) {
  return opw_emit(p, IR_SET, cell->type, cell, opw_emit_convert(p, cell->type, value), NULL);
}
