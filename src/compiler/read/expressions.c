/* The grammar of expressions. */
#include <string.h>

#include "compiler/read/reader.h"

static c_value read_unary(reader *r);

const c_type *c_type_of(reader *r, c_value read(reader *)) {
  opw_open_if(r->p, opw_emit_integer(r->p, OPW_BOOL, false));
  r->assigning_loops++; /* a variable with no value has a type all the same */
  const c_type *type = read(r).type;
  r->assigning_loops--;
  opw_leave_block(r->p);
  return type;
}

static c_value read_name(reader *r) {
  const char *name = c_next(r)->text;
  const c_binding *binding = c_find(r, name);
  if (binding && binding->kind == C_UNREADABLE) {
    opw_error_set(r->scope->error, OPW_INVALID, "%s", binding->reason);
    opw_scope_check(r->scope, OPW_INVALID);
  }
  if (binding && binding->kind == C_VARIABLE) return c_place_of(binding->variable);
  if (c_sees(r, "(")) return c_read_call(r, name);
  c_refuse(r,
           opw_ends_with(name, "_lanes") ? "it uses %.60s, so it has vector code of its own"
                                         : "it uses %.60s",
           name);
}

static c_value read_primary(reader *r) {
  const c_token_kind kind = c_peek(r)->kind;
  if (kind == C_WORD) return read_name(r);
  if (kind != C_SYMBOL) return c_read_literal(r);
  c_expect(r, "(");
  const c_value value = c_sees(r, "{") ? c_read_statement_expression(r) : c_read_expression(r);
  c_expect(r, ")");
  return value;
}

static c_value member_of(reader *r, c_value whole, const char *name) {
  const c_type *type = whole.type;
  if (type->kind == C_ARGUMENTS) return c_argument(r, name);
  if (type->kind == C_CONTEXT) return c_context_member(r, name);
  if (type->kind == C_SCALAR && opw_is_narrow(type->number) && strcmp(name, "bits") == 0) {
    if (r->variant == OPW_EVERY_VARIANT) c_refuse(r, "it uses the bits of a real number");
    whole.type = c_scalar(r, c_moved_as(r, type));
    return whole;
  }
  for (int i = 0; i < type->member_count; i++) {
    if (strcmp(type->members[i].name, name) != 0) continue;
    if (!whole.is_place) return whole.members[i];
    return c_member_at(r, whole.address, i);
  }
  c_refuse(r, "it uses the member %.60s", name);
}

static c_value stepped(reader *r, const char *symbol, c_value place, bool gives_old) {
  const c_value old = c_fetch(r, place);
  const c_value one = c_number(r, opw_emit_integer(r->p, OPW_I32, 1));
  const c_value now = c_assign(r, place, c_operate(r, *symbol == '+' ? "+" : "-", old, one));
  return gives_old ? old : now;
}

static c_value read_postfixes(reader *r, c_value value) {
  for (;;) {
    if (c_accept(r, "[")) {
      value = c_fetch(r, value);
      value = c_follow(r, c_operate(r, "+", value, c_read_expression(r)));
      c_expect(r, "]");
    } else if (c_accept(r, "->")) {
      value = c_follow(r, value);
      value = member_of(r, value, c_expect_word(r));
    } else if (c_accept(r, ".")) {
      value = member_of(r, value, c_expect_word(r));
    } else if (c_sees(r, "++") || c_sees(r, "--")) {
      value = stepped(r, c_next(r)->text, value, true);
    } else {
      return value;
    }
  }
}

static bool sees_cast(reader *r) {
  if (!c_sees(r, "(")) return false;
  r->at++;
  const bool type = c_sees_type(r);
  r->at--;
  return type;
}

static const c_type *read_bracketed_type(reader *r) {
  c_expect(r, "(");
  const c_type *type = c_read_type_name(r);
  c_expect(r, ")");
  return type;
}

static c_value read_size(reader *r) {
  const c_type *type = sees_cast(r) ? read_bracketed_type(r) : c_type_of(r, read_unary);
  return c_number(r, c_size_of(r, type));
}

static c_value read_cast(reader *r) {
  const c_type *type = read_bracketed_type(r);
  if (!c_sees(r, "{")) {
    const c_value value = read_unary(r);
    return type->kind == C_VOID ? c_nothing(r) : c_convert(r, type, value);
  }
  const c_value literal = c_place_of(c_new_variable(r, type, NULL));
  c_read_initialiser(r, literal);
  return read_postfixes(r, literal);
}

static c_value read_prefixed(reader *r) {
  const c_token *token = c_peek(r);
  if (c_accept(r, "__extension__")) return read_unary(r);
  if (c_accept(r, "sizeof")) return read_size(r);
  if (sees_cast(r)) return read_cast(r);
  if (c_accept(r, "++") || c_accept(r, "--")) return stepped(r, token->text, read_unary(r), false);
  if (token->kind != C_SYMBOL || !opw_is_among(token->text, "+ - ! ~ * &"))
    return read_postfixes(r, read_primary(r));
  c_next(r);
  return c_operate_on_one(r, *token->text, read_unary(r));
}

