/* C's types, and how they are written. */
#include <limits.h>
#include <string.h>

#include "compiler/read/reader.h"

enum { MOST_IN_STRUCT = 256, MOST_DERIVED = 8 };

static const char qualifiers[] =
    "const __const restrict __restrict __restrict__ inline __inline __inline__ register auto "
    "__extension__ __attribute__ _Alignas";
static const char basic_words[] =
    "void char short int long float double signed unsigned _Bool __signed__";
static const char other_words[] =
    "typedef static extern struct union enum typeof __typeof__ __typeof";
static const char refused_words[] =
    "volatile __volatile__ _Complex __complex__ _Atomic _Thread_local __thread __int128 "
    "_Float16 __fp16 __bf16 __auto_type";

static c_type *new_type(reader *r, c_type type) {
  c_type *added = OPW_NEW(r->scope, c_type, 1);
  *added = type;
  return added;
}

const c_type *c_scalar(reader *r, opw_number number) {
  return new_type(r, (c_type){C_SCALAR, number});
}

const c_type *c_pointer_to(reader *r, const c_type *type) {
  return new_type(r, (c_type){C_POINTER, .to = type});
}

const c_type *c_type_of_kind(reader *r, c_kind kind) { return new_type(r, (c_type){kind}); }

const c_type *c_innermost(const c_type *type) {
  while (type->kind == C_ARRAY) type = type->to;
  return type;
}

opw_inst *c_count_scalars(reader *r, const c_type *type) {
  if (type->kind != C_ARRAY) return opw_emit_integer(r->p, OPW_I64, 1);
  if (!type->length || !type->length->block->open) c_refuse(r, "an array has no length here");
  return opw_emit_binary(r->p, IR_MUL, type->length, c_count_scalars(r, type->to));
}

/* With the same layout. */
static const char *spelling(reader *r, const c_type *type) {
  if (type->kind == C_SCALAR) return opw_c_type_name(r->scope, r->schema, type->number);
  if (type->kind != C_STRUCT || type->is_union || !type->member_count)
    c_refuse(r, "it takes the size of a pointer or a union");
  opw_text text = opw_text_new(r->scope);
  for (int i = 0; i < type->member_count; i++) {
    const opw_inst *count = c_count_scalars(r, type->members[i].type);
    if (count->code != IR_CONSTANT) c_refuse(r, "a struct holds an array of no fixed length");
    opw_text_add(&text, " %s m%d[%lld];", spelling(r, c_innermost(type->members[i].type)), i,
                 (long long)count->integer);
  }
  return opw_format(r->scope, "struct {%s }", text.chars);
}

opw_inst *c_size_of(reader *r, const c_type *type) {
  const c_type *element = c_innermost(type);
  opw_inst *each =
      element->kind == C_SCALAR
          ? opw_emit_size_of(r->p, element->number)
          : opw_emit_field(r->p, OPW_U64, opw_format(r->scope, "sizeof(%s)", spelling(r, element)),
                           OPW_TYPE_SIZE);
  return opw_emit_binary(r->p, IR_MUL, opw_emit_convert(r->p, OPW_U64, c_count_scalars(r, type)),
                         each);
}

bool c_sees_type(const reader *r) {
  const c_token *token = c_peek(r);
  while (strcmp(token->text, "__extension__") == 0) token++;
  if (token->kind != C_WORD) return false;
  const c_binding *binding = c_find(r, token->text);
  if (binding) return binding->kind == C_TYPE;
  return opw_is_among(token->text, qualifiers) || opw_is_among(token->text, basic_words) ||
         opw_is_among(token->text, other_words) || opw_is_among(token->text, refused_words);
}

static void skip_attribute(reader *r) {
  static const char harmless[] =
      "unused used always_inline noinline const pure cold hot aligned flatten nonnull nothrow "
      "warn_unused_result fallthrough leaf artificial returns_nonnull";
  const int end = c_peek(r)->partner;
  c_expect(r, "(");
  c_expect(r, "(");
  for (; r->at < end - 1; c_skip(r)) {
    const char *word = c_peek(r)->text;
    const size_t length = strlen(word);
    if (length > 4 && opw_starts_with(word, "__")) word = opw_copy(r->scope, word + 2, length - 4);
    if (c_peek(r)->kind == C_WORD && !opw_is_among(word, harmless))
      c_refuse(r, "it has the attribute %.60s", word);
  }
  r->at = end + 1;
}

