/* The operators that Python source defines through torch.library. Nothing in it is run. */
#include <string.h>

#include "definitions/torch_read.h"

/* Statements of one indentation. What they assign is known until the block ends. */
typedef struct block {
  struct block *outer;
  int column;
  bool ended;
} block;

typedef struct {
  opw_torch_reader torch;
  opw_table libraries, functions, aliases;
  block *block;
  const opw_code_token *statement, *call; /* the name of the function that is called */
  const opw_code_token *callee;           /* the same, or what it is another name for */
} reader;

static const opw_torch_library unknown_library = {NULL, ""};

static const opw_code_token *statement_end(const opw_code_token *token) {
  do token = opw_code_skip(token);
  while (!token->starts_line);
  return token;
}

/* The value of the argument with this keyword or position; NULL if there is none. */
static const opw_code_token *find_argument(const opw_code_token *open, int position,
                                           const char *keyword) {
  const opw_code_token *token = open + 1;
  for (int i = 0; token < open + open->span; i++, token = opw_argument_end(token) + 1) {
    const bool named = opw_code_is(token + 1, "=");
    if (named ? opw_code_is(token, keyword) : i == position) return named ? token + 2 : token;
  }
  return NULL;
}

static const opw_code_token *need_argument(const reader *r, int position, const char *keyword) {
  const opw_code_token *value = find_argument(r->call + 1, position, keyword);
  if (value) return value;
  opw_raise(r->torch.import->scope, r->call->at, "this call has no %s, or is never closed",
            keyword);
}

static void note_library(reader *r, const opw_code_token *call) {
  opw_scope *scope = r->torch.import->scope;
  const opw_code_token *variable = opw_code_skip(call + 1);
  if (!opw_code_is(variable++, "as")) {
    for (variable = call - 1; opw_code_is(variable, ".");) variable -= variable[-1].kind ? 2 : 1;
    if (!opw_code_is(variable--, "=")) return;
    if (opw_code_is(r->statement + 1, ":")) variable = r->statement;
  }
  const opw_code_token *name = find_argument(call + 1, 0, "ns");
  opw_torch_library *library = OPW_NEW(scope, opw_torch_library, 1);
  library->name = name ? opw_known_text(&r->torch.constants, name) : NULL;
  library->spelling = library->name ? library->name : variable->text;
  opw_table_put(scope, &r->libraries, variable->text, library);
}

/* The library of lib.define(...); NULL for torch.library.define(...). */
static const opw_torch_library *receiver_of(const reader *r) {
  if (!opw_code_is(r->callee - 1, ".")) return NULL;
  const opw_torch_library *library = opw_table_get(&r->libraries, r->callee[-2].text);
  return library || opw_code_is(r->callee - 2, "library") ? library : &unknown_library;
}

static void read_define(opw_scope *scope, void *data) {
  reader *r = data;
  const opw_constants *constants = &r->torch.constants;
  const opw_torch_library *library = receiver_of(r);
  opw_import_expect(r->torch.import, opw_code_excerpt(scope, r->call, opw_code_skip(r->call + 1)));
  const opw_code_token *name = find_argument(r->call + 1, 0, "qualname");
  int position = !library;
  if (!library && name) library = opw_table_get(&r->libraries, name->text); /* define(lib, ...) */
  if (library == &unknown_library && name && opw_known_text(constants, name))
    position = !strchr(opw_known_text(constants, name), '('); /* an alias of torch.library */
  const opw_code_token *schema = need_argument(r, position, "schema");
  const bool apart = name && position && (!library || library == &unknown_library);
  opw_expect_torch_schema(&r->torch, apart ? name : schema);
  const char *start = apart ? opw_text_argument(constants, name) : "";
  opw_read_torch_schema(
      &r->torch, opw_format(scope, "%s%s", start, opw_text_argument(constants, schema)), schema->at,
      library ? library : &unknown_library, opw_says_stateful(&r->torch, r->call + 1));
}

/* The stand-in for custom_op that vLLM and its relatives have. */
static bool is_of_vllm(const reader *r) {
  return opw_code_is(r->callee, "direct_register_custom_op");
}

/* The name in the def that a custom_op decorates, or is given. */
static const opw_code_token *function_of(const reader *r) {
  const opw_code_token *after = opw_code_skip(r->call + 1);
  const opw_code_token *given =
      opw_code_is(after, "(") ? after + 1
                              : find_argument(r->call + 1, 1, is_of_vllm(r) ? "op_func" : "fn");
  if (given) return opw_table_get(&r->functions, given->text);
  enum { MOST_DECORATORS = 16 };
  const opw_code_token *line = r->statement;
  for (int i = 0; i < MOST_DECORATORS && opw_code_is(line, "@"); i++) line = statement_end(line);
  return line != r->statement && opw_code_is(line, "def") ? line + 1 : NULL;
}

static void read_custom_op(opw_scope *scope, void *data) {
  reader *r = data;
  const opw_constants *constants = &r->torch.constants;
  const opw_code_token *open = r->call + 1;
  opw_import_expect(r->torch.import, opw_code_excerpt(scope, r->call, opw_code_skip(open)));
  const opw_code_token *name = need_argument(r, 0, is_of_vllm(r) ? "op_name" : "name");
  opw_expect_torch_schema(&r->torch, name);
  const char *whole = opw_text_argument(constants, name);
  const opw_code_token *schema = find_argument(open, -1, "schema");
  if (schema && opw_code_is(schema, "None")) schema = NULL;
  const opw_code_token *function = function_of(r);
  if (!schema && !function)
    opw_raise(scope, name->at, "its function is not one of this file's; give it a schema=");
  const char *text =
      schema ? opw_text_argument(constants, schema)
             : opw_infer_torch_schema(constants, function, find_argument(open, 2, "mutates_args"));
  opw_read_torch_schema(&r->torch, opw_format(scope, "%s%s", whole, text), name->at,
                        &unknown_library, opw_says_stateful(&r->torch, open));
}

