/* Calls. A helper is written out where it is called. */
#include <string.h>

#include "compiler/read/reader.h"

enum { MOST_ARGUMENTS = 64 };

static c_value *read_arguments(reader *r, int *out_count) {
  c_value *arguments = NULL;
  while (!c_accept(r, ")")) {
    if (*out_count) c_expect(r, ",");
    if (*out_count == MOST_ARGUMENTS)
      c_refuse(r, "a call has more than %d arguments", MOST_ARGUMENTS);
    const c_value argument = c_fetch(r, c_read_assignment(r));
    *OPW_PUSH(r->scope, arguments, *out_count) = argument;
  }
  return arguments;
}

static opw_inst *printable(reader *r, c_value value) {
  if (value.type->kind != C_POINTER) {
    opw_inst *number = c_fetch_number(r, value);
    return opw_emit_convert(r->p, opw_common_type(number->type, number->type), number);
  }
  if (value.address.count != 1 || !opw_is_value(value.address.offset, 0) ||
      !opw_is_leaf(value.address.memories[0]))
    c_refuse(r, "opw_fail is given a pointer that is no attribute or string");
  return value.address.memories[0];
}

static c_value read_failure(reader *r) {
  const opw_place at = r->p->at;
  if (!r->returning) c_refuse(r, "the kernel does not return opw_fail's result at once");
  c_read_assignment(r);
  c_expect(r, ",");
  const char *format = c_read_string(r);
  int count = 0;
  if (!c_sees(r, ")")) c_expect(r, ",");
  const c_value *arguments = read_arguments(r, &count);
  opw_inst *list = NULL;
  while (count--)
    list = opw_emit(r->p, IR_PAIR, OPW_BOOL, printable(r, arguments[count]), list, NULL);
  r->p->at = at;
  opw_emit_like(r->p, &(opw_inst){IR_FAIL, .in = {list}, .text = format});
  return (c_value){c_scalar(r, OPW_U32), .fails = true,
                   .number = opw_emit_integer(r->p, OPW_U32, OPW_OK)};
}

static void bind_parameters(reader *r, const char *helper, const c_value *arguments, int count) {
  if (c_sees(r, "void") && strcmp(c_peek(r)[1].text, ")") == 0) c_next(r);
  int bound = 0;
  for (; bound < count && !c_sees(r, ")") && !c_sees(r, "..."); bound++) {
    c_declarator parameter = c_read_declarator(r, c_read_specifiers(r).type);
    if (!parameter.name || parameter.parameters)
      c_refuse(r, "%.60s takes a function, or something with no name", helper);
    if (parameter.type->kind == C_ARRAY) parameter.type = c_pointer_to(r, parameter.type->to);
    c_variable *variable = c_new_variable(r, parameter.type, parameter.name);
    c_assign(r, c_place_of(variable), arguments[bound]);
    c_bind(r, parameter.name, C_VARIABLE)->variable = variable;
    if (!c_sees(r, ")")) c_expect(r, ",");
  }
  if (bound < count || !c_sees(r, ")"))
    c_refuse(r, "%.60s is not given one value for each parameter", helper);
}

void c_run_body(reader *r, int body, c_variable *result) {
  c_frame frame = {C_FUNCTION, .result = result, .returned_at_once = r->returning};
  c_enter_frame(r, &frame);
  r->returning = false;
  r->at = body;
  c_read_block(r);
  r->returning = frame.returned_at_once;
  r->frame = frame.outer;
}

static c_value call_helper(reader *r, c_binding *helper, const c_value *arguments, int count) {
  if (helper->running) c_refuse(r, "%.60s calls itself", helper->name);
  const reader caller = *r;
  const opw_place at = r->p->at;
  c_variable *result = c_new_variable(r, helper->type, helper->name);
  result->assigned = helper->running = true;
  r->function = ++r->functions;
  r->at = helper->parameters;
  bind_parameters(r, helper->name, arguments, count);
  c_run_body(r, helper->body, result);
  helper->running = false;
  c_unbind_to(r, caller.newest);
  r->function = caller.function;
  r->at = caller.at;
  r->p->at = at;
  return c_fetch(r, c_place_of(result));
}

c_value c_read_call(reader *r, const char *name) {
  const c_token *token = c_peek(r) - 1;
  c_binding *helper = c_find(r, name);
  if (opw_starts_with(name, "opw_v"))
    c_refuse(r, "it calls %.60s, so it has vector code of its own", name);
  if (opw_is_among(name, "_Generic asm __asm__ __asm")) c_refuse(r, "it uses %s", name);
  if (strcmp(name, "__assert_fail") == 0)
    c_refuse(r, "it has an assert, and not `if (...) return opw_fail(ctx, ...)`");
  c_expect(r, "(");
  if (strcmp(name, "opw_fail") == 0) return read_failure(r);
  const bool returning = r->returning;
  r->returning = false;
  int count = 0;
  c_value *arguments = read_arguments(r, &count);
  r->returning = returning;
  r->p->at = token->at;
  return helper && helper->kind == C_HELPER ? call_helper(r, helper, arguments, count)
                                            : c_call_library(r, token, arguments, count);
}
