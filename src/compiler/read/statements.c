/* Statements. A jump sets flags, and what it would skip is put in a branch. */
#include "compiler/read/reader.h"

void c_enter_frame(reader *r, c_frame *frame) {
  frame->left = opw_emit_cell(r->p, OPW_BOOL, "skipped");
  frame->stop = opw_emit_cell(r->p, OPW_BOOL, "stopped");
  frame->outer = r->frame;
  r->frame = frame;
}

static void leave_up_to(reader *r, const c_frame *last, bool stops_last) {
  opw_inst *yes = opw_emit_integer(r->p, OPW_BOOL, true);
  for (c_frame *frame = r->frame; frame != last->outer; frame = frame->outer) {
    opw_emit_set(r->p, frame->left, yes);
    frame->jumps++;
    if (frame == last && !stops_last) continue;
    opw_emit_set(r->p, frame->stop, yes);
    frame->stops++;
  }
}

static void read_break(reader *r, bool breaks) {
  const c_frame *frame = r->frame;
  while (frame->kind == C_SWITCH && !breaks) frame = frame->outer;
  if (frame->kind == C_FUNCTION) c_refuse(r, "it has a break or a continue outside a loop");
  leave_up_to(r, frame, breaks);
  c_expect(r, ";");
}

static void read_return(reader *r) {
  opw_program *p = r->p;
  const c_frame *function = r->frame;
  while (function->kind != C_FUNCTION) function = function->outer;
  r->returning = function->returned_at_once;
  const c_value value = c_sees(r, ";") ? c_nothing(r) : c_fetch(r, c_read_expression(r));
  r->returning = false;
  c_expect(r, ";");
  if (value.fails) return;
  if (function->result) {
    c_assign(r, c_place_of(function->result), value);
  } else {
    opw_inst *status = opw_emit_convert(p, OPW_U32, c_fetch_number(r, value));
    opw_open_if(p, opw_emit_convert(p, OPW_BOOL, status));
    opw_emit(p, IR_FAIL, OPW_U32, status, NULL, NULL);
    opw_close(p);
    if (status->code == IR_CONSTANT && status->integer) return;
  }
  leave_up_to(r, function, false);
}

static bool sees_end(const reader *r) {
  return c_sees(r, "}") || c_sees(r, "case") || c_sees(r, "default");
}

static opw_inst *read_condition(reader *r) {
  c_expect(r, "(");
  opw_inst *condition = c_truth(r, c_read_expression(r));
  c_expect(r, ")");
  return condition;
}

static bool read_rest(reader *r);

/* If the first arm always jumps, the rest of the block is the other arm. */
static bool read_if(reader *r, bool may_take_rest) {
  const int jumps = r->frame->jumps;
  c_descend(r);
  opw_open_if(r->p, read_condition(r));
  const bool first_ends = c_read_statement(r);
  opw_open_else(r->p);
  const bool has_else = c_accept(r, "else");
  const bool takes_rest = may_take_rest && first_ends && r->frame->jumps != jumps;
  const bool second_ends = takes_rest ? read_rest(r) : has_else && c_read_statement(r);
  opw_close(r->p);
  r->nesting--;
  return first_ends && second_ends;
}

static bool read_rest(reader *r) {
  int opened = 0;
  bool ends = false;
  while (!sees_end(r)) {
    const int jumps = r->frame->jumps;
    ends |= c_accept(r, "if") ? read_if(r, true) : c_read_statement(r);
    if (r->frame->jumps == jumps || sees_end(r)) continue;
    opw_open_if(r->p, opw_emit_not(r->p, opw_emit_get(r->p, r->frame->left)));
    opened++;
  }
  while (opened--) opw_close(r->p);
  return ends;
}

bool c_read_block(reader *r) {
  const c_binding *outer = r->newest;
  c_expect(r, "{");
  const bool ends = read_rest(r);
  c_expect(r, "}");
  c_unbind_to(r, outer);
  return ends;
}

static opw_inst *read_case(reader *r, opw_inst *value) {
  return opw_emit_binary(r->p, IR_EQ, value,
                         opw_emit_integer(r->p, value->type, c_read_constant(r)));
}

