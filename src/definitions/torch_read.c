/* One torch schema, and a list of them. */
#include "definitions/torch_read.h"

#include <ctype.h>
#include <string.h>

static const char form[] =
    "a schema is written as in myops::scale(Tensor x, float by=2.0) -> Tensor";

static void read_arguments(opw_scope *scope, opw_prototype *op, const char *text,
                           opw_text *warnings) {
  const opw_words pieces = opw_split_outside(scope, text);
  opw_words order = {0};
  bool usual = true; /* the tensors come first, and nothing is only by keyword */
  int alias = 0;
  for (int i = 0; i < pieces.count; i++) {
    const char *piece = pieces.items[i];
    if (strcmp(piece, "*") == 0) {
      opw_words_add(scope, &order, piece);
      usual = false;
      continue;
    }
    opw_torch_argument argument = opw_parse_torch_argument(scope, piece, false, op->at);
    const char *name = argument.tensor.name;
    while (opw_words_find(order, name) >= 0) { /* PyTorch allows it */
      opw_warn(warnings, op->at, "%s has two arguments named %s; the second is %s_", op->name, name,
               name);
      name = argument.tensor.name = argument.attr.name = opw_format(scope, "%s_", name);
      piece = opw_torch_argument_text(scope, &argument, false, alias);
    }
    opw_words_add(scope, &order, name);
    op->stateful |= opw_starts_with(piece, "Generator"); /* it draws random numbers */
    usual &= !argument.is_tensor || !op->attr_count;
    if (argument.is_tensor) *opw_add_tensor_spec(scope, &op->inputs, op->at) = argument.tensor;
    if (!argument.is_tensor) *opw_add_attr_spec(scope, op, op->at) = argument.attr;
    if (strcmp(opw_torch_argument_text(scope, &argument, false, alias), piece) != 0)
      opw_keep(scope, op, OPW_KEPT_TORCH ".arguments", name, piece);
    alias += argument.is_tensor && argument.tensor.mut;
  }
  if (!usual) opw_keep(scope, op, OPW_KEPT_TORCH, "order", opw_words_join(scope, order, ", "));
}

static void read_results(opw_scope *scope, opw_prototype *op, const char *text) {
  const bool several =
      *text == '(' && *opw_find_outside(text + 1, ")") && !opw_find_outside(text + 1, ")")[1];
  const opw_words pieces =
      several ? opw_split_outside(scope, opw_copy(scope, text + 1, strlen(text) - 2))
              : (opw_words){&text, 1};
  for (int i = 0; i < pieces.count; i++) {
    const opw_torch_argument result =
        opw_parse_torch_argument(scope, pieces.items[i], true, op->at);
    opw_tensor_spec *tensor = opw_add_tensor_spec(scope, &op->outputs, op->at);
    *tensor = result.tensor;
    if (!tensor->name)
      tensor->name = pieces.count == 1 ? "result" : opw_format(scope, "result%d", i);
    if (strcmp(opw_torch_argument_text(scope, &result, true, 0), pieces.items[i]) != 0)
      opw_keep(scope, op, OPW_KEPT_TORCH ".results", tensor->name, pieces.items[i]);
  }
}

/* aten::add.Tensor is add_Tensor. */
static const char *plain_name(opw_scope *scope, const char *whole) {
  char *name = opw_format(scope, "%s", opw_short_name(whole));
  for (char *dot = name; (dot = strchr(dot, '.'));) *dot = '_';
  return name;
}

/* With a number after it if it is taken. In one library, two of a name are the same operator. */
static const char *name_operator(opw_torch_reader *r, const char *whole,
                                 const opw_torch_library *library) {
  opw_scope *scope = r->import->scope;
  const char *key = !library || strstr(whole, "::")
                        ? whole
                        : opw_format(scope, "%s::%s", library->spelling, whole);
  const char *unique = library ? opw_table_get(&r->declared, key) : NULL;
  if (unique) return unique;
  const char *name = unique = plain_name(scope, whole);
  int *uses = opw_table_get(&r->names, name);
  while (uses && opw_table_get(&r->names, unique))
    unique = opw_format(scope, "%s_%d", name, ++*uses + 1);
  opw_table_put(scope, &r->names, unique, OPW_NEW(scope, int, 1));
  opw_table_put(scope, &r->declared, key, unique);
  return unique;
}

static const char *before_bracket(opw_scope *scope, const char *text) {
  return opw_trim(scope, opw_copy(scope, text, strcspn(text, "(")));
}

static void expect_name(opw_import *import, const char *text) {
  const char *name = plain_name(import->scope, before_bracket(import->scope, text));
  if (opw_is_identifier(name)) opw_import_wants(import, name);
}

void opw_expect_torch_schema(opw_torch_reader *r, const opw_code_token *first) {
  enum { NEAR = 8 };
  const opw_code_token *end = opw_argument_end(first);
  opw_import_expect(r->import, opw_code_excerpt(r->import->scope, first, end));
  const char *text = opw_known_text(&r->constants, first);
  for (const opw_code_token *token = first; !text && token < end && token < first + NEAR; token++) {
    if (token->kind == OPW_CODE_STRING && strchr(token->text, '(') &&
        opw_code_among(token - 1, "( ="))
      text = token->text;
  }
  if (text) expect_name(r->import, text);
}

