/* Variables, and reading, converting and assigning values. */
#include "compiler/read/reader.h"

c_value c_number(reader *r, opw_inst *number) {
  return (c_value){c_scalar(r, number->type), .number = number};
}

c_value c_nothing(reader *r) { return (c_value){c_type_of_kind(r, C_VOID)}; }

static bool is_narrow(const c_type *type) {
  return type->kind == C_SCALAR && opw_is_narrow(type->number);
}

/* Read for one variant, a narrow real that is only moved is its bits, so that a NaN keeps them. */
opw_number c_moved_as(const reader *r, const c_type *type) {
  if (!is_narrow(type) || r->variant == OPW_EVERY_VARIANT) return opw_held_type(type->number);
  return opw_width(type->number) == 2 ? OPW_U16 : OPW_U8;
}

static void lay_out(reader *r, c_variable *variable, const c_type *type, const char *name) {
  opw_program *p = r->p;
  *variable = (c_variable){type, name, .home = p->block};
  if (type->kind == C_ARRAY || is_narrow(type)) {
    const c_type *element = c_innermost(type);
    if (element->kind != C_SCALAR) c_refuse(r, "it has an array of structs or of pointers");
    opw_inst *array = opw_emit_like(
        p, &(opw_inst){IR_ARRAY, element->number, {c_count_scalars(r, type)}, .name = name});
    variable->place = c_point_at(r, element, array).address;
  } else if (type->kind == C_SCALAR) {
    variable->cell = opw_emit_cell(p, opw_held_type(type->number), name);
  } else if (type->kind == C_POINTER) {
    variable->place.which = opw_emit_cell(p, OPW_I32, NULL);
    variable->place.offset =
        opw_emit_cell(p, OPW_I64, name ? opw_format(r->scope, "%s_at", name) : NULL);
  } else if (type->kind == C_STRUCT) {
    variable->members = OPW_NEW(r->scope, c_variable, type->member_count);
    for (int i = 0; i < type->member_count; i++) {
      lay_out(r, &variable->members[i], type->members[i].type, type->members[i].name);
      variable->members[i].assigned = true;
    }
  }
}

c_variable *c_new_variable(reader *r, const c_type *type, const char *name) {
  c_variable *variable = OPW_NEW(r->scope, c_variable, 1);
  lay_out(r, variable, type, name);
  return variable;
}

c_value c_place_of(c_variable *variable) {
  const bool in_memory = variable->type->kind == C_ARRAY || is_narrow(variable->type);
  return (c_value){variable->type, true,
                   .address = in_memory ? variable->place : (c_address){.variable = variable}};
}

static void check_alive(reader *r, const c_variable *variable) {
  if (variable->home && !variable->home->open)
    c_refuse(r, "%.60s is used after its block has ended", variable->name);
}

static c_value fetch_variable(reader *r, c_variable *variable) {
  c_value value = {variable->type};
  check_alive(r, variable);
  variable->last_read = r->p->count;
  if (variable->type->kind == C_SCALAR) {
    if (!variable->assigned && !r->assigning_loops)
      c_refuse(r, "%.60s is read before it has a value", variable->name);
    value.number =
        variable->cell->code == IR_CELL ? opw_emit_get(r->p, variable->cell) : variable->cell;
  } else if (variable->type->kind == C_POINTER) {
    value.address = variable->place;
    value.address.which = opw_emit_get(r->p, variable->place.which);
    value.address.offset = opw_emit_get(r->p, variable->place.offset);
  } else if (variable->type->kind == C_STRUCT) {
    value.members = OPW_NEW(r->scope, c_value, variable->type->member_count);
    for (int i = 0; i < variable->type->member_count; i++) {
      if (variable->members[i].type->kind == C_ARRAY)
        c_refuse(r, "it copies a struct that holds an array");
      value.members[i] = c_fetch(r, c_place_of(&variable->members[i]));
    }
  }
  return value;
}

