/* Loops. The body is read first, since only then is it known whether the condition compares a
 * counter with a fixed bound. Each part goes into a branch of its own, which is put in place last.
 */
#include <string.h>

#include "compiler/read/reader.h"

typedef struct {
  int condition, step, end; /* where each is among the tokens; a missing part is at 0 */
  bool tested_last;
  bool decrements; /* as in `i-- > 0`, which is read as `i > 0` with `i--` first in the body */
  opw_inst *loop, *body, *stepping;
  c_frame frame;
  opw_insts writes; /* the sets and stores in the body and the step */
} loop_parts;

typedef struct {
  opw_inst *cell, *stride; /* it goes up or down by the stride, which is no constant below 1 */
  bool downward, inclusive;
  int side;     /* of the comparison */
  int64_t lead; /* what is added to it there */
  int rest;     /* where the rest of the condition is, after &&; or 0 */
} counter;

static opw_inst *without_conversions(opw_inst *inst) {
  while (inst->code == IR_CONVERT && !opw_is_real(inst->type) &&
         opw_width(inst->type) >= opw_width(inst->in[0]->type))
    inst = inst->in[0];
  return inst;
}

static int count_writes(const loop_parts *parts, const opw_inst *target, opw_inst **out_last) {
  int count = 0;
  OPW_EACH(write, &parts->writes) {
    if (write->in[0] != target && (!target->group || write->in[0]->group != target->group))
      continue;
    *out_last = write;
    count++;
  }
  return count;
}

static bool is_changed(const loop_parts *parts, const opw_inst *target) {
  opw_inst *last = NULL;
  return count_writes(parts, target, &last);
}

/* Works a stride out again before the loop. NULL if it may not be the same there. */
static opw_inst *repeated(reader *r, const loop_parts *parts, opw_inst *inst, int depth) {
  if (!opw_is_inside(inst, parts->loop)) return inst;
  if (inst->code == IR_GET) {
    const bool fixed = !opw_is_inside(inst->in[0], parts->loop) && !is_changed(parts, inst->in[0]);
    return fixed ? opw_emit_get(r->p, inst->in[0]) : NULL;
  }
  opw_inst model = *inst;
  for (int i = 0; i < 3 && inst->in[i]; i++) {
    model.in[i] = depth && opw_is_pure(inst) ? repeated(r, parts, inst->in[i], depth - 1) : NULL;
    if (!model.in[i]) return NULL;
  }
  return inst->in[0] ? opw_emit_like(r->p, &model) : NULL;
}

static bool is_get_of(opw_inst *inst, const opw_inst *cell) {
  inst = without_conversions(inst);
  return inst->code == IR_GET && inst->in[0] == cell;
}

/* The one change of the counter must be made in every round that goes on to another. */
static bool find_stride(reader *r, const loop_parts *parts, counter *c) {
  opw_inst *set = NULL;
  if (count_writes(parts, c->cell, &set) != 1) return false;
  if (set->block != parts->body->arms[0] && set->block != parts->stepping->arms[0]) return false;
  opw_inst *sum = set->in[1];
  if (sum->code == IR_CONVERT) sum = sum->in[0];
  if ((sum->code != IR_ADD && sum->code != IR_SUB) || opw_is_real(sum->type)) return false;
  const int own = sum->code == IR_ADD && !is_get_of(sum->in[0], c->cell);
  if (!is_get_of(sum->in[own], c->cell)) return false;
  opw_inst *stride = repeated(r, parts, sum->in[!own], 4);
  if (!stride) return false;
  if (stride->code != IR_CONSTANT) {
    /* Were it not positive, only a break could end the loop. */
    c->downward = sum->code == IR_SUB;
    c->stride = opw_emit_convert(r->p, OPW_I64, stride);
    return !parts->frame.stops && !c->rest;
  }
  const int64_t signed_stride =
      opw_wrap(opw_width(sum->type) == 4 ? OPW_I32 : OPW_I64, (uint64_t)stride->integer);
  if (!signed_stride || signed_stride != (int32_t)signed_stride) return false;
  c->downward = signed_stride < 0;
  c->stride = opw_emit_integer(r->p, OPW_I64, c->downward ? -signed_stride : signed_stride);
  return true;
}

static bool is_counter(const loop_parts *parts, opw_inst *side, counter *c) {
  side = without_conversions(side);
  c->lead = 0;
  if (side->code == IR_ADD && opw_is_signed(side->type) && side->in[1]->code == IR_CONSTANT &&
      side->in[1]->integer == (int16_t)side->in[1]->integer) {
    c->lead = side->in[1]->integer;
    side = without_conversions(side->in[0]);
  }
  c->cell = side->in[0];
  return side->code == IR_GET && !opw_is_real(side->type) && opw_width(side->type) >= 4 &&
         is_changed(parts, c->cell);
}

