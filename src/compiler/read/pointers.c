/* A pointer is never a number here: it is one of a few known memories, and an offset. */
#include "compiler/read/reader.h"

/* One call of opw_scratch. Parts of it that have different types are given different memories,
 * since C does not let one type read what another wrote. */
typedef struct c_scratch {
  opw_inst *rooms[C_MAX_MEMORIES], *starts[C_MAX_MEMORIES];
  int count; /* 0 until the first room has a type */
  bool bulk;
  c_variable *columns; /* instead, if it holds structs */
  struct c_scratch *older;
} c_scratch;

static opw_inst *which(reader *r, int value) { return opw_emit_integer(r->p, OPW_I32, value); }

c_value c_point_at(reader *r, const c_type *element, opw_inst *memory) {
  return (c_value){c_pointer_to(r, element),
                   .address = {{memory}, 1, which(r, 1), opw_emit_integer(r->p, OPW_I64, 0)}};
}

c_value c_follow(reader *r, c_value pointer) {
  pointer = c_fetch(r, pointer);
  if (pointer.type->kind != C_POINTER) c_refuse(r, "it indexes what is no pointer");
  return (c_value){pointer.type->to, true, .address = pointer.address};
}

static c_scratch *scratch_of(const reader *r, const opw_inst *memory) {
  for (c_scratch *scratch = r->scratches; scratch && memory->code == IR_ROOM;
       scratch = scratch->older) {
    for (int i = 0; i < C_MAX_MEMORIES; i++) {
      if (scratch->rooms[i] == memory) return scratch;
    }
  }
  return NULL;
}

c_value c_new_scratch(reader *r, opw_inst *bytes) {
  c_scratch *scratch = OPW_NEW(r->scope, c_scratch, 1);
  *scratch =
      (c_scratch){{opw_emit(r->p, IR_ROOM, OPW_U8, bytes, NULL, NULL)}, .older = r->scratches};
  r->scratches = scratch;
  return c_point_at(r, c_type_of_kind(r, C_VOID), scratch->rooms[0]);
}

c_value c_advance(reader *r, c_value pointer, opw_code code, opw_inst *count) {
  c_address *address = &pointer.address;
  if (opw_is_value(count, 0)) return pointer;
  const c_kind kind = c_innermost(pointer.type->to)->kind;
  const bool in_bytes =
      kind == C_VOID && address->count == 1 && scratch_of(r, address->memories[0]);
  const bool moves = address->variable ? address->variable->columns
                                       : kind == C_SCALAR || kind == C_POINTER || in_bytes;
  if (!moves || opw_is_real(count->type))
    c_refuse(r, "it moves a pointer that is not to an operand, an array or scratch");
  count = opw_emit_binary(r->p, IR_MUL, opw_emit_convert(r->p, OPW_I64, count),
                          c_count_scalars(r, pointer.type->to));
  address->offset = opw_emit_binary(r->p, code, address->offset, count);
  return pointer;
}

static void check_parts(reader *r, const c_scratch *scratch) {
  if (scratch->bulk && scratch->count > 1)
    c_refuse(r,
             "memset or memcpy goes over scratch that holds several types; take one opw_scratch "
             "for each");
}

static void check_one_use(reader *r, bool shared) {
  if (shared)
    c_refuse(r, "it uses the same scratch as different types; take one opw_scratch for each");
}

static opw_inst *room_for(reader *r, c_scratch *scratch, opw_number type, opw_inst *start) {
  check_one_use(r, scratch->columns);
  for (int i = 0; i < scratch->count; i++) {
    const opw_number other = scratch->rooms[i]->type;
    if (other == type) return scratch->rooms[i];
    const bool may_alias =
        opw_width(other) == 1 || opw_width(type) == 1 ||
        (!opw_is_real(other) && !opw_is_real(type) && opw_width(other) == opw_width(type));
    check_one_use(r, may_alias || scratch->starts[i] == start || i == C_MAX_MEMORIES - 1);
  }
  opw_inst *first = scratch->rooms[0];
  opw_inst *room = first;
  if (scratch->count) {
    opw_block *here = r->p->block;
    r->p->block = first->block;
    room = opw_emit_like(r->p, &(opw_inst){IR_ROOM, type, {first->in[0]}, .integer = true});
    r->p->block = here;
  }
  room->type = type;
  scratch->rooms[scratch->count] = room;
  scratch->starts[scratch->count++] = start;
  check_parts(r, scratch);
  return room;
}

/* A byte is also what a `void *` counts in. */
static opw_number unit_of(const c_type *pointer) {
  const c_type *to = c_innermost(pointer->to);
  return to->kind == C_SCALAR ? to->number : OPW_U8;
}