static c_value read_unary(reader *r) {
  c_descend(r);
  const c_value value = read_prefixed(r);
  r->nesting--;
  return value;
}

/* 0 if it is no binary operator. */
static int binding_of(const c_token *token) {
  static const char *const levels[] = {"||",    "&&",        "|",     "^",   "&",
                                       "== !=", "< <= > >=", "<< >>", "+ -", "* / %"};
  for (int i = 0; token->kind == C_SYMBOL && i < OPW_COUNT(levels); i++) {
    if (opw_is_among(token->text, levels[i])) return i + 1;
  }
  return 0;
}

static c_value read_short_circuit(reader *r, c_value left, int binding, bool is_and) {
  opw_program *p = r->p;
  opw_inst *first = c_truth(r, left);
  opw_inst *cell = opw_emit_cell(p, OPW_BOOL, NULL);
  opw_emit_set(p, cell, opw_emit_integer(p, OPW_BOOL, !is_and));
  opw_open_if(p, first);
  if (!is_and) opw_open_else(p);
  opw_inst *second = c_truth(r, c_read_binary(r, binding + 1));
  opw_emit_set(p, cell, second);
  opw_close(p);
  const bool constant = first->code == IR_CONSTANT && second->code == IR_CONSTANT;
  return (c_value){c_scalar(r, OPW_I32),
                   .number = constant ? opw_emit_binary(p, is_and ? IR_AND : IR_OR, first, second)
                                      : opw_emit_get(p, cell)};
}

c_value c_read_binary(reader *r, int binding) {
  c_value left = read_unary(r);
  for (int found = 0; (found = binding_of(c_peek(r))) >= binding;) {
    const char *symbol = c_next(r)->text;
    left = c_fetch(r, left);
    left = found < C_BINDS_LIKE_BIT_OR ? read_short_circuit(r, left, found, *symbol == '&')
                                       : c_operate(r, symbol, left, c_read_binary(r, found + 1));
  }
  return left;
}

static const c_type *type_of_either(reader *r, const c_value *arms) {
  const c_type *yes = arms[0].type;
  const c_type *no = arms[1].type;
  if (yes->kind == C_SCALAR && no->kind == C_SCALAR && !opw_is_narrow(yes->number))
    return c_scalar(r, opw_common_type(yes->number, no->number));
  const bool first_is_null =
      yes->kind == C_SCALAR || (yes->kind == C_POINTER && yes->to->kind == C_VOID);
  return no->kind == C_POINTER && first_is_null ? no : yes;
}

static c_value read_conditional(reader *r) {
  opw_program *p = r->p;
  const c_value first = c_read_binary(r, 1);
  if (!c_accept(r, "?")) return first;
  c_descend(r);
  opw_inst *branch = opw_open_if(p, c_truth(r, first));
  c_value arms[2] = {c_fetch(r, c_read_expression(r))};
  c_expect(r, ":");
  opw_open_else(p);
  arms[1] = c_fetch(r, read_conditional(r));
  opw_leave_block(p);
  r->nesting--;
  /* Only now is the result's type known. */
  c_variable *result = c_new_variable(r, type_of_either(r, arms), NULL);
  for (int i = 0; i < 2; i++) {
    opw_enter_block(p, branch->arms[i]);
    arms[i] = c_assign(r, c_place_of(result), arms[i]);
    opw_leave_block(p);
  }
  opw_append(p, p->block, branch);
  const c_value *taken = branch->in[0]->code == IR_CONSTANT ? &arms[!branch->in[0]->integer] : NULL;
  return taken && taken->number && taken->number->code == IR_CONSTANT
             ? *taken
             : c_fetch(r, c_place_of(result));
}

c_value c_read_assignment(reader *r) {
  const c_value place = read_conditional(r);
  const c_token *token = c_peek(r);
  if (token->kind != C_SYMBOL || !opw_is_among(token->text, "= += -= *= /= %= &= |= ^= <<= >>="))
    return place;
  c_next(r);
  c_descend(r);
  c_value value = c_fetch(r, c_read_assignment(r));
  r->nesting--;
  r->p->at = token->at;
  if (token->text[1])
    value = c_operate(r, opw_copy(r->scope, token->text, strlen(token->text) - 1), place, value);
  return c_assign(r, place, value);
}

c_value c_read_expression(reader *r) {
  c_value value = c_read_assignment(r);
  while (c_accept(r, ",")) value = c_read_assignment(r);
  return value;
}

int64_t c_read_constant(reader *r) {
  const opw_inst *value = c_fetch_number(r, read_conditional(r));
  if (value->code != IR_CONSTANT || opw_is_real(value->type))
    c_refuse(r, "a constant is not a whole number for every type");
  return value->integer;
}
