/* Attribute types and their defaults. */
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "schema/rules/parse.h"

enum { MAX_CHOICES = 256 };

static void parse_choices(opw_lexer *lexer, opw_attr *attr) {
  lexer->form = "an enum is written as in enum(sum, mean) = sum";
  opw_lexer_expect(lexer, "(");
  do {
    if (lexer->kind == OPW_TOKEN_END || lexer->kind == OPW_TOKEN_SYMBOL) {
      opw_lexer_unexpected(lexer, "a choice");
    }
    if (attr->choices.count == MAX_CHOICES) {
      opw_raise(lexer->scope, opw_lexer_place(lexer), "an enum has at most %d choices",
                MAX_CHOICES);
    }
    opw_words_add(lexer->scope, &attr->choices, opw_lexer_take_text(lexer));
  } while (opw_lexer_accept(lexer, ","));
  opw_lexer_expect(lexer, ")");
}

static void parse_type(opw_lexer *lexer, opw_attr *attr) {
  static const char *const names[] = {"int",    "float", "bool",  "str",  "enum",  "dtype",
                                      "tensor", "graph", "shape", "func", "opaque"};
  static const opw_kind kinds[] = {OPW_INT,    OPW_FLOAT, OPW_FLAG,   OPW_STRING,
                                   OPW_STRING, OPW_DTYPE, OPW_TENSOR, OPW_GRAPH,
                                   OPW_LIST,   OPW_LIST,  OPW_LIST};
  const opw_place at = opw_lexer_place(lexer);
  if (lexer->kind != OPW_TOKEN_WORD) opw_lexer_unexpected(lexer, "an attribute type");
  const char *word = opw_lexer_take_text(lexer);
  int which = 0;
  while (which < OPW_COUNT(names) && strcasecmp(word, names[which]) != 0) which++;
  if (which == OPW_COUNT(names)) {
    opw_raise(lexer->scope, at, "unknown attribute type '%s'%s", word,
              opw_suggest(lexer->scope, word, OPW_WORDS(names)));
  }
  attr->kind = kinds[which];
  if (strcasecmp(word, "enum") == 0) parse_choices(lexer, attr);
  const char *type = names[which];
  for (int depth = 0; !attr->choices.count && depth < 2 && opw_lexer_accept(lexer, "["); depth++) {
    attr->kind = attr->kind == OPW_INT ? OPW_INTS : attr->kind == OPW_FLOAT ? OPW_FLOATS : OPW_LIST;
    if (lexer->kind == OPW_TOKEN_INT) attr->length = opw_lexer_take_int(lexer, false);
    opw_lexer_expect(lexer, "]");
    type = opw_format(lexer->scope, "%s[]", type);
  }
  if (attr->kind == OPW_LIST) attr->foreign = type;
}

static void parse_variable(opw_lexer *lexer, opw_attr *attr, opw_entries types) {
  lexer->form = "a type variable is set as in dtype(T) = f32";
  const opw_place at = opw_lexer_place(lexer);
  if (lexer->kind != OPW_TOKEN_WORD) opw_lexer_unexpected(lexer, "a type variable");
  const char *name = opw_lexer_take_text(lexer);
  attr->type_variable = opw_find_entry(types, name);
  if (attr->type_variable == OPW_NO_INDEX) {
    opw_raise(lexer->scope, at, "'%s' is not under types:%s", name,
              opw_suggest(lexer->scope, name, opw_entry_names(lexer->scope, types)));
  }
  opw_lexer_expect(lexer, ")");
}

static opw_slot parse_number(opw_lexer *lexer, bool whole) {
  const bool negative = !opw_lexer_accept(lexer, "+") && opw_lexer_accept(lexer, "-");
  if (whole) return (opw_slot){opw_lexer_take_int(lexer, negative)};
  const double value = opw_lexer_take_float(lexer);
  return (opw_slot){.real = negative ? -value : value};
}

static void parse_list(opw_lexer *lexer, opw_attr *attr) {
  const opw_place at = opw_lexer_place(lexer);
  opw_slot *items = NULL;
  int64_t count = 0;
  lexer->form = "a list is written as in int[] = [1, 1]";
  opw_lexer_expect(lexer, "[");
  while (!opw_lexer_accept(lexer, "]")) {
    if (count == OPW_MAX_ITEMS)
      opw_raise(lexer->scope, at, "a list's length is at most %d", OPW_MAX_ITEMS);
    const opw_slot item = parse_number(lexer, attr->kind == OPW_INTS);
    *OPW_PUSH(lexer->scope, items, count) = item;
    if (!opw_lexer_sees(lexer, "]")) opw_lexer_expect(lexer, ",");
  }
  if (attr->length != OPW_NO_INDEX && count != attr->length) {
    opw_raise(lexer->scope, at, "the default has %" PRId64 " items; the type asks for %" PRId64,
              count, attr->length);
  }
  attr->fallback.list.items = items;
  attr->fallback.list.count = count;
}

