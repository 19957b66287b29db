/* Follows a C++ file's own directives. What it includes is not read. */
#include <string.h>

#include "definitions/code/preprocessor.h"

/* From an #if to its #endif. */
typedef struct group {
  struct group *outer;
  bool settled, skipping;   /* no later branch is taken; this one is not */
  opw_branch *own;          /* the last of its branches that was not decided */
  const opw_branch *branch; /* the innermost such that is open */
  int open_brackets;
} group;

typedef struct {
  opw_cpp_scanner scanner;
  opw_expander expander;
  opw_code_list list;
  group *group;
  bool is_torch;
} file;

/* An include guard, or a default that the file gives a name. */
static bool defines_next(const file *f, const char *name) {
  const char *const wanted[] = {"#", "define", name};
  opw_cpp_scanner ahead = f->scanner;
  for (int i = 0; i < OPW_COUNT(wanted); i++) {
    if (strcmp(opw_cpp_scan(&ahead, false).text, wanted[i]) != 0) return false;
  }
  return !opw_table_get(&f->expander.macros, name);
}

static opw_verdict decide(file *f, const char *verb, opw_code_tokens rest) {
  if (strcmp(verb, "else") == 0) return OPW_YES;
  if (!rest.count) return OPW_UNDECIDED;
  if (opw_ends_with(verb, "if")) {
    const bool absent = (rest.count == 3 || rest.count == 5) && opw_code_is(rest.items, "!") &&
                        opw_code_is(rest.items + 1, "defined");
    if (absent && defines_next(f, rest.items[rest.count == 3 ? 2 : 3].text)) return OPW_YES;
    return opw_decide(&f->expander, rest);
  }
  const opw_verdict defined = opw_is_defined(&f->expander, rest.items->text);
  if (!opw_ends_with(verb, "ndef")) return defined;
  if (defined == OPW_NO || defines_next(f, rest.items->text)) return OPW_YES;
  return defined == OPW_YES ? OPW_NO : OPW_UNDECIDED;
}

static void start_branch(file *f, opw_code_tokens line) {
  opw_scope *scope = f->list.scope;
  group *g = f->group;
  const char *text = opw_code_excerpt(scope, line.items, line.items + line.count);
  const opw_verdict verdict =
      g->settled ? OPW_NO
                 : decide(f, line.items->text, (opw_code_tokens){line.items + 1, line.count - 1});
  g->skipping = verdict == OPW_NO;
  g->settled |= verdict == OPW_YES;
  if (g->skipping || (verdict == OPW_YES && !g->own)) return;
  /* Each branch may open the same bracket. */
  if (g->own && f->list.open_count > g->open_brackets) f->list.open_count = g->open_brackets;
  opw_branch *branch = OPW_NEW(scope, opw_branch, 1);
  *branch = verdict == OPW_YES ? (opw_branch){g->own->directive, g->own->line}
                               : (opw_branch){opw_format(scope, "#%s", text), line.items->at.line};
  g->branch = g->own = branch;
}

/* Gives the token that stands for an #include, or else OPW_CODE_END. */
static opw_code_token follow_directive(file *f) {
  opw_code_tokens line = {0};
  for (opw_code_token token; (token = opw_cpp_scan(&f->scanner, true)).kind;)
    *OPW_PUSH(f->list.scope, line.items, line.count) = token;
  const opw_code_token nothing = {""};
  if (!line.count) return nothing;
  group *g = f->group;
  if (opw_code_among(line.items, "if ifdef ifndef")) {
    f->group = OPW_NEW(f->list.scope, group, 1);
    *f->group = (group){g, g->skipping, .branch = g->branch, f->list.open_count};
    start_branch(f, line);
  } else if (g->outer && opw_code_among(line.items, "elif elifdef elifndef else endif")) {
    if (g->own) g->own->closed = true;
    if (opw_code_is(line.items, "endif")) {
      f->group = g->outer;
    } else {
      start_branch(f, line);
    }
  } else if (!g->skipping && line.count > 1 && opw_code_among(line.items, "define undef")) {
    /* A file that has its own stand-in for TensorFlow's macro still means that. */
    if (!f->is_torch && opw_code_is(line.items + 1, "REGISTER_OP")) return nothing;
    opw_define_macro(&f->expander, (opw_code_tokens){line.items + 1, line.count - 1},
                     opw_code_is(line.items, "define"), g->branch);
  } else if (line.count > 1 && opw_code_is(line.items, "include")) {
    opw_text name = opw_text_new(f->list.scope);
    for (int i = 1; i < line.count; i++) opw_text_add(&name, "%s", line.items[i].text);
    return (opw_code_token){name.chars, .at = line.items->at, .kind = OPW_CODE_INCLUDE};
  }
  return nothing;
}

static opw_code_token fetch(void *data) {
  file *f = data;
  for (;;) {
    opw_code_token token = opw_cpp_scan(&f->scanner, false);
    if (!token.kind) return token;
    if (opw_code_is(&token, "#")) token = follow_directive(f);
    token.branch = f->group->branch;
    if (token.kind && !f->group->skipping) return token;
  }
}

const opw_code_token *opw_cpp_tokens(opw_source *source) {
  opw_scope *scope = source->scope;
  group whole = {0};
  file f = {{*source, source->text},
            {scope, fetch, &f},
            {scope},
            &whole,
            strstr(source->text, "TORCH_LIBRARY") != NULL};
  for (opw_code_token token; (token = opw_expand_next(&f.expander)).kind;)
    opw_code_add(&f.list, token.kind == OPW_CODE_STRING ? opw_cpp_unquote(scope, token) : token);
  if (f.group->skipping)
    opw_raise(scope, f.scanner.source.place, "an #if that is not taken has no #endif");
  return opw_code_finish(&f.list, f.scanner.source.place);
}
