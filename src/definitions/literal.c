#include "definitions/literal.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "definitions/spellings.h"
#include "support/source.h"

typedef struct {
  opw_scope *scope;
  const char *whole, *type, *rest;
  opw_place at;
} reader;

static _Noreturn void refuse(const reader *r) {
  opw_raise(r->scope, r->at, "'%.100s' is not a value of type %s", r->whole, r->type);
}

static bool has_base(const char *type, const char *base) {
  return opw_starts_with(type, base) && (!type[strlen(base)] || type[strlen(base)] == '[');
}

bool opw_is_verbatim(const char *type) {
  return !has_base(type, "int") && !has_base(type, "float") && !has_base(type, "bool") &&
         !has_base(type, "str") && !has_base(type, "dtype");
}

static void skip_space(reader *r) { r->rest += strspn(r->rest, " \t\r\n"); }

static opw_value read_number(const reader *r, const char *word) {
  char *end = NULL;
  errno = 0;
  const int64_t whole = strtoll(word, &end, 10);
  const bool integral = has_base(r->type, "int");
  if (integral && !errno && end != word && !*end) return opw_int(whole);
  const double real = strtod(word, &end);
  if (end == word || (*end && !opw_is_among(end, "f F"))) refuse(r);
  if (!integral) return opw_float(real);
  if (real != floor(real) || fabs(real) > 0x1p53) refuse(r);
  return opw_int((int64_t)real);
}

static opw_value read_scalar(reader *r) {
  const char *word = NULL;
  if (*r->rest == '"' || *r->rest == '\'') {
    word = opw_read_quoted(r->scope, &r->rest, r->at);
  } else {
    const size_t length = strcspn(r->rest, ",]})");
    if (length) word = opw_trim(r->scope, opw_copy(r->scope, r->rest, length));
    r->rest += length;
  }
  if (!word) refuse(r);
  if (has_base(r->type, "str")) return opw_string(word);
  if (has_base(r->type, "dtype")) {
    if (!opw_spell_type(word)) refuse(r);
    return opw_string(opw_spell_type(word)->ours);
  }
  if (!has_base(r->type, "bool")) return read_number(r, word);
  const char *lower = opw_lower_case(r->scope, word);
  if (!opw_is_among(lower, "true false 1 0 1.0 0.0")) refuse(r);
  return opw_flag(*lower == 't' || *lower == '1');
}

/* Brackets may be of any kind. Those around a scalar mean nothing, and a list may lack them. */
static opw_value read_value(reader *r, int depth, bool outermost) {
  skip_space(r);
  const char *bracket = *r->rest && (depth || outermost) ? strchr("[{(", *r->rest) : NULL;
  if (!bracket && !depth) return read_scalar(r);
  if (!bracket && !outermost) refuse(r);
  const char closing = (char)(!bracket ? '\0' : *bracket == '(' ? ')' : *bracket + 2);
  r->rest += bracket != NULL;
  opw_value *items = NULL;
  int count = 0;
  for (skip_space(r); *r->rest != closing; skip_space(r)) {
    const opw_value item = read_value(r, depth ? depth - 1 : 0, false);
    *OPW_PUSH(r->scope, items, count) = item;
    skip_space(r);
    if (*r->rest != ',' && *r->rest != closing) refuse(r);
    r->rest += *r->rest == ',';
  }
  r->rest += bracket != NULL;
  if (!depth && count != 1) refuse(r);
  return depth ? opw_list(items, count) : *items;
}

opw_value opw_read_literal(opw_scope *scope, const char *text, const char *type, opw_place at) {
  text = opw_trim(scope, text);
  const bool quoted = (*text == '"' || *text == '\'') && text[strlen(text) - 1] == *text;
  if (opw_is_verbatim(type) || (strcmp(type, "str") == 0 && !quoted)) return opw_string(text);
  reader r = {scope, text, type, text, at};
  const char *lists = strchr(type, '[');
  const opw_value value = read_value(&r, lists ? (int)strlen(lists) / 2 : 0, true);
  skip_space(&r);
  if (*r.rest) refuse(&r);
  return value;
}

static const char *write_real(opw_scope *scope, double real, opw_dialect dialect) {
  const char *text = isnan(real) ? "nan" : opw_format_real(scope, real);
  if (isfinite(real)) return text;
  if (dialect == OPW_AS_PYTHON) return opw_format(scope, "float(\"%s\")", text);
  if (dialect != OPW_AS_CPP) return text;
  return isnan(real) ? "NAN" : real > 0 ? "INFINITY" : "-INFINITY";
}

static const char *write_type(opw_scope *scope, const char *name, opw_dialect dialect) {
  const opw_type_spelling *type = opw_spell_type(name);
  switch (dialect) {
    case OPW_AS_RULE: return name;
    case OPW_AS_IR: return type->ge ? type->ge : name;
    case OPW_AS_CPP: return type->ge ? type->ge : "DT_UNDEFINED";
    case OPW_AS_TORCH: return opw_format(scope, "%d", type->torch_number);
    case OPW_AS_PYTHON: return opw_format(scope, "%d", type->ge_number);
    default:
      return opw_format(scope, "DT_%s",
                        opw_upper_case(scope, type->tensorflow ? type->tensorflow : name));
  }
}

/* The notation has only the escapes \n and \t, and takes other control characters as they are. */
static const char *write_text(opw_scope *scope, const char *text, opw_dialect dialect) {
  if (dialect == OPW_AS_TENSORFLOW) return opw_quote(scope, text, '\'');
  if (dialect != OPW_AS_RULE && dialect != OPW_AS_CPP) return opw_quote(scope, text, '"');
  opw_text quoted = opw_text_new(scope);
  for (const char *c = text; *c; c++) {
    const bool raw = dialect == OPW_AS_RULE && !strchr("\n\t\"\\", *c);
    const char *escaped = opw_quote(scope, (const char[]){*c, '\0'}, '"');
    if (dialect == OPW_AS_CPP && c[0] == '?' && c != text && c[-1] == '?')
      opw_text_add(&quoted, "\\");
    opw_text_add_bytes(&quoted, raw ? c : escaped + 1, raw ? 1 : strlen(escaped) - 2);
  }
  return opw_format(scope, "\"%s\"", quoted.chars);
}

const char *opw_write_literal(opw_scope *scope, const opw_value *value, const char *type,
                              opw_dialect dialect) {
  const bool capitals = dialect == OPW_AS_TORCH || dialect == OPW_AS_PYTHON;
  switch (value->kind) {
    case OPW_INT:
      if (dialect == OPW_AS_CPP && value->integer == INT64_MIN) return "INT64_MIN";
      return opw_format(scope, "%" PRId64, value->integer);
    case OPW_FLOAT: return write_real(scope, value->real, dialect);
    case OPW_FLAG:
      return value->integer ? (capitals ? "True" : "true") : (capitals ? "False" : "false");
    case OPW_STRING:
      if (opw_is_verbatim(type)) return value->list.text;
      return (has_base(type, "dtype") ? write_type : write_text)(scope, value->list.text, dialect);
    default: break;
  }
  opw_words items = {0};
  for (int64_t i = 0; i < value->list.count; i++)
    opw_words_add(scope, &items, opw_write_literal(scope, &value->list.values[i], type, dialect));
  return opw_format(scope, dialect == OPW_AS_CPP ? "{%s}" : "[%s]",
                    opw_words_join(scope, items, ", "));
}
