/* From an annotated Python function to the schema that torch.library.custom_op gives it. */
#include <string.h>

#include "definitions/torch_read.h"

enum { MAX_DEPTH = 4 };

typedef struct {
  const opw_constants *constants;
  opw_scope *scope;
  const opw_code_token *next;
} reader;

static bool accept(reader *r, const char *sign) {
  const bool seen = opw_code_is(r->next, sign);
  r->next += seen;
  return seen;
}

static _Noreturn void refuse(const reader *r, const opw_code_token *token, const char *what) {
  opw_raise(r->scope, token->at,
            "'%.100s' is not %s that is understood; give it a schema=", token->text, what);
}

/* The last part of torch.Tensor, which may be in quotes. */
static const char *read_name(reader *r) {
  while (r->next->kind == OPW_CODE_WORD && opw_code_is(r->next + 1, ".")) r->next += 2;
  if (r->next->kind != OPW_CODE_WORD && r->next->kind != OPW_CODE_STRING)
    refuse(r, r->next, "a type");
  const char *name = r->next++->text;
  return strchr(name, '.') && !strchr(name, '[') ? strrchr(name, '.') + 1 : name;
}

static const char *read_type(reader *r, int depth);

static const char *either(const reader *r, opw_words types) {
  const int none = opw_words_find(types, "()");
  if (types.count == 1) return *types.items;
  if (types.count == 2 && none >= 0) return opw_format(r->scope, "%s?", types.items[!none]);
  if (types.count == 3 + (none >= 0) && opw_words_find(types, "SymInt") >= 0 &&
      opw_words_find(types, "float") >= 0 && opw_words_find(types, "bool") >= 0)
    return none >= 0 ? "Scalar?" : "Scalar";
  refuse(r, r->next - 1, "the end of a union");
}

static const char *read_simple_type(reader *r, int depth) {
  static const char *const names[][2] = {
      {"Tensor", "Tensor"}, {"int", "SymInt"},    {"float", "float"},
      {"bool", "bool"},     {"str", "str"},       {"dtype", "ScalarType"},
      {"device", "Device"}, {"Number", "Scalar"}, {"None", "()"}};
  const char *name = read_name(r);
  const opw_code_token *token = r->next - 1;
  for (int i = 0; i < OPW_COUNT(names); i++) {
    if (strcmp(name, names[i][0]) == 0) return names[i][1];
  }
  if (depth == MAX_DEPTH || !accept(r, "[")) refuse(r, token, "a type");
  opw_words items = {0};
  do {
    opw_words_add(r->scope, &items, read_type(r, depth + 1));
  } while (accept(r, ",") && !opw_code_is(r->next, "]"));
  if (!accept(r, "]")) refuse(r, r->next, "a type");
  if (opw_is_among(name, "tuple Tuple"))
    return opw_format(r->scope, items.count == 1 ? "((%s))" : "(%s)",
                      opw_words_join(r->scope, items, ", "));
  if (opw_is_among(name, "list List Sequence") && items.count == 1)
    return opw_format(r->scope, "%s[]", *items.items);
  if (!opw_is_among(name, "Optional Union")) refuse(r, token, "a type");
  if (*name == 'O') opw_words_add(r->scope, &items, "()");
  return either(r, items);
}

static const char *read_type(reader *r, int depth) {
  opw_words types = {0};
  do {
    opw_words_add(r->scope, &types, read_simple_type(r, depth));
  } while (accept(r, "|"));
  return either(r, types);
}

static const char *default_text(const reader *r, const opw_code_token *first,
                                const opw_code_token *end) {
  const opw_constant *constant = end == first + 1 ? opw_find_constant(r->constants, first) : NULL;
  const char *text = constant ? constant->text : opw_known_text(r->constants, first);
  if (text) return opw_quote(r->scope, text, '"');
  if (constant) {
    first = constant->first;
    end = constant->end;
  }
  if (end == first + 3 && opw_code_is(first, "torch")) return first[2].text;
  const bool negative = opw_code_is(first, "-");
  const opw_code_token *value = first + negative;
  if (end != value + 1 ||
      (value->kind != OPW_CODE_NUMBER && !opw_code_among(value, "None True False")))
    refuse(r, first, "a default");
  return opw_format(r->scope, "%s%s", negative ? "-" : "",
                    opw_words_join(r->scope, opw_split(r->scope, value->text, "_"), ""));
}

static opw_words read_mutated(const reader *r, const opw_code_token *list) {
  opw_words names = {0};
  const opw_constant *constant = list ? opw_find_constant(r->constants, list) : NULL;
  if (constant) list = constant->first;
  if (!list || (opw_code_among(list, "set tuple list") && list[1].span == 1)) return names;
  if (list->kind == OPW_CODE_STRING && strcmp(list->text, "unknown") == 0) {
    opw_words_add(r->scope, &names, "*");
    return names;
  }
  const opw_code_token *after = opw_code_skip(list);
  if (!list->span || (!after->starts_line && !opw_code_among(after, ", )")))
    refuse(r, list, "a list of arguments");
  for (const opw_code_token *item = list + 1; item < after - 1; item = opw_argument_end(item) + 1)
    opw_words_add(r->scope, &names, opw_text_argument(r->constants, item));
  return names;
}

static const char *read_parameter(reader *r, opw_words mutated, int position) {
  const opw_code_token *name = r->next;
  if (name->kind != OPW_CODE_WORD || !opw_code_is(name + 1, ":"))
    refuse(r, name, "a parameter with a type");
  r->next += 2;
  const char *type = read_type(r, 0);
  if (opw_starts_with(type, "Tensor") &&
      (opw_words_find(mutated, name->text) >= 0 || opw_words_find(mutated, "*") >= 0))
    type = opw_format(r->scope, "Tensor(a%d!)%s", position, type + strlen("Tensor"));
  if (!accept(r, "=")) return opw_format(r->scope, "%s %s", type, name->text);
  const opw_code_token *first = r->next;
  r->next = opw_argument_end(first);
  return opw_format(r->scope, "%s %s=%s", type, name->text, default_text(r, first, r->next));
}

const char *opw_infer_torch_schema(const opw_constants *constants, const opw_code_token *function,
                                   const opw_code_token *mutated) {
  reader r = {constants, constants->scope, function + 1};
  const opw_words written = read_mutated(&r, mutated);
  opw_words arguments = {0};
  if (!accept(&r, "(")) refuse(&r, function, "a function");
  for (int position = 0; !accept(&r, ")");) {
    const bool star = accept(&r, "*");
    opw_words_add(r.scope, &arguments, star ? "*" : read_parameter(&r, written, position++));
    if (!accept(&r, ",") && !opw_code_is(r.next, ")")) refuse(&r, r.next, "a parameter");
    if (position > OPW_MAX_OPERANDS + OPW_MAX_NAMES)
      opw_raise(r.scope, function->at, "an operator has at most %d inputs and %d attributes",
                OPW_MAX_OPERANDS, OPW_MAX_NAMES);
  }
  if (!accept(&r, "->")) refuse(&r, function, "a function with a result type");
  return opw_format(r.scope, "(%s) -> %s", opw_words_join(r.scope, arguments, ", "),
                    read_type(&r, 0));
}