static c_address recount_scratch(reader *r, c_scratch *scratch, c_value pointer, opw_number unit) {
  opw_program *p = r->p;
  c_address address = pointer.address;
  opw_inst *size = opw_emit_size_of(p, unit_of(pointer.type));
  opw_inst *bytes = opw_emit_binary(p, IR_MUL, opw_emit_convert(p, OPW_U64, address.offset), size);
  if (!address.memories[0]->block->open)
    c_refuse(r, "it uses scratch outside the block that took it");
  if (unit != OPW_U8 && unit != OPW_I8) address.memories[0] = room_for(r, scratch, unit, bytes);
  address.offset = opw_emit_length(p, bytes, unit);
  return address;
}

static c_address as_structs(reader *r, c_scratch *scratch, c_address address, const c_type *type) {
  opw_program *p = r->p;
  opw_inst *room = address.memories[0];
  check_one_use(r, scratch->count || !opw_is_value(address.offset, 0) ||
                       (scratch->columns && scratch->columns->type->members != type->members));
  if (!room->block->open) c_refuse(r, "it uses scratch outside the block that took it");
  if (!scratch->columns) {
    opw_block *here = p->block;
    p->block = room->block;
    opw_inst *count = opw_emit_quotient(p, room->in[0], c_size_of(r, type));
    scratch->columns = c_new_columns(r, type, count);
    p->block = here;
  }
  return (c_address){.which = address.which, .offset = address.offset, scratch->columns};
}

c_value c_cast_pointer(reader *r, const c_type *type, c_value pointer) {
  if (pointer.type->kind != C_POINTER) {
    if (!pointer.number || !opw_is_value(pointer.number, 0))
      c_refuse(r, "it makes a pointer from a number");
    return (c_value){
        type, .address = {.which = which(r, 0), .offset = opw_emit_integer(r->p, OPW_I64, 0)}};
  }
  c_address address = pointer.address;
  const c_type *to = c_innermost(type->to);
  const c_type *from = c_innermost(address.variable ? address.variable->type : pointer.type->to);
  const bool same = to->kind == from->kind && to->number == from->number &&
                    to->members == from->members &&
                    (to->kind != C_POINTER || unit_of(to) == unit_of(from));
  if (same || (!address.count && !address.variable && from->kind == C_VOID))
    return (c_value){type, .address = address};
  c_scratch *scratch = address.count == 1 ? scratch_of(r, address.memories[0]) : NULL;
  if (scratch && (to->kind == C_SCALAR || to->kind == C_VOID))
    return (c_value){type, .address = recount_scratch(r, scratch, pointer, unit_of(type))};
  if (scratch && to->kind == C_STRUCT)
    return (c_value){type, .address = as_structs(r, scratch, address, to)};
  bool keeps_type =
      to->kind == C_VOID ? from->kind != C_POINTER : to->kind == C_SCALAR && from->kind == C_VOID;
  for (int i = 0; i < address.count; i++) {
    keeps_type &= !scratch_of(r, address.memories[i]) &&
                  (to->kind == C_VOID || address.memories[i]->type == to->number);
  }
  if (!keeps_type) c_refuse(r, "it casts a pointer to another type of element");
  return (c_value){type, .address = address};
}

c_value c_as_bulk(reader *r, c_value pointer) {
  if (pointer.type->kind != C_POINTER) c_refuse(r, "memset or memcpy is given what is no pointer");
  const c_address *address = &pointer.address;
  for (int i = 0; i < address->count; i++) {
    c_scratch *scratch = scratch_of(r, address->memories[i]);
    if (!scratch) continue;
    scratch->bulk = true;
    check_parts(r, scratch);
  }
  const c_type *element = address->variable ? address->variable->type
                          : address->count  ? c_scalar(r, address->memories[0]->type)
                                            : pointer.type->to;
  if (element->kind != C_SCALAR || c_innermost(pointer.type->to)->kind == C_POINTER)
    c_refuse(r, "memset or memcpy goes over a struct or over pointers");
  return c_cast_pointer(r, c_pointer_to(r, element), pointer);
}

static opw_inst *is_at(reader *r, c_address address, int index) {
  return opw_emit_binary(r->p, IR_EQ, address.which, which(r, index + 1));
}

opw_inst *c_is_null(reader *r, c_address address) {
  opw_inst *null = opw_emit_binary(r->p, IR_EQ, address.which, which(r, 0));
  for (int i = 0; i < address.count; i++) {
    if (!address.memories[i]->block->open)
      c_refuse(r, "it uses memory outside the block that took it");
    opw_inst *absent =
        opw_emit_not(r->p, opw_emit(r->p, IR_PRESENT, OPW_BOOL, address.memories[i], NULL, NULL));
    null = opw_emit_select(r->p, is_at(r, address, i), absent, null);
  }
  return null;
}

