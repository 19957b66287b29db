/* A file's own macros: their definitions, and their expansion. */
#include <string.h>

#include "definitions/code/preprocessor.h"

static void append(opw_expander *e, opw_code_tokens *tokens, opw_code_token token) {
  if (++e->made > OPW_MAX_MACRO_TOKENS)
    opw_raise(e->scope, token.at, "the file's macros take more than %d tokens to expand",
              OPW_MAX_MACRO_TOKENS);
  *OPW_PUSH(e->scope, tokens->items, tokens->count) = token;
}

/* Gives the index of the body's first token. */
static int read_parameters(opw_scope *scope, opw_macro *macro, opw_code_tokens line) {
  int i = 2;
  for (; i < line.count && !opw_code_is(&line.items[i], ")"); i++) {
    const bool dots = opw_code_is(&line.items[i], "...");
    macro->variadic |= dots;
    if (dots ? line.items[i - 1].kind == OPW_CODE_WORD : line.items[i].kind != OPW_CODE_WORD)
      continue;
    int *number = OPW_NEW(scope, int, 1);
    *number = macro->parameter_count++;
    opw_table_put(scope, &macro->parameters, dots ? "__VA_ARGS__" : line.items[i].text, number);
  }
  return i + (i < line.count);
}

static const opw_macro *longer(const opw_macro *a, const opw_macro *b) {
  if (!a || !a->defined) return b;
  return b && b->body.count > a->body.count ? b : a;
}

static bool same_meaning(const opw_macro *a, const opw_macro *b) {
  if (a->defined != b->defined || a->body.count != b->body.count) return false;
  for (int i = 0; i < a->body.count; i++) {
    if (strcmp(a->body.items[i].text, b->body.items[i].text) != 0) return false;
  }
  return a->parameter_count == b->parameter_count;
}

void opw_define_macro(opw_expander *e, opw_code_tokens line, bool defined,
                      const opw_branch *branch) {
  opw_macro *macro = OPW_NEW(e->scope, opw_macro, 1);
  macro->defined = defined;
  macro->branch = branch;
  macro->has_parameters =
      line.count > 1 && opw_code_is(&line.items[1], "(") && !line.items[1].spaced;
  const int start = macro->has_parameters ? read_parameters(e->scope, macro, line) : 1;
  macro->body = (opw_code_tokens){line.items + start, line.count - start};
  const opw_macro *last = opw_table_get(&e->macros, line.items->text);
  if (branch && last)
    macro->rival = last->branch == branch || same_meaning(last, macro) ? last->rival
                                                                       : longer(last, last->rival);
  opw_table_put(e->scope, &e->macros, line.items->text, macro);
}

static void push(opw_expander *e, opw_code_tokens tokens, opw_macro *macro, bool alone,
                 opw_place at) {
  if (e->depth == OPW_MAX_MACRO_DEPTH)
    opw_raise(e->scope, at, "macros nest more than %d deep", OPW_MAX_MACRO_DEPTH);
  if (macro) macro->expanding = true;
  e->frames[e->depth].rest = tokens;
  e->frames[e->depth].macro = macro;
  e->frames[e->depth++].alone = alone;
}

/* NULL at the end. */
static const opw_code_token *peek(opw_expander *e) {
  for (; e->depth; e->depth--) {
    const int top = e->depth - 1;
    if (e->frames[top].rest.count) return e->frames[top].rest.items;
    if (e->frames[top].alone) return NULL;
    if (e->frames[top].macro) e->frames[top].macro->expanding = false;
  }
  if (!e->held.kind) e->held = e->fetch(e->file);
  return e->held.kind ? &e->held : NULL;
}

static opw_code_token take(opw_expander *e) {
  const opw_code_token *next = peek(e);
  if (!next) return (opw_code_token){""};
  const opw_code_token token = *next;
  if (e->depth) {
    e->frames[e->depth - 1].rest.items++;
    e->frames[e->depth - 1].rest.count--;
  } else {
    e->held.kind = OPW_CODE_END;
  }
  return token;
}

typedef struct {
  opw_code_tokens spelt, expanded;
  bool is_expanded;
} argument;

/* NULL, with nothing used, unless a call that fits the macro comes next. */
static argument *read_arguments(opw_expander *e, const opw_macro *macro) {
  const opw_code_token *next = peek(e);
  if (!next || !opw_code_is(next, "(")) return NULL;
  const opw_place at = next->at;
  opw_code_tokens call = {0};
  int *commas = NULL; /* and the brackets */
  int count = 0;
  int depth = 0;
  do {
    const opw_code_token token = take(e);
    if (!token.kind) break;
    depth -= opw_code_is(&token, ")");
    const bool in_rest = macro->variadic && count == macro->parameter_count;
    if (!depth || (depth == 1 && opw_code_is(&token, ",") && !in_rest))
      *OPW_PUSH(e->scope, commas, count) = call.count;
    depth += opw_code_is(&token, "(");
    append(e, &call, token);
  } while (depth);
  const int given = call.count == 2 && !macro->parameter_count ? 0 : count - 1;
  if (depth || given > macro->parameter_count || given < macro->parameter_count - macro->variadic) {
    push(e, call, NULL, false, at);
    return NULL;
  }
  argument *arguments = OPW_NEW(e->scope, argument, macro->parameter_count + 1);
  for (int i = 0; i < given; i++)
    arguments[i].spelt =
        (opw_code_tokens){call.items + commas[i] + 1, commas[i + 1] - commas[i] - 1};
  return arguments;
}

