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

/* Memory for `count` of the variable. */
static void lay_out_many(reader *r, c_variable *variable, opw_inst *count, bool scratch) {
  opw_program *p = r->p;
  const c_type *element = c_innermost(variable->type);
  count = opw_emit_binary(p, IR_MUL, count, c_count_scalars(r, variable->type));
  if (element->kind == C_SCALAR) {
    const opw_inst array = {IR_ARRAY, element->number, {count}, .name = variable->name};
    opw_inst *memory =
        scratch ? opw_emit_room(p, array.type, count, array.name) : opw_emit_like(p, &array);
    variable->place = c_point_at(r, element, memory).address;
    return;
  }
  if (element->kind != C_STRUCT || element->is_union)
    c_refuse(r, "it keeps pointers or unions in an array");
  variable->columns = true;
  variable->place = (c_address){.which = opw_emit_integer(p, OPW_I32, 1),
                                .offset = opw_emit_integer(p, OPW_I64, 0),
                                variable};
  variable->members = OPW_NEW(r->scope, c_variable, element->member_count);
  for (int i = 0; i < element->member_count; i++) {
    variable->members[i] =
        (c_variable){element->members[i].type, element->members[i].name, .home = p->block};
    lay_out_many(r, &variable->members[i], count, scratch);
  }
}

c_variable *c_new_columns(reader *r, const c_type *type, opw_inst *count) {
  c_variable *variable = OPW_NEW(r->scope, c_variable, 1);
  *variable = (c_variable){type, "scratch", .home = r->p->block};
  lay_out_many(r, variable, count, true);
  return variable;
}

static void lay_out(reader *r, c_variable *variable, const c_type *type, const char *name) {
  opw_program *p = r->p;
  *variable = (c_variable){type, name, .home = p->block};
  if (type->kind == C_ARRAY || is_narrow(type)) {
    lay_out_many(r, variable, opw_emit_integer(p, OPW_I64, 1), false);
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
      variable->members[i].overlaid = type->is_union ? variable : NULL;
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
    c_refuse(r, "%.60s is used after its block has ended",
             variable->name ? variable->name : "a value");
}

c_value c_member_at(reader *r, c_address whole, int member) {
  if (!whole.variable) c_refuse(r, "it follows a pointer that points to no struct");
  check_alive(r, whole.variable);
  c_variable *part = &whole.variable->members[member];
  if (!whole.variable->columns) return c_place_of(part);
  c_value place = {part->type, true, .address = part->place};
  place.address.offset =
      opw_emit_binary(r->p, IR_MUL, whole.offset, c_count_scalars(r, part->type));
  return place;
}

/* An array in it is not read until it is assigned. */
static c_value fetch_struct(reader *r, c_value place) {
  c_value value = {place.type, .members = OPW_NEW(r->scope, c_value, place.type->member_count)};
  for (int i = 0; i < place.type->member_count; i++) {
    const c_value member = c_member_at(r, place.address, i);
    value.members[i] = member.type->kind == C_ARRAY ? member : c_fetch(r, member);
  }
  return value;
}

static void copy_array(reader *r, c_value to, c_value from) {
  opw_program *p = r->p;
  opw_inst *count = c_count_scalars(r, to.type);
  if (count->code != IR_CONSTANT) c_refuse(r, "a struct holds an array of no fixed length");
  to.type = from.type = c_innermost(to.type);
  for (int64_t i = 0; i < count->integer; i++) {
    c_assign(r, to, from);
    to.address.offset =
        opw_emit_binary(p, IR_ADD, to.address.offset, opw_emit_integer(p, OPW_I64, 1));
    from.address.offset =
        opw_emit_binary(p, IR_ADD, from.address.offset, opw_emit_integer(p, OPW_I64, 1));
  }
}

static void assign_struct(reader *r, c_value place, c_value value) {
  for (int i = 0; i < (place.type->is_union ? 1 : place.type->member_count); i++) {
    const c_value member = c_member_at(r, place.address, i);
    if (member.type->kind == C_ARRAY) {
      copy_array(r, member, value.members[i]);
    } else {
      c_assign(r, member, value.members[i]);
    }
  }
}

static c_value fetch_variable(reader *r, c_variable *variable) {
  c_value value = {variable->type};
  check_alive(r, variable);
  variable->last_read = r->p->count;
  if (variable->type->kind == C_SCALAR) {
    /* In a loop, an earlier round may give it one. */
    if (!variable->assigned && !r->assigning_loops && r->p->block->loops == variable->home->loops)
      c_refuse(r, "%.60s is read before it has a value", variable->name);
    value.number =
        variable->cell->code == IR_CELL ? opw_emit_get(r->p, variable->cell) : variable->cell;
  } else if (variable->type->kind == C_POINTER) {
    value.address = variable->place;
    value.address.which = opw_emit_get(r->p, variable->place.which);
    value.address.offset = opw_emit_get(r->p, variable->place.offset);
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
  if (value.type->kind == C_STRUCT) return fetch_struct(r, value);
  if (value.address.variable && !value.address.variable->columns)
    return fetch_variable(r, value.address.variable);
  switch (value.type->kind) {
    case C_ARRAY: return (c_value){c_pointer_to(r, value.type->to), .address = value.address};
    case C_SCALAR:
      return (c_value){value.type, .number = c_load(r, value.address, c_moved_as(r, value.type))};
    case C_POINTER: return fetch_item(r, value);
    case C_ARGUMENTS:
    case C_CONTEXT: return (c_value){value.type};
    default: c_refuse(r, "it reads through a pointer to no type");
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

static void share_bits(reader *r, const c_variable *overlaid, opw_inst *value) {
  for (int i = 0; i < overlaid->type->member_count; i++) {
    opw_inst *cell = overlaid->members[i].cell;
    const bool converts = opw_is_real(cell->type) == opw_is_real(value->type);
    opw_emit_set(r->p, cell,
                 converts ? value : opw_emit(r->p, IR_BITS, cell->type, value, NULL, NULL));
  }
}

static void assign_variable(reader *r, c_variable *variable, c_value value) {
  check_alive(r, variable);
  if (variable->type->kind == C_POINTER) {
    c_set_pointer(r, variable, value.address);
  } else if (variable->type->kind == C_SCALAR) {
    if (variable->cell->code != IR_CELL)
      c_refuse(r, "it changes the constant %.60s", variable->name);
    opw_emit_set(r->p, variable->cell, value.number);
    if (variable->overlaid) share_bits(r, variable->overlaid, value.number);
  }
  variable->assigned = true;
}

c_value c_assign(reader *r, c_value place, c_value value) {
  if (!place.is_place) c_refuse(r, "it assigns to what is no variable or element");
  value = c_convert(r, place.type, value);
  if (place.type->kind == C_STRUCT) {
    assign_struct(r, place, value);
  } else if (place.address.variable && !place.address.variable->columns) {
    assign_variable(r, place.address.variable, value);
  } else if (place.type->kind == C_SCALAR) {
    c_store(r, place.address, value.number, true);
  } else {
    c_refuse(r, "it keeps a pointer in memory");
  }
  return value;
}
