#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "definitions/torch_schema.h"

const char *opw_find_outside(const char *text, const char *signs) {
  int depth = 0;
  char quote = '\0';
  for (; *text && (quote || depth || !strchr(signs, *text)); text++) {
    if (quote) {
      if (*text == quote) quote = '\0';
      text += *text == '\\' && text[1];
    } else if (*text == '"' || *text == '\'') {
      quote = *text;
    } else {
      depth += (*text == '(' || *text == '[') - (*text == ')' || *text == ']');
    }
  }
  return text;
}

opw_words opw_split_outside(opw_scope *scope, const char *text) {
  opw_words pieces = {0};
  while (*(text += strspn(text, " \t\r\n"))) {
    const char *end = opw_find_outside(text, ",");
    opw_words_add(scope, &pieces, opw_trim(scope, opw_copy(scope, text, (size_t)(end - text))));
    text = end + (*end != '\0');
  }
  return pieces;
}

/* "Tensor(a!)?[]" has the base Tensor, is written, and has the marks "?[]". */
typedef struct {
  const char *base;
  opw_text marks;
  bool written;
  int64_t length;
} torch_type;

static bool in_name(char c) { return isalnum((unsigned char)c) || c == '_' || c == '.'; }

/* Leaves `*cursor` after the type. */
static torch_type read_type(opw_scope *scope, const char **cursor, opw_place at) {
  const char *c = *cursor;
  while (in_name(*c)) c++;
  torch_type type = {opw_copy(scope, *cursor, (size_t)(c - *cursor)), opw_text_new(scope)};
  if (!*type.base && *c != '(')
    opw_raise(scope, at, "expected a type and a name, as in Tensor x, but found '%.100s'", *cursor);
  for (; *(c += strspn(c, " \t\r\n")) && strchr("([?!", *c); c++) {
    const char *end = strchr("([", *c) ? opw_find_outside(c + 1, *c == '(' ? ")" : "]") : c;
    if (!*end) opw_raise(scope, at, "a bracket is left open in '%.100s'", *cursor);
    type.written |= memchr(c, '!', (size_t)(end - c) + 1) != NULL;
    if (*c == '[') type.length = strtoll(c + 1, NULL, 10);
    if (*c == '[' || *c == '?') opw_text_add(&type.marks, *c == '[' ? "[]" : "?");
    c = end;
  }
  *cursor = c;
  return type;
}

static const char *attr_base(opw_scope *scope, const char *base, opw_place at) {
  static const char *const kinds[][2] = {{"int SymInt DeviceIndex", "int"},
                                         {"float SymFloat Scalar", "float"},
                                         {"bool SymBool", "bool"},
                                         {"str Dimname", "str"},
                                         {"ScalarType", "dtype"}};
  static const char *const usual[] = {"Tensor", "int", "SymInt",     "float", "Scalar",
                                      "bool",   "str", "ScalarType", "Device"};
  for (int i = 0; i < OPW_COUNT(kinds); i++) {
    if (opw_is_among(base, kinds[i][0])) return kinds[i][1];
  }
  /* To PyTorch, any other word in lower case is a type variable. */
  if (!*base ||
      (islower((unsigned char)*base) && !opw_is_among(base, "double long tensor string")) ||
      strchr(base, '.') ||
      opw_is_among(base,
                   "complex number Any AnyClassType AnyEnumType AnyListType AnyTupleType Await "
                   "Capsule Device "
                   "Dict Future Generator Layout MemoryFormat None NoneType PyObject QScheme "
                   "Quantizer RRef Storage Stream Union")) {
    return "opaque";
  }
  const char *meant = opw_is_among(base, "double") ? "float"
                      : opw_is_among(base, "long") ? "int"
                                                   : base;
  opw_raise(scope, at, "unknown type '%.100s'%s", base,
            opw_suggest(scope, meant, OPW_WORDS(usual)));
}

static void read_default(opw_scope *scope, opw_attr_spec *attr, const char *text, int64_t length) {
  static const char *const constants[][2] = {
      {"Mean", "1"}, {"contiguous_format", "0"}, {"strided", "0"}};
  if (!*text) opw_raise(scope, attr->at, "%s has nothing after its =; write a default", attr->name);
  if (strcmp(text, "None") == 0) {
    attr->optional = true;
    return;
  }
  for (int i = 0; i < OPW_COUNT(constants) && strcmp(attr->type, "int") == 0; i++) {
    if (strcmp(text, constants[i][0]) == 0) text = constants[i][1];
  }
  const bool is_number = strcmp(attr->type, "dtype") == 0 && !text[strspn(text, "0123456789")];
  const opw_type_spelling *numbered = is_number ? opw_torch_type(strtoll(text, NULL, 10)) : NULL;
  if (is_number && !numbered) attr->type = "opaque"; /* a type that the notation lacks */
  attr->fallback = opw_read_literal(scope, numbered ? numbered->ours : text, attr->type, attr->at);
  attr->optional = false;
  if (attr->fallback.kind != OPW_LIST) return;
  if (*text != '[' && attr->fallback.list.count == 1 &&
      length > 1) { /* one value stands for each */
    opw_value *items = OPW_NEW(scope, opw_value, length);
    for (int64_t i = 0; i < length; i++) items[i] = *attr->fallback.list.values;
    attr->fallback = opw_list(items, length);
  }
  if (attr->fallback.list.count != attr->length) attr->length = 0;
}

