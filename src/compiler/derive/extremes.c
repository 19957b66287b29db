/* As a recurrence, a maximum would need every value that it passed through, and one lane at a time.
 * So it is worked out with no derivative, and given that of the elements that equal it. With fmax
 * they share it; with a comparison it goes to the one that the loop took. */
#include "compiler/derive/steps.h"

typedef struct {
  opw_copier copier;
  opw_program *from;
  const uint8_t *activity;
} rewriter;

static bool is_datum(const opw_inst *value, const opw_inst *loop) {
  while (opw_is_inside(value, loop) && (value->code == IR_CONVERT || value->code == IR_NEG ||
                                        opw_function_is(value->function, "fabs")))
    value = value->in[0];
  return !opw_is_inside(value, loop) || value->code == IR_LOAD;
}

/* Anything longer could be fused differently when it is worked out again, and then equal nothing.
 */
static bool repeats_exactly(const opw_inst *value, const opw_inst *loop) {
  while (opw_is_inside(value, loop) && opw_function_is(value->function, "fabs"))
    value = value->in[0];
  return is_datum(value, loop) || (value->code >= IR_ADD && value->code <= IR_DIV &&
                                   is_datum(value->in[0], loop) && is_datum(value->in[1], loop));
}

static bool is_straight(const opw_inst *value, const opw_inst *loop, int depth) {
  if (!value || !opw_is_inside(value, loop) || value->code == IR_INDEX) return true;
  bool straight =
      depth && value->code <= IR_LOAD && !opw_is_local(value) && value->code != IR_TABLE;
  for (int i = 0; i < 3; i++) straight = straight && is_straight(value->in[i], loop, depth - 1);
  return straight;
}

static opw_inst *copy_again(opw_copier *copier, opw_inst *value, const opw_inst *loop) {
  if (value && opw_is_inside(value, loop) && value->code != IR_INDEX) {
    for (int i = 0; i < 3; i++) copy_again(copier, value->in[i], loop);
    opw_copy_as_is(copier, value);
  }
  return opw_copy_of(copier, value);
}

static void add_if(opw_program *p, opw_inst *cell, opw_inst *condition, opw_inst *value) {
  opw_inst *part = opw_emit_select(p, condition, value, opw_emit_constant(p, value->type, 0));
  opw_emit_set(p, cell, opw_emit_binary(p, IR_ADD, opw_emit_get(p, cell), part));
}

static opw_inst *marked(opw_program *p, const char *name, opw_inst *value, opw_inst *variable,
                        opw_inst *slope) {
  return opw_emit_like(p, &(opw_inst){IR_CALL,
                                      value->type,
                                      {value, variable, slope},
                                      .integer = true,
                                      .function = opw_function_named(name)});
}

static opw_inst *open_again(opw_copier *copier, opw_inst *loop) {
  opw_inst *copy = loop->copy;
  opw_open_loop_like(copier, loop)->integer = 0;
  loop->copy = copy;
  return opw_index_of(loop)->copy;
}

static opw_inst *shared_equally(opw_copier *copier, opw_inst *loop, opw_inst *taken,
                                opw_inst *first, opw_inst *extreme) {
  opw_program *p = copier->to;
  opw_inst *one = opw_emit_constant(p, extreme->type, 1);
  opw_inst *count = opw_emit_cell(p, extreme->type, "ties");
  opw_inst *sum = opw_emit_cell(p, extreme->type, "tied");
  for (int in_loop = 0; in_loop < 2; in_loop++) {
    if (in_loop) open_again(copier, loop);
    opw_inst *value = in_loop ? copy_again(copier, taken, loop) : first;
    opw_inst *equal = opw_emit_binary(p, IR_EQ, value, extreme);
    add_if(p, count, equal, one);
    add_if(p, sum, equal, value);
  }
  opw_close(p);
  return marked(p, "opw_with_derivative", extreme, opw_emit_get(p, sum),
                opw_emit_binary(p, IR_DIV, one, opw_emit_get(p, count)));
}

static opw_inst *given_to_one(opw_copier *copier, opw_inst *loop, const opw_reduction *how,
                              opw_inst *first, opw_inst *extreme) {
  opw_program *p = copier->to;
  const bool highest = how->takes_ties != (loop->integer & OPW_DOWNWARD);
  opw_inst *nowhere = opw_emit_integer(p, OPW_I64, highest ? INT64_MIN : INT64_MAX);
  opw_inst *place = opw_emit_cell(p, OPW_I64, "place");
  opw_emit_set(p, place, nowhere);
  opw_inst *index = open_again(copier, loop);
  opw_inst *here = opw_emit_select(
      p, opw_emit_binary(p, IR_EQ, copy_again(copier, how->steps[0].taken, loop), extreme), index,
      nowhere);
  opw_emit_set(p, place,
               opw_emit_binary(p, highest ? IR_MAX : IR_MIN, opw_emit_get(p, place), here));
  opw_close(p);
  opw_inst *found = opw_emit_get(p, place);
  opw_inst *stays = how->takes_ties ? opw_emit_binary(p, IR_EQ, found, nowhere)
                                    : opw_emit_binary(p, IR_EQ, first, extreme);
  found = opw_emit_select(p, stays, nowhere, found);
  opw_inst *sum = opw_emit_cell(p, extreme->type, "taken");
  add_if(p, sum, stays, first);
  index = open_again(copier, loop);
  add_if(p, sum, opw_emit_binary(p, IR_EQ, index, found),
         copy_again(copier, how->steps[0].taken, loop));
  opw_close(p);
  return marked(p, "opw_with_derivative", extreme, opw_emit_get(p, sum),
                opw_emit_constant(p, extreme->type, 1));
}

static bool step_in(opw_copier *copier, opw_inst *final) {
  const rewriter *r = (rewriter *)copier;
  if (final->code != IR_FINAL || !opw_is_active(r->activity, final)) return false;
  opw_inst *carry = final->in[0];
  opw_inst *loop = final->in[1];
  if (loop->in[2] || (carry->in[1]->code != IR_SELECT && carry->in[1]->code != IR_CALL))
    return false;
  const opw_reduction how =
      opw_reduction_of(r->from->scope, carry, opw_flatten(r->from->scope, loop->arms[0]));
  if (how.step_count != 1 || how.steps[0].result != carry->in[1] || how.steps[0].kept != carry)
    return false;
  opw_inst *taken = how.steps[0].taken;
  if (!repeats_exactly(taken, loop) || !is_straight(taken, loop, 8) ||
      !opw_needs_no_write(r->from, (opw_insts){&taken, 1}, loop))
    return false;
  opw_copy_as_is(copier, final);
  opw_inst *extreme = marked(copier->to, "opw_detach", final->copy, NULL, NULL);
  opw_inst *first = opw_copy_of(copier, carry->in[0]);
  final->copy = how.compares ? given_to_one(copier, loop, &how, first, extreme)
                             : shared_equally(copier, loop, taken, first, extreme);
  return true;
}

opw_program *opw_derive_extremes(opw_program *p) {
  rewriter r = {{.step_in = step_in}, p, opw_find_activity(p)};
  return opw_tidy(opw_copy_program(&r.copier, p));
}