static c_value fetch_item(reader *r, c_value place) {
  opw_inst *list = place.address.memories[0];
  const opw_operand *operand = place.address.count == 1 ? opw_operand_behind(r->p, list) : NULL;
  if (!operand || !operand->several || list->code == IR_ITEM)
    c_refuse(r, "it keeps a pointer in memory");
  opw_inst *item = opw_emit_like(
      r->p, &(opw_inst){IR_ITEM, list->type, {list, place.address.offset}, .group = list->group});
  return c_point_at(r, place.type->to, item);
}

c_value c_fetch(reader *r, c_value value) {
  if (!value.is_place) return value;
  if (value.address.variable) return fetch_variable(r, value.address.variable);
  switch (value.type->kind) {
    case C_ARRAY: return (c_value){c_pointer_to(r, value.type->to), .address = value.address};
    case C_SCALAR:
      return (c_value){value.type, .number = c_load(r, value.address, c_moved_as(r, value.type))};
    case C_POINTER: return fetch_item(r, value);
    case C_ARGUMENTS:
    case C_CONTEXT: return (c_value){value.type};
    default: c_refuse(r, "it reads a struct from memory");
  }
}

opw_inst *c_fetch_number(reader *r, c_value value) {
  value = c_fetch(r, value);
  if (value.type->kind != C_SCALAR) c_refuse(r, "it uses a pointer or a struct as a number");
  if (is_narrow(value.type)) c_refuse(r, "it computes with a narrow real without opw_load");
  return value.number;
}

opw_inst *c_truth(reader *r, c_value value) {
  value = c_fetch(r, value);
  if (value.type->kind == C_POINTER) return opw_emit_not(r->p, c_is_null(r, value.address));
  return opw_emit_convert(r->p, OPW_BOOL, c_fetch_number(r, value));
}

c_value c_convert(reader *r, const c_type *type, c_value value) {
  value = c_fetch(r, value);
  if (type->kind == C_VOID) return c_nothing(r);
  if (type->kind == C_POINTER) return c_cast_pointer(r, type, value);
  const bool same = type->kind == value.type->kind && type->number == value.type->number &&
                    type->members == value.type->members;
  if (same && value.number && value.number->type == OPW_BOOL)
    value.number = opw_emit_convert(r->p, type->number, value.number); /* a comparison */
  if (same) return value;
  if (type->kind != C_SCALAR || is_narrow(type))
    c_refuse(r, "it converts between types that differ in kind");
  opw_inst *number = type->number == OPW_BOOL ? c_truth(r, value) : c_fetch_number(r, value);
  const bool small = number->code == IR_CONSTANT && !opw_is_real(number->type) &&
                     number->integer >= 0 && number->integer <= INT8_MAX;
  if (!small) number = opw_emit_convert(r->p, type->number, number);
  return (c_value){type, .number = opw_emit_convert(r->p, opw_held_type(type->number), number)};
}

static void assign_variable(reader *r, c_variable *variable, c_value value) {
  check_alive(r, variable);
  if (variable->type->kind == C_POINTER) {
    c_set_pointer(r, variable, value.address);
  } else if (variable->type->kind == C_STRUCT) {
    for (int i = 0; i < variable->type->member_count; i++)
      c_assign(r, c_place_of(&variable->members[i]), value.members[i]);
  } else if (variable->type->kind == C_SCALAR) {
    if (variable->cell->code != IR_CELL)
      c_refuse(r, "it changes the constant %.60s", variable->name);
    opw_emit_set(r->p, variable->cell, value.number);
  }
  variable->assigned = true;
}

c_value c_assign(reader *r, c_value place, c_value value) {
  if (!place.is_place) c_refuse(r, "it assigns to what is no variable or element");
  value = c_convert(r, place.type, value);
  if (place.address.variable) {
    assign_variable(r, place.address.variable, value);
  } else if (place.type->kind == C_SCALAR) {
    c_store(r, place.address, value.number, true);
  } else {
    c_refuse(r, "it keeps a pointer or a struct in memory");
  }
  return value;
}