bool opw_says_stateful(const opw_torch_reader *r, const opw_code_token *open) {
  enum { LONGEST_TAGS = 256 };
  for (const opw_code_token *token = open + 1; token < open + open->span; token++) {
    const opw_constant *named = opw_find_constant(&r->constants, token);
    const opw_code_token *first = named ? named->first : token;
    for (const opw_code_token *word = first;
         word < (named ? named->end : token + 1) && word - first < LONGEST_TAGS; word++) {
      if (opw_code_among(word, "nondeterministic_seeded CONSERVATIVE")) return true;
    }
  }
  return false;
}

void opw_read_torch_schema(opw_torch_reader *r, const char *text, opw_place at,
                           const opw_torch_library *library, bool stateful) {
  opw_import *import = r->import;
  opw_scope *scope = import->scope;
  const char *open = strchr(text, '(');
  const char *close = open ? opw_find_outside(open + 1, ")") : "";
  const char *arrow = *close ? close + 1 + strspn(close + 1, " \t\r\n") : "";
  if (!open || !opw_starts_with(arrow, "->")) {
    if (open) expect_name(import, text);
    opw_raise(scope, at, "'%.*s' is not a definition; %s",
              (int)strcspn(opw_format(scope, "%.100s", text), "\r\n"), text, form);
  }
  const char *whole = before_bracket(scope, text);
  if (library && library->name && !strstr(whole, "::"))
    whole = opw_format(scope, "%s::%s", library->name, whole);
  opw_prototype op = {name_operator(r, whole, library), .at = at, .stateful = stateful};
  if (!opw_import_wants(import, import->only && strcmp(import->only, whole) == 0 ? whole : op.name))
    return;
  const char *colons = strstr(whole, "::");
  const char *space = colons ? opw_copy(scope, whole, (size_t)(colons - whole)) : NULL;
  if (space) opw_check_identifier(scope, "a namespace", space, at);
  if (!import->count) import->library = space;
  if (strcmp(opw_short_name(whole), op.name) != 0 ||
      (space && (!import->library || strcmp(space, import->library) != 0)))
    opw_keep(scope, &op, OPW_KEPT_TORCH, NULL, whole);
  read_arguments(scope, &op, opw_copy(scope, open + 1, (size_t)(close - open - 1)),
                 import->warnings);
  read_results(scope, &op, opw_trim(scope, arrow + 2));
  opw_import_add(import, &op);
}

static const char *after_name(const char *text) {
  while (isalnum((unsigned char)*text) || (*text && strchr("_:.", *text))) text++;
  return text;
}

bool opw_starts_with_torch_schema(const char *text) {
  while (*(text += strspn(text, " \t\r\n")) == '#' || opw_starts_with(text, "//"))
    text += strcspn(text, "\r\n");
  text = after_name(text);
  const char *close = *text == '(' ? opw_find_outside(text + 1, ")") : "";
  return *close && opw_starts_with(close + 1 + strspn(close + 1, " \t\r\n"), "->");
}

/* The next line that can only be the start of a schema, which a bracket left open must not take. */
static const char *next_schema(opw_scope *scope, const char *line) {
  while (*(line += strcspn(line, "\r\n"))) {
    line += strspn(line, " \t\r\n");
    const char *open = after_name(line);
    if (open == line || *open != '(') continue;
    const bool is_type = opw_is_among(before_bracket(scope, line), "Tensor Dict Future Union");
    if ((!is_type && strchr("\r\n", line[-1])) ||
        opw_starts_with_torch_schema(opw_copy(scope, line, strcspn(line, "\r\n"))))
      break;
  }
  return line;
}

typedef struct {
  opw_torch_reader torch;
  const char *text;
  opw_place at;
} list;

static void read_line(opw_scope *scope, void *data) {
  list *l = data;
  opw_read_torch_schema(&l->torch, opw_trim(scope, l->text), l->at, NULL, false);
}

/* A schema goes on in the next line while a bracket is open, or its arrow is still to come. */
static void read_part(list *l, opw_source *source, const char *start, size_t length) {
  const char *part = opw_copy(source->scope, start, length);
  for (const char *line = part; *(line += strspn(line, " \t\r\n;"));) {
    if (*line == '#' || opw_starts_with(line, "//")) {
      line += strcspn(line, "\r\n");
      continue;
    }
    const char *end = opw_find_outside(line + (*line == '/'), "\r\n#/;");
    const char *next = end + strspn(end, " \t\r\n");
    if (opw_starts_with(next, "->"))
      end = opw_find_outside(next + 2 + strspn(next + 2, " \t\r\n"), "\r\n#/;");
    l->text = opw_copy(source->scope, line, (size_t)(end - line));
    l->at = opw_source_place(source, start + (line - part));
    opw_import_one(l->torch.import, read_line, l);
    line = end;
  }
}

void opw_read_torch_lines(opw_import *import, opw_source *source) {
  list l = {{import, {import->scope}}};
  for (const char *start = source->text, *end; *start; start = end) {
    end = next_schema(import->scope, start);
    read_part(&l, source, start, (size_t)(end - start));
  }
}