/* Text in quotes, or else the rest of the line. */
static void parse_string(opw_lexer *lexer, opw_attr *attr) {
  const opw_place at = opw_lexer_place(lexer);
  if (lexer->kind == OPW_TOKEN_END || opw_lexer_sees(lexer, "\"") || opw_lexer_sees(lexer, "'")) {
    opw_lexer_unexpected(lexer, "a word, or text between two quotes,");
  }
  const char *text =
      lexer->kind == OPW_TOKEN_STRING ? opw_lexer_take_text(lexer) : opw_lexer_take_rest(lexer);
  if (attr->choices.count && opw_words_find(attr->choices, text) < 0) {
    opw_raise(lexer->scope, at, "'%s' is not one of the enum's choices%s", text,
              opw_suggest(lexer->scope, text, attr->choices));
  }
  attr->fallback.list.items = text;
  attr->fallback.list.count = (int64_t)strlen(text);
}

static void parse_default(opw_lexer *lexer, opw_attr *attr) {
  if (attr->optional) {
    if (opw_lexer_accept(lexer, "none") || opw_lexer_accept(lexer, "null")) return;
    opw_raise(lexer->scope, opw_lexer_place(lexer),
              "an attribute with a default is never absent; drop the '?' or the default");
  }
  opw_lexer ahead = *lexer;
  if (attr->kind == OPW_TENSOR || (attr->kind == OPW_DTYPE && opw_accept_foreign_type(&ahead))) {
    attr->foreign = opw_kind_name(attr->kind);
    attr->kind = OPW_LIST;
  }
  if (attr->foreign) {
    if (lexer->kind == OPW_TOKEN_END) opw_lexer_unexpected(lexer, "a value");
    attr->fallback = opw_string(opw_lexer_take_rest(lexer));
    return;
  }
  attr->fallback.kind = attr->kind;
  switch (attr->kind) {
    case OPW_INT: attr->fallback.integer = parse_number(lexer, true).integer; break;
    case OPW_FLOAT: attr->fallback.real = parse_number(lexer, false).real; break;
    case OPW_DTYPE: attr->fallback.integer = opw_parse_dtype(lexer); break;
    case OPW_GRAPH:
      opw_raise(lexer->scope, opw_lexer_place(lexer), "a %s has no default; mark it '?' instead",
                opw_kind_name(attr->kind));
    case OPW_STRING: parse_string(lexer, attr); break;
    case OPW_FLAG:
      attr->fallback.integer = opw_lexer_accept(lexer, "true");
      if (!attr->fallback.integer && !opw_lexer_accept(lexer, "false")) {
        opw_lexer_unexpected(lexer, "true or false");
      }
      break;
    default: parse_list(lexer, attr);
  }
}

opw_attr opw_parse_attr(opw_scope *scope, const opw_entry *entry, opw_entries types) {
  opw_lexer lexer = opw_lexer_open(scope, entry->rule, entry->rule_at,
                                   "an attribute is written as in float = 1e-6");
  opw_attr attr = {.entry = entry, .length = OPW_NO_INDEX, .type_variable = OPW_NO_INDEX};
  parse_type(&lexer, &attr);
  if (attr.kind == OPW_DTYPE && opw_lexer_accept(&lexer, "(")) parse_variable(&lexer, &attr, types);
  attr.optional = opw_lexer_accept(&lexer, "?");
  if (opw_lexer_accept(&lexer, "=")) parse_default(&lexer, &attr);
  opw_lexer_expect_end(&lexer);
  return attr;
}

opw_value opw_parse_value(opw_scope *scope, const opw_attr *attr, const opw_entry *entry) {
  opw_lexer lexer = opw_lexer_open(
      scope, entry->rule, entry->rule_at,
      opw_format(scope, "%s is declared as %s", attr->entry->name, attr->entry->rule));
  opw_attr given = *attr;
  given.optional = false;
  parse_default(&lexer, &given);
  opw_lexer_expect_end(&lexer);
  return given.fallback;
}
