/* "name: list(int) >= 2 = [1, 1]" */
#include <inttypes.h>
#include <string.h>

#include "definitions/register_op.h"
#include "schema/rules/lexer.h"

static const char *read_braces(opw_lexer *lexer, opw_tf_attr *attr) {
  do {
    if (lexer->kind == OPW_TOKEN_STRING) {
      const char *cursor = lexer->start;
      const char *choice = opw_read_quoted(lexer->scope, &cursor, attr->spec.at);
      if (!choice) opw_lexer_unexpected(lexer, "text on one line");
      opw_words_add(lexer->scope, &attr->spec.choices, choice);
      opw_lexer_next(lexer);
    } else if (lexer->kind == OPW_TOKEN_WORD) {
      const opw_words types =
          opw_read_types(lexer->scope, opw_lexer_take_text(lexer), true, attr->spec.at);
      for (int i = 0; i < types.count; i++) {
        if (opw_words_find(attr->types, types.items[i]) < 0)
          opw_words_add(lexer->scope, &attr->types, types.items[i]);
      }
    } else {
      opw_lexer_unexpected(lexer, "a type, or text in quotes,");
    }
  } while (opw_lexer_accept(lexer, ",") && !opw_lexer_sees(lexer, "}"));
  opw_lexer_expect(lexer, "}");
  return attr->spec.choices.count ? "str" : "dtype";
}

static const char *read_type(opw_lexer *lexer, opw_tf_attr *attr, int depth) {
  opw_scope *scope = lexer->scope;
  if (opw_lexer_accept(lexer, "{")) return read_braces(lexer, attr);
  if (depth < 2 && opw_lexer_accept(lexer, "list")) {
    opw_lexer_expect(lexer, "(");
    const char *item = read_type(lexer, attr, depth + 1);
    opw_lexer_expect(lexer, ")");
    attr->types = attr->spec.choices =
        (opw_words){0}; /* the notation does not limit a list's items */
    return opw_format(scope, "%s[]", item);
  }
  if (lexer->kind != OPW_TOKEN_WORD) opw_lexer_unexpected(lexer, "an attribute's type");
  const char *word = opw_lexer_take_text(lexer);
  const opw_attr_spelling *type = opw_spell_attr_type(scope, word);
  if (type) return type->ours;
  if (!opw_ends_with(opw_lower_case(scope, word), "type")) {
    static const char *const known[] = {"int",   "float",  "bool", "string", "type",
                                        "shape", "tensor", "func", "list",   "numbertype"};
    opw_raise(scope, attr->spec.at, "unknown attribute type '%.100s'%s", word,
              opw_suggest(scope, word, OPW_WORDS(known)));
  }
  attr->types = opw_read_types(scope, word, true, attr->spec.at);
  return "dtype";
}

opw_tf_attr opw_parse_tf_attr(opw_scope *scope, const char *text, opw_place at) {
  opw_tf_attr attr = {{.at = at}};
  opw_attr_spec *spec = &attr.spec;
  at.column += at.column > 0; /* the quote */
  opw_lexer lexer =
      opw_lexer_open(scope, text, at, "an attribute is written as in \"k: int >= 1 = 2\"");
  if (lexer.kind != OPW_TOKEN_WORD) opw_lexer_unexpected(&lexer, "a name");
  spec->name = opw_lexer_take_text(&lexer);
  opw_lexer_expect(&lexer, ":");
  spec->type = read_type(&lexer, &attr, 0);
  if (opw_lexer_accept(&lexer, ">=")) {
    spec->minimum = opw_lexer_take_int(&lexer, opw_lexer_accept(&lexer, "-"));
    spec->has_minimum = opw_is_among(spec->type, "int int[] float[]");
  }
  if (!opw_lexer_accept(&lexer, "=")) {
    opw_lexer_expect_end(&lexer);
  } else if (lexer.kind == OPW_TOKEN_END) {
    opw_lexer_unexpected(&lexer, "a default");
  } else if (strcmp(spec->type, "dtype") == 0 && opw_lexer_sees(&lexer, "DT_INVALID")) {
    spec->optional = true;
  } else {
    spec->fallback = opw_read_literal(scope, lexer.start, spec->type, spec->at);
  }
  return attr;
}

const char *opw_tf_attr_text(opw_scope *scope, const opw_tf_attr *attr) {
  const opw_attr_spec *spec = &attr->spec;
  opw_words allowed = {0};
  for (int i = 0; i < spec->choices.count; i++)
    opw_words_add(scope, &allowed, opw_quote(scope, spec->choices.items[i], '\''));
  for (int i = 0; i < attr->types.count; i++) {
    const char *type = opw_spell_type(attr->types.items[i])->tensorflow;
    if (type) opw_words_add(scope, &allowed, type);
  }
  const opw_attr_spelling *type = opw_spell_attr_type(scope, spec->type);
  opw_text text = opw_text_new(scope);
  opw_text_add(&text, allowed.count ? "%s: {%s}" : "%s: %s", spec->name,
               allowed.count ? opw_words_join(scope, allowed, ", ")
               : type        ? type->tensorflow
                             : spec->type);
  if (spec->has_minimum) opw_text_add(&text, " >= %" PRId64, spec->minimum);
  if (spec->fallback.kind)
    opw_text_add(&text, " = %s",
                 opw_write_literal(scope, &spec->fallback, spec->type, OPW_AS_TENSORFLOW));
  return text.chars;
}