/* The outermost loop that has read the variable, and so does not know of what it is given now. */
static const opw_inst *loop_that_read(const reader *r, const c_variable *variable) {
  const opw_inst *loop = NULL;
  for (const opw_block *block = r->p->block; block != variable->home; block = block->parent) {
    if (block->owner->code == IR_LOOP && block->owner->id < variable->last_read)
      loop = block->owner;
  }
  return loop;
}

static int place_among(reader *r, c_variable *variable, opw_inst *memory) {
  c_address *known = &variable->place;
  for (int i = 0; i < known->count; i++) {
    if (known->memories[i] == memory) return i;
  }
  const char *name = variable->name ? variable->name : "a pointer";
  if (!opw_is_within(variable->home, memory->block))
    c_refuse(r, "%.60s points to memory that is taken in an inner block", name);
  if (known->count == C_MAX_MEMORIES || known->variable)
    c_refuse(r, "%.60s points into more than %d arrays; choose between offsets in one", name,
             C_MAX_MEMORIES);
  const opw_inst *stale = loop_that_read(r, variable);
  if (stale && (!r->stale || stale->id < r->stale->id)) r->stale = stale;
  if (!memory->name && memory->code == IR_ROOM) memory->name = variable->name;
  known->memories[known->count] = memory;
  return known->count++;
}

void c_set_pointer(reader *r, c_variable *variable, c_address address) {
  c_address *known = &variable->place;
  if (address.variable && address.variable != known->variable) {
    if (known->variable || known->count || loop_that_read(r, variable))
      c_refuse(r, "a pointer moves from one variable to another");
    known->variable = address.variable;
  }
  opw_inst *chosen = address.which;
  for (int i = 0; i < address.count; i++) {
    const int place = place_among(r, variable, address.memories[i]);
    if (place != i)
      chosen = opw_emit_select(r->p, is_at(r, address, i), which(r, place + 1), chosen);
  }
  /* A pointer that only moves along stays in its memory, so it can be a loop's counter. */
  if (chosen->code != IR_GET || chosen->in[0] != known->which)
    opw_emit_set(r->p, known->which, chosen);
  opw_emit_set(r->p, known->offset, address.offset);
}

/* Opens a branch for each memory but the last, so that the access can be made to each in turn. */
static opw_inst *choose(reader *r, c_address address, int index) {
  opw_inst *memory = address.memories[index];
  if (!memory->block->open) c_refuse(r, "it uses memory outside the block that took it");
  c_scratch *scratch = scratch_of(r, memory);
  if (scratch && !scratch->count) room_for(r, scratch, OPW_U8, address.offset);
  if (index) opw_open_else(r->p);
  if (index < address.count - 1) opw_open_if(r->p, is_at(r, address, index));
  return memory;
}

static void finish_choice(reader *r, c_address address) {
  if (!address.count) c_refuse(r, "it follows a pointer that points nowhere yet");
  for (int i = 1; i < address.count; i++) opw_close(r->p);
}

static void check_element(reader *r, const opw_inst *memory, opw_number type) {
  const bool bits = opw_is_narrow(memory->type) && !opw_is_real(type) &&
                    opw_width(type) == opw_width(memory->type) && !opw_is_signed(type) &&
                    r->variant != OPW_EVERY_VARIANT;
  if (type != opw_held_type(memory->type) && !bits)
    c_refuse(r, "it reads or writes elements as another type");
}

opw_inst *c_load(reader *r, c_address address, opw_number type) {
  opw_inst *cell = address.count > 1 ? opw_emit_cell(r->p, type, NULL) : NULL;
  opw_inst *value = NULL;
  for (int i = 0; i < address.count; i++) {
    opw_inst *memory = choose(r, address, i);
    check_element(r, memory, type);
    value = opw_emit(r->p, IR_LOAD, type, memory, address.offset, NULL);
    if (cell) opw_emit_set(r->p, cell, value);
  }
  finish_choice(r, address);
  return cell ? opw_emit_get(r->p, cell) : value;
}

void c_store(reader *r, c_address address, opw_inst *value, bool raw) {
  for (int i = 0; i < address.count; i++) {
    opw_inst *memory = choose(r, address, i);
    if (!memory->group) c_refuse(r, "it writes to what is read-only");
    if (raw) {
      check_element(r, memory, value->type);
      opw_emit(r->p, IR_STORE, memory->type, memory, address.offset, value);
    } else {
      opw_emit_write(r->p, IR_STORE, memory, address.offset, value);
    }
  }
  finish_choice(r, address);
}