/* Returns whether one of them is `const`. */
static bool skip_qualifiers(reader *r) {
  bool constant = false;
  while (c_peek(r)->kind == C_WORD && opw_is_among(c_peek(r)->text, qualifiers)) {
    const char *word = c_next(r)->text;
    constant |= opw_ends_with(word, "const");
    if (strcmp(word, "__attribute__") == 0) skip_attribute(r);
    if (strcmp(word, "_Alignas") == 0) c_skip(r);
  }
  if (c_peek(r)->kind == C_WORD && opw_is_among(c_peek(r)->text, refused_words))
    c_refuse(r, "it uses %s", c_next(r)->text);
  return constant;
}

static void read_members(reader *r, c_type *type) {
  while (!c_accept(r, "}")) {
    const c_type *shared = c_read_specifiers(r).type;
    do {
      const c_declarator member = c_read_declarator(r, shared);
      if (!member.name || c_sees(r, ":"))
        c_refuse(r, "a struct has a bit-field, or a member with no name");
      if (member.type->kind == C_STRUCT && !member.type->weight)
        c_refuse(r, "a struct holds one with no members");
      *OPW_PUSH(r->scope, type->members, type->member_count) = (c_member){member.name, member.type};
      type->weight += 1 + member.type->weight;
      if (type->weight > MOST_IN_STRUCT)
        c_refuse(r, "a struct has more than %d members", MOST_IN_STRUCT);
    } while (c_accept(r, ","));
    c_expect(r, ";");
  }
}

static void check_union(reader *r, const c_type *type) {
  for (int i = 0; i < type->member_count; i++) {
    const c_type *member = type->members[i].type;
    if (member->kind != C_SCALAR || opw_variables_of(member->number) ||
        opw_width(member->number) < 4 ||
        opw_width(member->number) != opw_width(type->members[0].type->number))
      c_refuse(r, "a union's members are not all numbers of 4 bytes, or all of 8");
  }
}

static const c_type *read_struct(reader *r, bool is_union) {
  skip_qualifiers(r);
  const char *tag = c_sees(r, "{") ? NULL : opw_format(r->scope, "struct %s", c_expect_word(r));
  if (c_accept(r, "{")) {
    c_type *type = new_type(r, (c_type){C_STRUCT, .is_union = is_union});
    read_members(r, type);
    if (is_union) check_union(r, type);
    if (tag) c_bind(r, tag, C_TYPE)->type = type;
    return type;
  }
  const c_binding *known = tag ? c_find(r, tag) : NULL;
  if (!known) c_refuse(r, "it uses %.60s, which is not defined before", tag);
  return known->type;
}

static const c_type *read_enum(reader *r) {
  const char *tag = c_sees(r, "{") ? NULL : opw_format(r->scope, "enum %s", c_expect_word(r));
  if (!c_accept(r, "{")) {
    const c_binding *known = tag ? c_find(r, tag) : NULL;
    if (!known) c_refuse(r, "it uses %.60s, which is not defined before", tag);
    return known->type;
  }
  bool negative = false;
  for (int64_t value = 0; !c_accept(r, "}"); value++) {
    const char *name = c_expect_word(r);
    if (c_accept(r, "=")) value = c_read_constant(r);
    if (value != (int32_t)value) c_refuse(r, "%.60s does not fit in an int", name);
    negative |= value < 0;
    c_variable *constant = OPW_NEW(r->scope, c_variable, 1);
    *constant = (c_variable){c_scalar(r, OPW_I32), name, opw_emit_integer(r->p, OPW_I32, value),
                             .assigned = true};
    c_bind(r, name, C_VARIABLE)->variable = constant;
    if (!c_sees(r, "}")) c_expect(r, ",");
  }
  const c_type *type = c_scalar(r, negative ? OPW_I32 : OPW_U32);
  if (tag) c_bind(r, tag, C_TYPE)->type = type;
  return type;
}

static const c_type *read_typeof(reader *r) {
  c_expect(r, "(");
  const c_type *type = c_sees_type(r) ? c_read_type_name(r) : c_type_of(r, c_read_expression);
  c_expect(r, ")");
  return type;
}