static opw_code_token stringize(opw_scope *scope, opw_code_tokens tokens, opw_code_token made) {
  opw_text text = opw_text_new(scope);
  for (int i = 0; i < tokens.count; i++) {
    const opw_code_token *token = &tokens.items[i];
    opw_text_add(&text, "%s%s", i && token->spaced ? " " : "", token->text);
    const opw_branch *doubt = made.doubtful ? NULL : opw_find_doubt(&made, token, token + 1);
    if (doubt) made.branch = doubt;
    made.doubtful |= doubt != NULL;
  }
  made.kind = OPW_CODE_STRING;
  made.text = opw_quote(scope, text.chars, '"');
  return made;
}

/* Only words and numbers are ever part of a definition, so other pairs stay two tokens. */
static bool paste(opw_scope *scope, opw_code_token *left, const opw_code_token *right) {
  if ((left->kind != OPW_CODE_WORD && left->kind != OPW_CODE_NUMBER) ||
      (right->kind != OPW_CODE_WORD && right->kind != OPW_CODE_NUMBER))
    return false;
  left->text = opw_format(scope, "%s%s", left->text, right->text);
  left->spent = false;
  if (right->doubtful) left->branch = right->branch;
  left->doubtful |= right->doubtful;
  return true;
}

typedef struct {
  const opw_macro *macro;
  argument *arguments;
  opw_code_token name;
  opw_code_tokens made;
} expansion;

static bool has_sign(const opw_macro *macro, int index, const char *sign) {
  return index >= 0 && index < macro->body.count && opw_code_is(&macro->body.items[index], sign);
}

/* What the body's token at `index` becomes. `own` is room for one token. */
static opw_code_tokens replace(opw_expander *e, expansion *x, int index, opw_code_token *own) {
  const opw_macro *macro = x->macro;
  *own = macro->body.items[index];
  own->at = x->name.at;
  own->branch = x->name.branch;
  own->doubtful = x->name.doubtful;
  const int *number = x->arguments && own->kind == OPW_CODE_WORD
                          ? opw_table_get(&macro->parameters, own->text)
                          : NULL;
  if (!number) return (opw_code_tokens){own, 1};
  argument *given = &x->arguments[*number];
  if (has_sign(macro, index - 1, "#")) {
    *own = stringize(e->scope, given->spelt, *own);
    return (opw_code_tokens){own, 1};
  }
  if (has_sign(macro, index - 1, "##") || has_sign(macro, index + 1, "##")) return given->spelt;
  if (!given->is_expanded) given->expanded = opw_expand_alone(e, given->spelt);
  given->is_expanded = true;
  return given->expanded;
}

static void substitute(opw_expander *e, expansion *x) {
  bool has_left = false; /* for ##, beside which an argument may be empty */
  for (int i = 0; i < x->macro->body.count; i++) {
    if (has_sign(x->macro, i, "##") || has_sign(x->macro, i, "#")) continue;
    opw_code_token own;
    const opw_code_tokens piece = replace(e, x, i, &own);
    const bool hashed = has_sign(x->macro, i - 1, "#");
    const bool pastes = has_left && has_sign(x->macro, i - 1 - hashed, "##");
    opw_code_token *left = pastes ? &x->made.items[x->made.count - 1] : NULL;
    const bool drops_comma = left && !piece.count && opw_code_is(left, ","); /* , ##__VA_ARGS__ */
    x->made.count -= drops_comma;
    for (int j = left && piece.count && paste(e->scope, left, piece.items); j < piece.count; j++) {
      opw_code_token token = piece.items[j];
      if (!j) token.spaced = x->made.count ? own.spaced : x->name.spaced;
      if (x->name.doubtful) token.branch = x->name.branch;
      token.doubtful |= x->name.doubtful;
      append(e, &x->made, token);
    }
    has_left = piece.count || (pastes && !drops_comma);
    e->made += !piece.count; /* work that leaves nothing counts too */
  }
}

/* After its branch, a macro with one meaning has that: the code would not compile otherwise. Of
 * several, the longest is the likeliest to show the operator that is in doubt. */
static const opw_macro *meaning_of(const opw_expander *e, const opw_macro *macro,
                                   opw_code_token *name) {
  if (!macro->branch || !macro->branch->closed) return macro->defined ? macro : NULL;
  if (e->in_condition || macro->rival) {
    name->doubtful = true;
    name->branch = macro->branch;
  }
  return longer(macro, macro->rival);
}

opw_code_token opw_expand_next(opw_expander *e) {
  for (;;) {
    expansion x = {.name = take(e)};
    opw_macro *macro = x.name.kind == OPW_CODE_WORD && !x.name.spent
                           ? opw_table_get(&e->macros, x.name.text)
                           : NULL;
    if (!macro) return x.name;
    opw_code_token unexpanded = x.name;
    unexpanded.spent = macro->expanding;
    x.macro = macro->expanding ? NULL : meaning_of(e, macro, &x.name);
    if (!x.macro || (x.macro->has_parameters && !(x.arguments = read_arguments(e, x.macro))))
      return unexpanded;
    substitute(e, &x);
    if (++e->made > OPW_MAX_MACRO_TOKENS) append(e, &x.made, x.name); /* which refuses */
    push(e, x.made, macro, false, x.name.at);
  }
}

opw_code_tokens opw_expand_alone(opw_expander *e, opw_code_tokens tokens) {
  opw_code_tokens made = {0};
  if (!tokens.count) return made;
  push(e, tokens, NULL, true, tokens.items->at);
  for (opw_code_token token; (token = opw_expand_next(e)).kind;) append(e, &made, token);
  e->depth--;
  return made;
}