/* Whether nothing in the trial of the condition has an effect, or changes but the counter. */
static bool bound_is_fixed(reader *r, const loop_parts *parts, const opw_inst *trial,
                           const opw_inst *bound, const counter *c) {
  const opw_insts all = opw_flatten(r->scope, trial->arms[0]);
  bool *from_counter = OPW_NEW(r->scope, bool, r->p->count - trial->id + 1);
  OPW_EACH(inst, &all) {
    if (opw_is_write(inst) || opw_is_local(inst) || inst->code == IR_FAIL) return false;
    const bool own =
        inst->in[0] && inst->in[0]->code == IR_CELL && opw_is_inside(inst->in[0], trial);
    if (inst->code == IR_SET && !own) return false;
    if (inst->code == IR_GET && inst->in[0] == c->cell) {
      from_counter[inst->id - trial->id] = true;
      continue;
    }
    if ((inst->code == IR_GET || inst->code == IR_LOAD) && !own && is_changed(parts, inst->in[0]))
      return false;
    for (int i = 0; i < 3; i++) {
      if (!inst->in[i] || inst->in[i]->id < trial->id || !from_counter[inst->in[i]->id - trial->id])
        continue;
      if (!opw_is_pure(inst)) return false;
      from_counter[inst->id - trial->id] = true;
    }
  }
  return bound->id < trial->id || !from_counter[bound->id - trial->id];
}

static bool ends_first_test(const reader *r, int start) {
  for (const c_token *token = &r->tokens[start]; !opw_is_among(token->text, "; )"); token++) {
    if (token->kind == C_END || opw_is_among(token->text, "|| ? , =")) return false;
    if (token->partner) token = &r->tokens[token->partner];
  }
  return true;
}

static opw_inst *read_first_test(reader *r, const loop_parts *parts) {
  r->at = parts->condition;
  if (!parts->decrements) return c_truth(r, c_read_binary(r, C_BINDS_LIKE_BIT_OR));
  const c_value own = c_place_of(c_find(r, c_next(r)->text)->variable);
  c_next(r);
  if (c_accept(r, ">")) return c_truth(r, c_operate(r, ">", own, c_read_assignment(r)));
  const c_value zero = c_number(r, opw_emit_integer(r->p, OPW_I32, 0));
  return c_truth(r, c_operate(r, opw_is_signed(own.type->number) ? "!=" : ">", own, zero));
}

static bool find_counter(reader *r, const loop_parts *parts, counter *c) {
  if (!parts->condition || parts->tested_last || !ends_first_test(r, parts->condition))
    return false;
  const opw_inst *trial = opw_open_if(r->p, NULL);
  const opw_inst *test = read_first_test(r, parts);
  opw_leave_block(r->p);
  if (c_accept(r, "&&")) {
    c->rest = r->at;
  } else if (!c_sees(r, ";") && !c_sees(r, ")")) {
    return false;
  }
  if (test->code < IR_NE || test->code > IR_LE || opw_is_real(test->in[0]->type)) return false;
  c->side = !is_counter(parts, test->in[0], c);
  if (c->side && !is_counter(parts, test->in[1], c)) return false;
  if (!bound_is_fixed(r, parts, trial, test->in[!c->side], c) || !find_stride(r, parts, c))
    return false;
  c->inclusive = test->code == IR_LE;
  const bool unit = opw_is_value(c->stride, 1);
  const bool is_signed = opw_is_signed(test->in[0]->type) && opw_is_signed(c->cell->type);
  if (test->code == IR_NE) return unit && is_signed && !parts->frame.stops && !c->rest;
  /* An unsigned counter may be meant to wrap round. */
  if (!is_signed && (c->lead || (c->downward && (!unit || c->inclusive)))) return false;
  return c->side == c->downward;
}

static opw_inst *plus(opw_program *p, opw_inst *x, int64_t y) {
  return opw_emit_binary(p, IR_ADD, x, opw_emit_integer(p, OPW_I64, y));
}

/* A loop that ends in some other way may have SIZE_MAX or INT64_MAX for "no bound". */
static opw_inst *within_reach(opw_program *p, const counter *c, opw_inst *bound, opw_number type) {
  opw_inst *far = opw_emit_integer(p, OPW_I64, c->downward ? INT64_MIN / 2 : INT64_MAX / 2);
  if (type == OPW_U64 && !c->downward) {
    opw_inst *wrapped = opw_emit_binary(p, IR_LT, bound, opw_emit_integer(p, OPW_I64, 0));
    bound = opw_emit_select(p, wrapped, far, bound);
  }
  const bool may_overflow = c->inclusive || c->lead || !opw_is_value(c->stride, 1);
  return may_overflow && opw_width(type) == 8
             ? opw_emit_binary(p, c->downward ? IR_MAX : IR_MIN, bound, far)
             : bound;
}

