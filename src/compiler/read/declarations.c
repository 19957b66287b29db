/* Declarations of variables and types, and initialisers. */
#include <string.h>

#include "compiler/read/reader.h"

enum { MOST_INITIALISED = 1 << 16 };

typedef struct {
  opw_inst **values; /* NULL where none was given */
  int count;
} elements;

static int64_t constant_scalars(reader *r, const c_type *type) {
  const opw_inst *count = c_count_scalars(r, type);
  if (count->code != IR_CONSTANT || count->integer < 1 || count->integer > MOST_INITIALISED)
    c_refuse(r, "an array with an initialiser does not have from 1 to %d elements",
             MOST_INITIALISED);
  return count->integer;
}

static void pad_to(reader *r, elements *read, int64_t count) {
  if (count > MOST_INITIALISED)
    c_refuse(r, "an initialiser has more than %d elements", MOST_INITIALISED);
  while (read->count < count) *OPW_PUSH(r->scope, read->values, read->count) = NULL;
}

static opw_inst *read_element(reader *r, const c_type *type) {
  const bool braced = c_accept(r, "{");
  const c_value given = c_fetch(r, c_read_assignment(r));
  if (braced) c_expect(r, "}");
  if (!opw_is_narrow(type->number) ||
      (given.type->kind == C_SCALAR && given.type->number == type->number))
    return c_convert(r, type, given).number;
  opw_inst *bits = c_fetch_number(r, given);
  if (r->variant == OPW_EVERY_VARIANT && !opw_is_value(bits, 0))
    c_refuse(r, "it uses the bits of a real number");
  return opw_emit_convert(r->p, c_moved_as(r, type), bits);
}

static void read_elements(reader *r, const c_type *array, elements *read) {
  c_expect(r, "{");
  const int start = read->count;
  const int64_t each = constant_scalars(r, array->to);
  while (!c_accept(r, "}")) {
    if (c_sees(r, "[") || c_sees(r, ".")) c_refuse(r, "an array's initialiser has a designator");
    if (array->to->kind == C_ARRAY && c_sees(r, "{")) {
      if ((read->count - start) % each)
        c_refuse(r, "an initialiser has braces for only some of its rows");
      read_elements(r, array->to, read);
    } else {
      opw_inst *value = read_element(r, c_innermost(array));
      pad_to(r, read, read->count + 1);
      read->values[read->count - 1] = value;
    }
    if (!c_sees(r, "}")) c_expect(r, ",");
  }
  const int64_t whole =
      array->length ? constant_scalars(r, array) : (read->count - start + each - 1) / each * each;
  if (read->count - start > whole || !whole) c_refuse(r, "an initialiser does not fit its array");
  pad_to(r, read, start + whole);
}

static void store_elements(reader *r, c_value place, elements read) {
  opw_program *p = r->p;
  opw_inst *zero = opw_emit_constant(p, c_moved_as(r, c_innermost(place.type)), 0);
  c_address address = place.address;
  int given = read.count;
  while (given && (!read.values[given - 1] || read.values[given - 1] == zero)) given--;
  for (int i = 0; i < given; i++) {
    address.offset = opw_emit_integer(p, OPW_I64, i);
    c_store(r, address, read.values[i] ? read.values[i] : zero, true);
  }
  if (given == read.count) return;
  address.offset = opw_index_of(opw_open_loop(p, opw_emit_integer(p, OPW_I64, given),
                                              opw_emit_integer(p, OPW_I64, read.count)));
  p->block->owner->integer = OPW_COPIES_BYTES;
  c_store(r, address, zero, true);
  opw_close(p);
}

static void check_initialisable(reader *r, const c_type *array) {
  if (c_innermost(array)->kind != C_SCALAR)
    c_refuse(r, "an array of structs or pointers has an initialiser; use an array for each member");
}

/* A variable starts as 0, so only an array that is left out needs anything done. */
static void read_members(reader *r, c_variable *whole) {
  const c_type *type = whole->type;
  c_expect(r, "{");
  for (int i = 0; i < type->member_count; i++) {
    const c_type *member = type->members[i].type;
    if (member->kind == C_ARRAY) {
      check_initialisable(r, member);
      elements none = {0};
      pad_to(r, &none, constant_scalars(r, member));
      store_elements(r, c_place_of(&whole->members[i]), none);
    }
  }
  if (c_sees(r, "0") && strcmp(c_peek(r)[1].text, "}") == 0) c_next(r);
  for (int next = 0; !c_accept(r, "}"); next++) {
    if (c_accept(r, ".")) {
      const char *name = c_expect_word(r);
      for (next = 0; next < type->member_count && strcmp(type->members[next].name, name) != 0;)
        next++;
      c_expect(r, "=");
    }
    if (next >= type->member_count) c_refuse(r, "an initialiser does not fit its struct");
    c_read_initialiser(r, c_place_of(&whole->members[next]));
    if (!c_sees(r, "}")) c_expect(r, ",");
  }
}