static void read_attr(opw_scope *scope, opw_attr_spec *attr, torch_type type,
                      const char *fallback) {
  attr->optional = opw_ends_with(type.marks.chars, "?");
  const char *lists = opw_copy(scope, type.marks.chars, type.marks.length - attr->optional);
  attr->type = attr_base(scope, type.base, attr->at);
  if (opw_is_among(lists, "[] [][]") && strcmp(attr->type, "opaque") != 0) {
    attr->type = opw_format(scope, "%s%s", attr->type, lists);
  } else if (*lists) {
    attr->type = "opaque";
  }
  if (type.length < 0 || type.length > OPW_MAX_ITEMS)
    opw_raise(scope, attr->at, "a list's length is at most %d", OPW_MAX_ITEMS);
  if (type.length > 1 && opw_is_among(attr->type, "int[] float[]"))
    attr->length = type.length; /* int[1] takes any number */
  if (fallback) read_default(scope, attr, fallback, type.length);
}

static void read_result(opw_scope *scope, opw_tensor_spec *tensor, torch_type type) {
  static const char *const scalars[][2] = {{"int", "i64"}, {"float", "f64"}, {"bool", "bool"}};
  const char *base = attr_base(scope, type.base, tensor->at);
  tensor->vague = "opaque";
  for (int i = 0; i < OPW_COUNT(scalars) && !type.marks.length; i++) {
    if (strcmp(base, scalars[i][0]) != 0) continue;
    opw_add_forms(scope, tensor, (opw_words){(const char **)&scalars[i][1], 1}, "ND");
    tensor->vague = NULL;
    tensor->axes = "[]";
  }
}

opw_torch_argument opw_parse_torch_argument(opw_scope *scope, const char *text, bool is_result,
                                            opw_place at) {
  opw_torch_argument argument = {true, {.at = at, .vague = OPW_UNTYPED}, {.at = at}};
  opw_tensor_spec *tensor = &argument.tensor;
  if (strcmp(text, "...") == 0) {
    tensor->name = is_result ? NULL : "args";
    tensor->arity = OPW_MIXED;
    return argument;
  }
  if (!*opw_find_outside(opw_format(scope, "%s,", text), ","))
    opw_raise(scope, at, "a bracket or a quote is left open in '%.100s'", text);
  const char *rest = text;
  const torch_type type = read_type(scope, &rest, at);
  const char *equals = strchr(rest, '=');
  const char *name = opw_trim(scope, opw_copy(scope, rest, strcspn(rest, "=")));
  if (equals && is_result) opw_raise(scope, at, "the result '%.100s' cannot have a default", text);
  if (*name || !is_result)
    opw_check_identifier(scope, opw_format(scope, "the argument '%.100s'", text), name, at);
  tensor->name = argument.attr.name = *name ? name : NULL;
  const char *marks = type.marks.chars;
  if (strcmp(type.base, "Tensor") == 0 && !strstr(marks, "[][]")) {
    tensor->arity = strchr(marks, '[') ? OPW_VARIADIC : *marks ? OPW_OPTIONAL : OPW_ONE;
    tensor->mut = type.written && !is_result;
  } else if (strcmp(type.base, "Any") == 0 && strcmp(marks, "[]") == 0) {
    tensor->arity = OPW_MIXED;
  } else {
    torch_type other = type;
    if (strcmp(type.base, "Tensor") == 0) other.base = "Any";
    argument.is_tensor = is_result;
    if (is_result) read_result(scope, tensor, other);
    if (!is_result)
      read_attr(scope, &argument.attr, other, equals ? opw_trim(scope, equals + 1) : NULL);
  }
  return argument;
}

static const char *attr_text(opw_scope *scope, const opw_attr_spec *attr) {
  const opw_attr_spelling *spelling = opw_spell_attr_type(scope, attr->type);
  const char *type = spelling && spelling->torch   ? spelling->torch
                     : opw_is_verbatim(attr->type) ? "Any"
                                                   : attr->type;
  if (attr->length)
    type = opw_format(scope, "%.*s%" PRId64 "]", (int)strlen(type) - 1, type, attr->length);
  if (attr->optional) return opw_format(scope, "%s? %s=None", type, attr->name);
  if (!attr->fallback.kind) return opw_format(scope, "%s %s", type, attr->name);
  return opw_format(scope, "%s %s=%s", type, attr->name,
                    opw_write_literal(scope, &attr->fallback, attr->type, OPW_AS_TORCH));
}

const char *opw_torch_argument_text(opw_scope *scope, const opw_torch_argument *argument,
                                    bool is_result, int alias) {
  if (!argument->is_tensor) return attr_text(scope, &argument->attr);
  const opw_tensor_spec *tensor = &argument->tensor;
  const char *type = tensor->arity == OPW_MIXED ? "Any[]" : "Tensor";
  if (tensor->mut)
    type = opw_format(scope, alias < 26 ? "Tensor(%c!)" : "Tensor(a%c!)", 'a' + alias % 26);
  type = opw_format(scope, "%s%s", type,
                    tensor->arity == OPW_VARIADIC   ? "[]"
                    : tensor->arity == OPW_OPTIONAL ? "?"
                                                    : "");
  return is_result ? type
                   : opw_format(scope, "%s %s%s", type, tensor->name,
                                tensor->arity == OPW_OPTIONAL ? "=None" : "");
}
