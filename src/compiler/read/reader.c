/* Going through tokens, and what names mean. */
#include "compiler/read/reader.h"

#include <stdarg.h>
#include <string.h>

void c_refuse(reader *r, const char *format, ...) {
  opw_error reason = {0};
  va_list arguments;
  va_start(arguments, format);
  opw_error_addv(&reason, format, arguments);
  va_end(arguments);
  opw_raise(r->scope, r->p->at, "%s", reason.message);
}

const c_token *c_next(reader *r) {
  enum { MOST_STEPS = 4 * OPW_MAX_KERNEL_TOKENS };
  const c_token *token = c_peek(r);
  r->p->at = token->at;
  if (token->kind == C_END) c_refuse(r, "the file ends too soon");
  if (++r->steps > MOST_STEPS)
    c_refuse(r, "with its helpers written out, it has more than %d tokens", MOST_STEPS);
  r->at++;
  return token;
}

bool c_sees(const reader *r, const char *text) { return strcmp(c_peek(r)->text, text) == 0; }

bool c_accept(reader *r, const char *text) { return c_sees(r, text) && c_next(r); }

void c_expect(reader *r, const char *text) {
  const char *found = c_next(r)->text;
  if (strcmp(found, text) != 0) c_refuse(r, "it has '%.60s' where '%s' was expected", found, text);
}

const char *c_expect_word(reader *r) {
  const c_token *token = c_next(r);
  if (token->kind != C_WORD) c_refuse(r, "it has '%.60s' where a name was expected", token->text);
  return token->text;
}

void c_skip(reader *r) {
  const int partner = c_next(r)->partner;
  if (partner) r->at = partner + 1;
}

void c_descend(reader *r) {
  if (++r->nesting > C_MAX_NESTING)
    c_refuse(r, "statements, expressions and calls are nested more than %d deep", C_MAX_NESTING);
}

c_binding *c_bind(reader *r, const char *name, c_meaning kind) {
  c_binding *binding = OPW_NEW(r->scope, c_binding, 1);
  *binding = (c_binding){name, kind, .function = r->function, .older = r->newest,
                         .hidden = opw_table_get(&r->names, name)};
  opw_table_put(r->scope, &r->names, name, binding);
  return r->newest = binding;
}

c_binding *c_find(const reader *r, const char *name) {
  c_binding *binding = opw_table_get(&r->names, name);
  while (binding && binding->function && binding->function != r->function)
    binding = binding->hidden;
  return binding;
}

void c_unbind_to(reader *r, const c_binding *newest) {
  for (; r->newest != newest; r->newest = r->newest->older)
    opw_table_put(r->scope, &r->names, r->newest->name, r->newest->hidden);
}
