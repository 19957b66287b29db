#include "support/formats/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

char *opw_json_text(opw_scope *scope, json_t *value) {
  char *text = json_dumps(value, JSON_INDENT(2));
  json_decref(value);
  if (!text) opw_raise_no_memory(scope);
  opw_defer(scope, free, text);
  return text;
}

static void let_go(void *value) { json_decref(value); }

json_t *opw_json_hold(opw_scope *scope, json_t *value) {
  if (!value) opw_raise_no_memory(scope);
  opw_defer(scope, let_go, value);
  return value;
}

/* jansson's memory is not the scope's, so what it will need is counted first. */
static void check_limits(opw_scope *scope, const char *file, const char *text) {
  enum { MAX_DEPTH = 32, MAX_ITEMS = 1 << 20 };
  const opw_place at = {.file = file};
  int depth = 0;
  int items = 0;
  bool quoted = false;
  for (const char *c = text; *c; c += 1 + (*c == '\\' && c[1])) {
    quoted ^= *c == '"';
    if (quoted) continue;
    const bool opens = *c == '[' || *c == '{';
    depth += opens - (*c == ']' || *c == '}');
    items += opens || *c == ',';
    if (depth > MAX_DEPTH) opw_raise(scope, at, "the file nests more than %d deep", MAX_DEPTH);
    if (items > MAX_ITEMS) opw_raise(scope, at, "the file has more than %d items", MAX_ITEMS);
  }
}

static json_t *parse(opw_scope *scope, const char *file, const char *text, size_t flags) {
  check_limits(scope, file, text);
  json_error_t error;
  json_t *root = json_loads(text, flags, &error);
  if (root) return opw_json_hold(scope, root);
  if (!*error.text) opw_raise_no_memory(scope);
  const enum json_error_code code = json_error_code(&error);
  if (!text[strspn(text, " \t\r\n")]) opw_raise(scope, (opw_place){.file = file}, "this is empty");
  if (code == json_error_null_character)
    opw_raise(scope, (opw_place){file, error.line, error.column},
              "text cannot hold a NUL character");
  opw_raise(
      scope, (opw_place){file, error.line, error.column > 0 ? error.column : 1}, "%s%s", error.text,
      code == json_error_invalid_utf8     ? "; save the file as UTF-8"
      : code == json_error_invalid_syntax ? "; JSON has no comments, and no comma after a last item"
                                          : "");
}

json_t *opw_json_parse(opw_scope *scope, const char *file, const char *text) {
  return parse(scope, file, text, JSON_REJECT_DUPLICATES);
}

json_t *opw_json_parse_loosely(opw_scope *scope, const char *file, const char *text) {
  return parse(scope, file, text, 0);
}

json_t *opw_json_append(json_t *array, json_t *item) {
  if (json_array_append_new(array, item) == 0) return array;
  json_decref(array);
  return NULL;
}

json_t *opw_json_words(opw_words words) {
  json_t *array = json_array();
  /* Unchecked, since a path need not be UTF-8. */
  for (int i = 0; i < words.count; i++)
    array = opw_json_append(array, json_string_nocheck(words.items[i]));
  return array;
}

/* JSON has no number for these, so they are text that Python's float() reads. */
static json_t *real(double value) {
  if (isfinite(value)) return json_real(value);
  return json_string(isnan(value) ? "nan" : value > 0 ? "inf" : "-inf");
}

json_t *opw_json_value(const opw_value *value) {
  switch (value->kind) {
    case OPW_NONE: return json_null();
    case OPW_INT: return json_integer(value->integer);
    case OPW_FLOAT: return real(value->real);
    case OPW_FLAG: return json_boolean(value->integer);
    case OPW_STRING: return json_stringn(value->list.text, (size_t)value->list.count);
    case OPW_DTYPE: return json_string(opw_dtype_name((opw_dtype)value->integer));
    case OPW_INTS:
    case OPW_FLOATS: break;
    default: return NULL;
  }
  json_t *list = json_array();
  for (int64_t i = 0; i < value->list.count; i++) {
    list = opw_json_append(list, value->kind == OPW_INTS ? json_integer(value->list.ints[i])
                                                         : real(value->list.floats[i]));
  }
  return list;
}
