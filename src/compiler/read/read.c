/* The top level of a kernel's file. */
#include "compiler/read/read.h"

#include <string.h>

#include "compiler/ir/copy.h"
#include "compiler/read/reader.h"

static void read_top_declaration(opw_scope *scope, void *data) {
  (void)scope;
  reader *r = data;
  const c_specifiers specifiers = c_read_specifiers(r);
  const c_declarator first = c_read_declarator(r, specifiers.type);
  if (!first.parameters || !c_sees(r, "{")) {
    c_read_declarators(r, specifiers, first);
    return;
  }
  c_binding *helper = c_bind(r, first.name, C_HELPER);
  helper->type = first.type;
  helper->parameters = first.parameters;
  helper->body = r->at;
}

/* A declaration ends at a semicolon, and a function at its body. */
static int end_of_declaration(const reader *r) {
  bool initialised = false;
  for (int at = r->at;; at++) {
    const c_token *token = &r->tokens[at];
    if (token->kind == C_END) return at;
    initialised |= strcmp(token->text, "=") == 0;
    const bool body = *token->text == '{' && at > r->at && *token[-1].text == ')' && !initialised;
    if (token->partner) at = token->partner;
    if (body || *token->text == ';') return at + 1;
  }
}

/* What cannot be read matters only if the kernel uses it. */
static void try_declaration(reader *r, int end) {
  const reader before = *r;
  opw_error *outer = r->scope->error;
  opw_error error = {0};
  const int count = r->p->body->count;
  const opw_status status = opw_scope_run(r->scope, read_top_declaration, r, &error);
  r->scope->error = outer;
  if (status == OPW_OK) return;
  if (status != OPW_INVALID) opw_raise_no_memory(r->scope);
  while (r->p->block != r->p->body) opw_leave_block(r->p);
  for (int i = count; i < r->p->body->count; i++) {
    const opw_inst *made = r->p->body->items[i];
    if (made->code == IR_FAIL || made->code == IR_LOOP)
      opw_raise(r->scope, made->at, "it runs code outside a function");
  }
  c_unbind_to(r, before.newest);
  r->function = r->nesting = r->assigning_loops = 0;
  r->frame = NULL;
  const char *reason = opw_format(r->scope, "%s", error.message);
  for (int at = before.at; at < end; at = r->tokens[at].partner ? r->tokens[at].partner : at + 1) {
    const c_token *token = &r->tokens[at];
    const bool declared = token->kind == C_WORD && opw_is_among(token[1].text, "( [ = , ;") &&
                          !opw_starts_with(token->text, "__");
    const c_binding *known = declared ? c_find(r, token->text) : NULL;
    if (declared && (!known || known->kind != C_TYPE))
      c_bind(r, token->text, C_UNREADABLE)->reason = reason;
  }
}

/* The operator's header declares opw_args, which is built in. */
static bool declares_arguments(const reader *r, int end) {
  return c_sees(r, "typedef") && end - r->at > 2 &&
         strcmp(r->tokens[end - 2].text, "opw_args") == 0;
}

static void bind_given(reader *r, const char *name, c_kind kind) {
  c_variable *variable = c_new_variable(r, c_pointer_to(r, c_type_of_kind(r, kind)), name);
  opw_emit_set(r->p, variable->place.which, opw_emit_integer(r->p, OPW_I32, 1));
  c_bind(r, name, C_VARIABLE)->variable = variable;
}

opw_program *opw_read_kernel(opw_scope *scope, const opw_schema *schema, int variant,
                             c_tokens tokens) {
  reader r = {scope, schema, variant, opw_new_program(scope, schema), tokens.items};
  r.p->out_of_order = true;
  r.p->at = tokens.items[0].at;
  c_bind_builtins(&r);
  int body = 0;
  for (int end = 0; c_peek(&r)->kind != C_END; r.at = end) {
    end = end_of_declaration(&r);
    if (c_accept(&r, "OPW_KERNEL")) {
      c_skip(&r);
      body = r.at;
    } else if (!c_sees(&r, ";") && !c_sees(&r, "_Static_assert") && !declares_arguments(&r, end)) {
      try_declaration(&r, end);
    }
  }
  if (!body) opw_raise(scope, (opw_place){.file = c_peek(&r)->at.file}, "it has no OPW_KERNEL");
  r.function = ++r.functions;
  bind_given(&r, "a", C_ARGUMENTS);
  bind_given(&r, "ctx", C_CONTEXT);
  r.returning = true;
  c_run_body(&r, body, NULL);
  return opw_tidy(r.p);
}