/* Gives the loop its range, and leaves the counter's value in this round and after the last. */
static void set_range(reader *r, const loop_parts *parts, const counter *c, opw_inst **out_values) {
  opw_program *p = r->p;
  opw_inst *loop = parts->loop;
  opw_inst *test = read_first_test(r, parts);
  if (!opw_is_comparison(test)) c_refuse(r, "a loop's condition is always the same");
  opw_inst *start = opw_emit_convert(p, OPW_I64, opw_emit_get(p, c->cell));
  opw_inst *bound = opw_emit_convert(p, OPW_I64, test->in[!c->side]);
  if (parts->frame.stops || c->rest) bound = within_reach(p, c, bound, test->in[0]->type);
  bound = plus(p, bound, (c->inclusive ? (c->downward ? -1 : 1) : 0) - c->lead);
  if (!opw_is_signed(test->in[0]->type)) {
    /* What has wrapped round compares otherwise as an int64_t. */
    opw_inst *plainly =
        opw_emit_binary(p, IR_LT, c->downward ? bound : start, c->downward ? start : bound);
    bound = opw_emit_select(p, opw_emit_binary(p, IR_AND, plainly, opw_emit_not(p, test)), start,
                            bound);
  }
  opw_inst *from = c->downward ? plus(p, bound, 1) : start;
  opw_inst *to = c->downward ? plus(p, start, 1) : bound;
  opw_inst *zero = opw_emit_integer(p, OPW_I64, 0);
  opw_inst *rounds = opw_emit_binary(p, IR_MAX, opw_emit_binary(p, IR_SUB, to, from), zero);
  const opw_code toward = c->downward ? IR_SUB : IR_ADD;
  if (opw_is_value(c->stride, 1)) {
    loop->integer |= c->downward ? OPW_DOWNWARD : 0;
  } else {
    opw_inst *stride = opw_emit_binary(p, IR_MAX, c->stride, opw_emit_integer(p, OPW_I64, 1));
    from = zero;
    to = rounds =
        opw_emit_binary(p, IR_DIV, opw_emit_binary(p, IR_ADD, rounds, plus(p, stride, -1)), stride);
  }
  loop->in[0] = from;
  loop->in[1] = to;
  out_values[1] = opw_emit_binary(p, toward, start, opw_emit_binary(p, IR_MUL, rounds, c->stride));
  opw_enter_block(p, loop->arms[0]);
  opw_inst *index = opw_index_of(loop);
  index->name = c->cell->name;
  out_values[0] =
      opw_is_value(c->stride, 1)
          ? index
          : opw_emit_binary(p, toward, start, opw_emit_binary(p, IR_MUL, index, c->stride));
}

static opw_inst *read_test_at(reader *r, int at) {
  if (!at) return opw_emit_integer(r->p, OPW_BOOL, true);
  r->at = at;
  return c_truth(r, c_read_expression(r));
}

static void put_in_place(opw_program *p, opw_inst *branch, opw_inst *condition) {
  branch->in[0] = condition;
  opw_append(p, p->block, branch);
}

static void assemble(reader *r, loop_parts *parts) {
  opw_program *p = r->p;
  counter c = {0};
  opw_inst *values[2] = {0};
  const bool counted = find_counter(r, parts, &c);
  if (counted) {
    set_range(r, parts, &c, values);
    opw_emit_set(p, c.cell, opw_emit_fitting(p, c.cell->type, values[0]));
  } else {
    parts->loop->in[0] = opw_emit_integer(p, OPW_I64, 0);
    parts->loop->in[1] = opw_emit_integer(p, OPW_I64, INT64_MAX);
    opw_enter_block(p, parts->loop->arms[0]);
  }
  const int test = counted ? c.rest : parts->tested_last ? 0 : parts->condition;
  opw_inst *entered = test && parts->decrements ? read_first_test(r, parts) : read_test_at(r, test);
  put_in_place(p, parts->body, entered);
  opw_inst *going =
      opw_emit_binary(p, IR_AND, entered, opw_emit_not(p, opw_emit_get(p, parts->frame.stop)));
  put_in_place(p, parts->stepping, going);
  if (parts->tested_last) {
    opw_inst *again = opw_emit_cell(p, OPW_BOOL, NULL);
    opw_open_if(p, going);
    opw_emit_set(p, again, read_test_at(r, parts->condition));
    opw_close(p);
    going = opw_emit_get(p, again);
  }
  parts->loop->in[2] = opw_emit_not(p, going);
  opw_close(p);
  if (counted && !c.rest && !parts->frame.stops) opw_emit_set(p, c.cell, values[1]);
}