static bool holds_nested_array(const c_type *type, bool nested) {
  bool holds =
      (type->kind == C_ARRAY && nested) || (type->kind == C_SCALAR && opw_is_narrow(type->number));
  for (int i = 0; i < type->member_count; i++) {
    const c_type *member = type->members[i].type;
    holds |= holds_nested_array(member, nested || member->kind == C_STRUCT);
  }
  return holds;
}

void c_read_initialiser(reader *r, c_value place) {
  if (place.type->kind == C_ARRAY) {
    check_initialisable(r, place.type);
    elements read = {0};
    read_elements(r, place.type, &read);
    store_elements(r, place, read);
  } else if (place.type->kind == C_STRUCT && c_sees(r, "{")) {
    if (holds_nested_array(place.type, false))
      c_refuse(r, "an initialised struct holds a narrow real, or a struct with an array");
    read_members(r, place.address.variable);
  } else if (place.type->kind == C_ROOM) {
    c_skip(r);
  } else if (place.type->kind == C_SCALAR) {
    c_assign(r, place, (c_value){place.type, .number = read_element(r, place.type)});
  } else {
    c_assign(r, place, c_read_assignment(r));
  }
}

static c_variable *read_initialised_array(reader *r, c_declarator declared) {
  opw_program *p = r->p;
  const c_type *element = c_innermost(declared.type);
  check_initialisable(r, declared.type);
  elements read = {0};
  read_elements(r, declared.type, &read);
  c_type *type = OPW_NEW(r->scope, c_type, 1);
  *type = *declared.type;
  type->length = opw_emit_integer(p, OPW_I64, read.count / constant_scalars(r, type->to));
  bool fixed =
      element->constant && !opw_is_narrow(element->number) && !(element->number & OPW_AS_STORED);
  for (int i = 0; i < read.count; i++) {
    if (!read.values[i]) read.values[i] = opw_emit_constant(p, c_moved_as(r, element), 0);
    fixed &= read.values[i]->code == IR_CONSTANT;
  }
  if (!fixed) {
    c_variable *array = c_new_variable(r, type, declared.name);
    store_elements(r, c_place_of(array), read);
    return array;
  }
  opw_inst *table = opw_emit_like(p, &(opw_inst){IR_TABLE, element->number, .integer = read.count,
                                                 .constants = read.values, .name = declared.name});
  c_variable *array = OPW_NEW(r->scope, c_variable, 1);
  *array = (c_variable){type, declared.name, .place = c_point_at(r, element, table).address};
  return array;
}

/* Whether the declaration goes on as `status = check(...); if (status) return status;` does. */
static bool is_returned_at_once(reader *r, const char *name) {
  const c_token *token = c_peek(r);
  if (!r->frame || token->kind != C_WORD || *token[1].text != '(') return false;
  token = &r->tokens[token[1].partner + 1];
  const char *const words[] = {";", "if", "(", name, "!=", "OPW_OK", ")", "{", "return", name, ";"};
  for (int i = 0; i < OPW_COUNT(words); i++) {
    const bool there = strcmp(token->text, words[i]) == 0;
    if (!there && !opw_is_among(words[i], "!= OPW_OK {")) return false;
    token += there;
  }
  const c_frame *function = r->frame;
  while (function->kind != C_FUNCTION) function = function->outer;
  return function->returned_at_once;
}

static void declare_variable(reader *r, c_declarator declared) {
  const bool initialised = c_accept(r, "=");
  if (initialised && declared.type->kind == C_ARRAY) {
    c_variable *array = read_initialised_array(r, declared);
    c_bind(r, declared.name, C_VARIABLE)->variable = array;
    return;
  }
  c_variable *variable = c_new_variable(r, declared.type, declared.name);
  c_bind(r, declared.name, C_VARIABLE)->variable = variable;
  if (!initialised) return;
  const bool returning = r->returning;
  r->returning = is_returned_at_once(r, declared.name);
  c_read_initialiser(r, c_place_of(variable));
  r->returning = returning;
  if (!declared.type->constant || !variable->cell) return;
  /* A constant is used as itself, so that sizes and tables can be made of it. */
  opw_inst *value = r->p->block->items[r->p->block->count - 1]->in[1];
  if (!value->name && !opw_is_leaf(value)) value->name = declared.name;
  variable->cell = value;
}

void c_read_declarators(reader *r, c_specifiers specifiers, c_declarator first) {
  for (c_declarator declared = first; declared.name;
       declared = c_read_declarator(r, specifiers.type)) {
    const bool lasting = specifiers.is_static || specifiers.is_extern || !r->function;
    if (declared.parameters) {
      if (specifiers.is_typedef) c_refuse(r, "it uses the type of a function");
    } else if (specifiers.is_typedef) {
      c_bind(r, declared.name, C_TYPE)->type = declared.type;
    } else if (lasting && (!c_innermost(declared.type)->constant || !c_sees(r, "="))) {
      c_refuse(r, "%.60s outlives the call, and is not declared const with a value", declared.name);
    } else {
      declare_variable(r, declared);
    }
    if (!c_accept(r, ",")) break;
  }
  c_expect(r, ";");
}

void c_read_declaration(reader *r) {
  const c_specifiers specifiers = c_read_specifiers(r);
  c_read_declarators(r, specifiers, c_read_declarator(r, specifiers.type));
}
