/* The torch schemas in C++ source. */
#include <string.h>

#include "definitions/cpp_source.h"
#include "definitions/torch_read.h"

typedef struct {
  opw_torch_reader torch;
  opw_table libraries; /* by variable */
  opw_table functions;
  const opw_code_token *block_end, *macro_end;
  /* The chain of calls at hand: the dot that would go on with it, and what it started from. */
  const opw_code_token *chain_end, *open;
  const opw_torch_library *library;
} reader;

static void add_library(reader *r, const opw_code_token *variable, const opw_code_token *name) {
  opw_scope *scope = r->torch.import->scope;
  opw_torch_library *library = OPW_NEW(scope, opw_torch_library, 1);
  library->spelling = name ? opw_code_excerpt(scope, name, opw_argument_end(name)) : "";
  if (opw_is_identifier(library->spelling) && !opw_code_is(name, "TORCH_EXTENSION_NAME"))
    library->name = library->spelling;
  opw_table_put(scope, &r->libraries, variable->text, library);
}

/* pybind11's modules have a .def() too. */
static void note_library(reader *r, const opw_code_token *token) {
  const opw_code_token *close = token + 1 + token[1].span;
  const opw_code_token *variable = token + 1 + opw_code_among(token + 1, "& *");
  if (opw_code_is(token, "MAKE_TORCH_LIBRARY") && opw_code_is(token - 1, "=") && token[1].span) {
    add_library(r, token - 2, token + 2);
  } else if (strstr(token->text, "TORCH_LIBRARY") && token[1].span && opw_code_is(close + 1, "{")) {
    add_library(r, close - 1, token + 2);
    if (!strstr(token->text, "_IMPL")) r->block_end = opw_code_skip(close + 1);
  } else if (opw_code_is(token, "Library") && variable->kind == OPW_CODE_WORD) {
    add_library(r, variable, NULL);
  } else if (opw_code_among(token, "PYBIND11_MODULE NB_MODULE module module_")) {
    opw_table_put(r->torch.import->scope, &r->libraries,
                  (token[1].span ? close - 1 : variable)->text, NULL);
  }
}

static void read_def(opw_scope *scope, void *data) {
  static const opw_torch_library unknown = {NULL, ""};
  reader *r = data;
  const opw_code_token *first = r->open + 1;
  opw_expect_torch_schema(&r->torch, first);
  const char *text = opw_text_argument(&r->torch.constants, first);
  if (!strchr(text, '('))
    opw_raise(scope, first->at,
              "'%.100s' has no schema, since PyTorch infers one from C++ types; write it out, as "
              "in \"%.100s(Tensor x) -> Tensor\"",
              text, text);
  opw_read_torch_schema(&r->torch, text, first->at, r->library ? r->library : &unknown,
                        opw_says_stateful(&r->torch, r->open));
  opw_report_branch(r->torch.import, first);
}

/* Whether a string near the start of the argument has this in it. */
static bool mentions(const opw_code_token *open, const char *sign) {
  enum { NEAR = 8 };
  for (int i = 1; i < NEAR && open[i].kind && !opw_code_among(open + i, ", ;"); i++) {
    if (open[i].kind == OPW_CODE_STRING && strstr(open[i].text, sign)) return true;
  }
  return false;
}

static bool defines_operator(reader *r, const opw_code_token *name) {
  if (opw_code_among(name, "op RegisterOperators")) return mentions(name + 1, "::");
  if (!opw_code_among(name, "def define")) return false;
  return (r->library && opw_code_is(name, "def")) || mentions(name + 1, "(");
}

static void refuse_call(opw_scope *scope, void *data) {
  const opw_code_token *name = data;
  opw_raise(scope, name->at,
            "%.100s is given the library, and is not defined above; copy it into the file",
            name->text);
}

/* One that this file defines has been read. */
static void check_function(reader *r, const opw_code_token *name) {
  opw_import *import = r->torch.import;
  const opw_code_token *end = opw_code_skip(name + 1);
  if (opw_code_is(end, "{")) opw_table_put(import->scope, &r->functions, name->text, name);
  if (name >= r->block_end || !opw_code_is(end, ";") || opw_table_get(&r->functions, name->text))
    return;
  for (const opw_code_token *given = name + 2; given < end; given = opw_argument_end(given) + 1) {
    if (!opw_code_among(given + 1, ", )") || !opw_table_get(&r->libraries, given->text)) continue;
    opw_import_expect(import, opw_code_excerpt(import->scope, name, end));
    opw_import_try(import, refuse_call, (void *)name);
    return;
  }
}

/* Gives the last token that has been dealt with. */
static const opw_code_token *read_call(reader *r, const opw_code_token *name) {
  if (name - 1 != r->chain_end)
    r->library =
        opw_code_among(name - 1, ". ->") ? opw_table_get(&r->libraries, name[-2].text) : NULL;
  r->open = name + 1;
  if (defines_operator(r, name)) {
    opw_import_one(r->torch.import, read_def, r);
  } else if (!r->library || !opw_code_is(name, "impl")) {
    if (name >= r->macro_end) check_function(r, name);
    return name;
  }
  r->chain_end = opw_code_skip(r->open);
  return r->chain_end - 1;
}

void opw_read_torch_cpp(opw_import *import, const opw_code_token *tokens) {
  reader r = {{import, {import->scope, true}}, .block_end = tokens, .macro_end = tokens};
  for (const opw_code_token *token = tokens; token->kind; token++) {
    if (token < r.block_end && token >= r.macro_end)
      r.macro_end = opw_report_unfollowed(import, token, true);
    if (token->kind != OPW_CODE_WORD) continue;
    opw_note_cpp_constant(&r.torch.constants, token);
    note_library(&r, token);
    if (opw_code_is(token + 1, "(")) token = read_call(&r, token);
  }
}