static opw_inst *matches_no_case(reader *r, opw_inst *value) {
  const int start = r->at;
  opw_inst *any = opw_emit_integer(r->p, OPW_BOOL, false);
  while (!c_sees(r, "}")) {
    if (c_accept(r, "case")) any = opw_emit_binary(r->p, IR_OR, any, read_case(r, value));
    c_skip(r);
  }
  r->at = start;
  return opw_emit_not(r->p, any);
}

static void read_switch(reader *r) {
  opw_program *p = r->p;
  c_expect(r, "(");
  opw_inst *value = c_fetch_number(r, c_read_expression(r));
  if (opw_is_real(value->type)) c_refuse(r, "it switches on a real number");
  value = opw_emit_convert(p, opw_common_type(value->type, value->type), value);
  c_expect(r, ")");
  c_expect(r, "{");
  opw_inst *otherwise = matches_no_case(r, value);
  opw_inst *matched = opw_emit_integer(p, OPW_BOOL, false);
  c_frame frame = {C_SWITCH};
  c_enter_frame(r, &frame);
  while (!c_accept(r, "}")) {
    const bool is_default = c_accept(r, "default");
    if (!is_default) c_expect(r, "case");
    matched = opw_emit_binary(p, IR_OR, matched, is_default ? otherwise : read_case(r, value));
    c_expect(r, ":");
    const c_binding *outer = r->newest;
    opw_open_if(p,
                opw_emit_binary(p, IR_AND, matched, opw_emit_not(p, opw_emit_get(p, frame.left))));
    if (read_rest(r)) matched = opw_emit_integer(p, OPW_BOOL, false);
    opw_close(p);
    c_unbind_to(r, outer);
  }
  r->frame = frame.outer;
}

static bool sees_keyword_statement(const reader *r) {
  return c_sees(r, "{") || c_sees(r, ";") || c_sees_type(r) ||
         opw_is_among(c_peek(r)->text,
                      "if for while do switch return break continue goto _Static_assert");
}

static bool read_by_keyword(reader *r) {
  if (c_sees(r, "{")) return c_read_block(r);
  if (c_accept(r, "if")) return read_if(r, false);
  if (c_sees(r, "for") || c_sees(r, "while") || c_sees(r, "do")) {
    c_read_loop(r);
  } else if (c_accept(r, "switch")) {
    read_switch(r);
  } else if (c_accept(r, "return")) {
    read_return(r);
    return true;
  } else if (c_sees(r, "break") || c_sees(r, "continue")) {
    read_break(r, *c_next(r)->text == 'b');
    return true;
  } else if (c_accept(r, "goto")) {
    c_refuse(r, "it has a goto");
  } else if (c_accept(r, "_Static_assert") || c_accept(r, "__attribute__")) {
    c_skip(r);
    if (!c_accept(r, ";")) c_refuse(r, "a declaration starts with an attribute");
  } else if (!c_accept(r, ";")) {
    c_read_declaration(r);
  }
  return false;
}

bool c_read_statement(reader *r) {
  bool ends = false;
  c_descend(r);
  if (sees_keyword_statement(r)) {
    ends = read_by_keyword(r);
  } else {
    if (c_peek(r)->kind == C_WORD && *c_peek(r)[1].text == ':')
      c_refuse(r, "it has the label %.60s", c_next(r)->text);
    c_read_expression(r);
    c_expect(r, ";");
  }
  r->nesting--;
  return ends;
}

c_value c_read_statement_expression(reader *r) {
  if (!r->frame) c_refuse(r, "it has statements outside a function");
  const c_binding *outer = r->newest;
  const int jumps = r->frame->jumps;
  const bool returning = r->returning;
  c_value value = c_nothing(r);
  r->returning = false;
  c_expect(r, "{");
  while (!c_accept(r, "}")) {
    if (sees_keyword_statement(r)) {
      c_read_statement(r);
      value = c_nothing(r);
    } else {
      value = c_fetch(r, c_read_expression(r));
      c_expect(r, ";");
    }
  }
  if (r->frame->jumps != jumps) c_refuse(r, "it jumps out of an expression");
  r->returning = returning;
  c_unbind_to(r, outer);
  return value;
}