/* Much else has a method of this name. */
static bool is_torch_define(const reader *r) {
  opw_scope *scope = r->torch.import->scope;
  if (opw_code_is(r->callee - 1, ".") &&
      (receiver_of(r) != &unknown_library || strcasestr(r->callee[-2].text, "lib")))
    return true;
  const opw_code_token *first = r->call + 2;
  const char *text = opw_known_text(&r->torch.constants, first);
  if (!text) text = opw_code_excerpt(scope, first, opw_argument_end(first));
  return opw_table_get(&r->libraries, first->text) || strstr(text, "::") ||
         opw_starts_with_torch_schema(text);
}

static bool is_custom_op(const reader *r) {
  return opw_code_among(r->callee, "custom_op triton_op") && r->call[1].span != 1 &&
         (opw_code_is(r->statement, "@") || opw_code_is(r->callee - 2, "library") ||
          find_argument(r->call + 1, -1, "mutates_args"));
}

static void read_call(reader *r) {
  if (opw_code_among(r->call, "Library _scoped_library")) {
    note_library(r, r->call);
  } else if (opw_code_is(r->callee, "define") && is_torch_define(r)) {
    opw_import_one(r->torch.import, read_define, r);
  } else if (is_of_vllm(r) || is_custom_op(r)) {
    opw_import_one(r->torch.import, read_custom_op, r);
  }
}

static bool may_define(const opw_code_token *name) {
  return opw_code_among(name, "define custom_op triton_op direct_register_custom_op");
}

static void refuse_mention(opw_scope *scope, void *data) {
  const opw_code_token *name = data;
  opw_raise(scope, name->at, "%.100s.define is not called here; call it with each schema",
            name[-2].text);
}

/* Of such a function, with no call: it gets another name, or is handed to something. */
static void note_mention(reader *r, const opw_code_token *name, const opw_code_token *end) {
  opw_import *import = r->torch.import;
  if (opw_code_is(name + 1, "as")) {
    opw_table_put(import->scope, &r->aliases, name[2].text, name);
  } else if (name + 1 == end && opw_code_is(r->statement + 1, "=")) {
    opw_table_put(import->scope, &r->aliases, r->statement->text, name);
  } else if (opw_code_is(name, "define") && opw_code_is(name - 1, ".") &&
             opw_table_get(&r->libraries, name[-2].text)) {
    opw_import_one(import, refuse_mention, (void *)name);
  }
}

static void enter_block(reader *r, int column) {
  for (; r->block->outer && column < r->block->column; r->block = r->block->outer)
    r->block->ended = true;
  if (column == r->block->column) return;
  block *inner = OPW_NEW(r->torch.import->scope, block, 1);
  *inner = (block){r->block, column};
  r->block = inner;
}

/* `name = value` is followed. Any other statement that may bind a name makes it unknown. */
static void note_names(reader *r, const opw_code_token *first, const opw_code_token *end) {
  opw_constants *constants = &r->torch.constants;
  const opw_code_token *targets_end =
      opw_code_among(first, "def for with import from global nonlocal del async") ? end : first;
  for (const opw_code_token *token = first; token < end; token = opw_code_skip(token)) {
    if (opw_code_is(token, "=")) targets_end = token;
  }
  if (opw_code_is(first, "def"))
    opw_table_put(constants->scope, &r->functions, first[1].text, first + 1);
  if (first->kind == OPW_CODE_WORD && opw_code_is(targets_end, "=") &&
      (targets_end == first + 1 ||
       (opw_code_is(first + 1, ":") && !opw_code_among(first, "else try finally")))) {
    opw_set_constant(constants, first->text, targets_end + 1, end)->expired = &r->block->ended;
    return;
  }
  for (const opw_code_token *token = first; token < targets_end; token++) {
    const bool value = token > first && opw_code_among(token - 1, "= . +");
    if (!value && opw_find_constant(constants, token))
      opw_set_constant(constants, token->text, NULL, NULL);
  }
}

void opw_read_torch_python(opw_import *import, const opw_code_token *tokens) {
  block whole = {NULL, 1};
  reader r = {{import, {import->scope}}, .block = &whole};
  for (const opw_code_token *end = tokens; end->kind;) {
    r.statement = end;
    end = statement_end(end);
    enter_block(&r, r.statement->at.column);
    /* A comprehension binds its names after their use. */
    for (const opw_code_token *token = r.statement; token < end; token++) {
      if (opw_code_among(token, "for lambda") && opw_find_constant(&r.torch.constants, token + 1))
        opw_set_constant(&r.torch.constants, token[1].text, NULL, NULL);
    }
    for (r.call = r.statement; r.call < end; r.call++) {
      const bool called = opw_code_is(r.call + 1, "(");
      if (!called && may_define(r.call)) note_mention(&r, r.call, end);
      if (!called || opw_code_among(r.call - 1, "def class")) continue;
      r.callee = opw_code_is(r.call - 1, ".") ? NULL : opw_table_get(&r.aliases, r.call->text);
      if (!r.callee) r.callee = r.call;
      read_call(&r);
      if (may_define(r.callee)) r.call += r.call[1].span;
    }
    note_names(&r, r.statement, end);
  }
}