static const c_type *basic_type(reader *r, const char *words) {
  const bool is_unsigned = opw_is_among("unsigned", words);
  if (opw_is_among("void", words)) return c_type_of_kind(r, C_VOID);
  if (opw_is_among("_Bool", words)) return c_scalar(r, OPW_BOOL);
  if (opw_is_among("float", words)) return c_scalar(r, OPW_F32);
  if (opw_is_among("double", words)) {
    if (opw_is_among("long", words)) c_refuse(r, "it uses long double");
    return c_scalar(r, OPW_F64);
  }
  if (opw_is_among("char", words))
    return c_scalar(r,
                    is_unsigned || (CHAR_MIN == 0 && !strstr(words, "signed")) ? OPW_U8 : OPW_I8);
  if (opw_is_among("short", words)) return c_scalar(r, is_unsigned ? OPW_U16 : OPW_I16);
  if (opw_is_among("long", words)) return c_scalar(r, is_unsigned ? OPW_U64 : OPW_I64);
  return c_scalar(r, is_unsigned ? OPW_U32 : OPW_I32);
}

/* NULL if the next word names no type by itself. */
static const c_type *read_named_type(reader *r) {
  if (c_sees(r, "struct") || c_sees(r, "union")) return read_struct(r, *c_next(r)->text == 'u');
  if (c_accept(r, "enum")) return read_enum(r);
  if (c_accept(r, "typeof") || c_accept(r, "__typeof__") || c_accept(r, "__typeof"))
    return read_typeof(r);
  const c_binding *binding = c_find(r, c_peek(r)->text);
  if (!binding || binding->kind != C_TYPE) return NULL;
  c_next(r);
  if (binding->reason) c_refuse(r, "%s", binding->reason);
  return binding->type;
}

c_specifiers c_read_specifiers(reader *r) {
  c_specifiers read = {0};
  opw_words basic = {0};
  bool constant = false;
  c_descend(r);
  for (int before = -1; before != r->at;) {
    before = r->at;
    constant |= skip_qualifiers(r);
    read.is_typedef |= c_accept(r, "typedef");
    read.is_static |= c_accept(r, "static");
    read.is_extern |= c_accept(r, "extern");
    if (c_peek(r)->kind == C_WORD && opw_is_among(c_peek(r)->text, basic_words))
      opw_words_add(r->scope, &basic, c_next(r)->text);
    if (!read.type && !basic.count) read.type = read_named_type(r);
  }
  r->nesting--;
  if (basic.count) read.type = basic_type(r, opw_words_join(r->scope, basic, " "));
  if (!read.type) c_refuse(r, "it uses the type %.60s", c_next(r)->text);
  c_type *qualified = new_type(r, *read.type);
  qualified->constant |= constant;
  read.type = qualified;
  return read;
}

static int depth_of(const c_type *type) { return type->to ? 1 + depth_of(type->to) : 0; }

static const c_type *derived(reader *r, c_type type) {
  if (depth_of(&type) > MOST_DERIVED)
    c_refuse(r, "a type has more than %d pointers and arrays", MOST_DERIVED);
  return new_type(r, type);
}

static const c_type *read_lengths(reader *r, const c_type *element) {
  if (!c_accept(r, "[")) return element;
  c_descend(r);
  c_accept(r, "static");
  skip_qualifiers(r);
  opw_inst *length = NULL;
  if (!c_sees(r, "]"))
    length = opw_emit_convert(r->p, OPW_I64, c_fetch_number(r, c_read_assignment(r)));
  c_expect(r, "]");
  element = read_lengths(r, element);
  r->nesting--;
  return derived(r, (c_type){C_ARRAY, .to = element, .length = length});
}

c_declarator c_read_declarator(reader *r, const c_type *type) {
  for (skip_qualifiers(r); c_accept(r, "*"); skip_qualifiers(r))
    type = derived(r, (c_type){C_POINTER, .to = type});
  c_declarator read = {0};
  if (c_sees(r, "(") && strcmp(c_peek(r)[1].text, "*") == 0) {
    /* As in (*rows)[4], what follows the brackets applies first. */
    const int inner = r->at + 1;
    c_skip(r);
    if (c_sees(r, "(")) c_refuse(r, "it uses a pointer to a function");
    type = read_lengths(r, type);
    const int end = r->at;
    r->at = inner;
    read = c_read_declarator(r, type);
    c_expect(r, ")");
    r->at = end;
    return read;
  }
  if (c_peek(r)->kind == C_WORD) read.name = c_next(r)->text;
  if (read.name && c_sees(r, "(")) {
    read.parameters = r->at + 1;
    c_skip(r);
  }
  read.type = read_lengths(r, type);
  skip_qualifiers(r);
  return read;
}

const c_type *c_read_type_name(reader *r) {
  return c_read_declarator(r, c_read_specifiers(r).type).type;
}