/* Skips to the symbol, and past it. Gives where the part began, or 0 if it is empty. */
static int skip_part(reader *r, const char *last, bool *out_assigns) {
  const int start = c_sees(r, last) ? 0 : r->at;
  while (!c_sees(r, last)) c_skip(r);
  for (int i = start; start && i < r->at; i++) *out_assigns |= strcmp(r->tokens[i].text, "=") == 0;
  c_next(r);
  return start;
}

static void read_parts(reader *r, loop_parts *parts) {
  opw_program *p = r->p;
  c_enter_frame(r, &parts->frame);
  parts->body = opw_open_if(p, NULL);
  if (parts->decrements) {
    const int start = r->at;
    r->at = parts->condition;
    c_read_binary(r, C_BINDS_LIKE_SHIFT);
    r->at = start;
  }
  c_read_statement(r);
  opw_leave_block(p);
  r->frame = parts->frame.outer;
  if (parts->tested_last) {
    bool assigns = false;
    c_expect(r, "while");
    c_expect(r, "(");
    parts->condition = skip_part(r, ")", &assigns);
    c_expect(r, ";");
  }
  parts->end = r->at;
  parts->stepping = opw_open_if(p, NULL);
  r->at = parts->step;
  if (parts->step) c_read_expression(r);
  opw_leave_block(p);
  for (int i = 0; i < 2; i++) {
    const opw_insts all = opw_flatten(r->scope, (i ? parts->stepping : parts->body)->arms[0]);
    OPW_EACH(inst, &all) {
      if (inst->code == IR_SET || opw_is_write(inst)) opw_insts_add(r->scope, &parts->writes, inst);
    }
  }
}

/* The counter must be the loop's own, since its last value is not worked out. */
static bool counts_down_in_test(const reader *r, const c_token *test, const c_binding *outer) {
  const c_binding *own = r->newest;
  if (own == outer || own->kind != C_VARIABLE || strcmp(test->text, own->name) != 0 ||
      strcmp(test[1].text, "--") != 0)
    return false;
  if (*test[2].text == ';')
    return own->variable->type->kind == C_SCALAR && !opw_is_real(own->variable->type->number);
  return strcmp(test[2].text, ">") == 0 && strcmp(test[3].text, own->name) != 0 &&
         test[3].kind != C_SYMBOL && *test[4].text == ';';
}

/* Macros end in `while (0)`, and that is no loop. */
static bool runs_once(const reader *r) {
  const c_token *after = &r->tokens[c_peek(r)->partner + 1];
  return c_sees(r, "{") && strcmp(after->text, "while") == 0 &&
         after[1].partner == c_peek(r)->partner + 4 && opw_is_among(after[2].text, "0 false");
}

static void read_once(reader *r) {
  c_frame frame = {C_LOOP};
  c_enter_frame(r, &frame);
  c_read_block(r);
  r->frame = frame.outer;
  c_expect(r, "while");
  c_skip(r);
  c_expect(r, ";");
}

void c_read_loop(reader *r) {
  const c_binding *outer = r->newest;
  const c_token *keyword = c_next(r);
  loop_parts parts = {.tested_last = *keyword->text == 'd', .frame = {C_LOOP}};
  if (parts.tested_last && runs_once(r)) {
    read_once(r);
    return;
  }
  bool assigns = false;
  if (!parts.tested_last) {
    const bool is_for = *keyword->text == 'f';
    c_expect(r, "(");
    if (is_for && opw_is_among(c_peek(r)->text, "return break continue if for while do switch {"))
      c_expect(r, ";");
    if (is_for) c_read_statement(r);
    parts.condition = skip_part(r, is_for ? ";" : ")", &assigns);
    parts.decrements =
        parts.condition && counts_down_in_test(r, &r->tokens[parts.condition], outer);
    if (is_for) parts.step = skip_part(r, ")", &(bool){false});
  }
  r->assigning_loops += assigns;
  const loop_parts unread = parts;
  const int body = r->at;
  do {
    if (r->stale == parts.loop) r->stale = NULL;
    parts = unread;
    r->at = body;
    r->p->at = keyword->at;
    parts.loop = opw_open_loop(r->p, NULL, NULL);
    parts.loop->integer = keyword->marked_simd ? OPW_MARKED_SIMD : 0;
    read_parts(r, &parts);
    opw_leave_block(r->p);
  } while (r->stale == parts.loop);
  assemble(r, &parts);
  if (r->stale == parts.loop) c_refuse(r, "a loop's condition points a pointer at another array");
  r->assigning_loops -= assigns;
  r->at = parts.end;
  c_unbind_to(r, outer);
}
