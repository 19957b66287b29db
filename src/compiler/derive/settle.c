/* Brings a kernel to the form that is derived from. */
#include "compiler/derive/steps.h"

typedef struct {
  opw_copier copier;
  opw_program *from;
  opw_indices *an;
  const uint8_t *activity;
  opw_inst **cells; /* by the id of a carry that is kept in one */
  int dry;          /* the loop is only being counted */
} settler;

static bool make_dense(settler *s, opw_inst *inst) {
  const opw_schema *schema = s->from->schema;
  for (const opw_operand *input = schema->inputs; input < schema->inputs + schema->input_count;
       input++) {
    const int64_t axis = inst->integer - input->stride_slot;
    if (!input->strided || axis < 0 || axis >= input->dim_count) continue;
    const opw_poly step = opw_elements_from(s->an, input, (int)axis + 1);
    if (inst->code == IR_POINTER)
      opw_raise(s->from->scope, s->copier.to->at,
                "%s is indexed by a variable; use a constant for each axis", inst->text);
    if (step.count < 0)
      opw_raise(s->from->scope, input->entry->rule_at,
                "name each size of %s with let:", input->entry->name);
    inst->copy = opw_emit_poly(&s->copier, s->an, &step);
    return true;
  }
  return false;
}

/* A size that is kept in an int is taken to be that size, and the derivative fails if it is not. */
static bool trust_narrowing(settler *s, opw_inst *conversion) {
  opw_program *p = s->copier.to;
  opw_inst *size = conversion->in[0];
  if (conversion->type != OPW_I32 || conversion->integer || size->type != OPW_I64 || size->level ||
      !opw_is_never_negative(s->from, size) ||
      (size->code != IR_FIELD && size->code != IR_MUL && size->code != IR_DIV))
    return false;
  size = opw_copy_of(&s->copier, size);
  opw_open_if(p, opw_emit_binary(p, IR_LT, opw_emit_integer(p, OPW_I64, INT32_MAX), size));
  opw_emit_like(
      p, &(opw_inst){IR_FAIL, .text = "\"a size is too large for an int; keep it in an int64_t\""});
  opw_close(p);
  conversion->copy = opw_emit_fitting(p, OPW_I32, size);
  return true;
}

static bool is_endless(const opw_inst *loop) {
  return loop->in[1]->code == IR_CONSTANT && loop->in[1]->integer == INT64_MAX;
}

static opw_inst *count_rounds(settler *s, opw_inst *loop) {
  opw_program *p = s->copier.to;
  opw_inst *rounds = opw_emit_cell(p, OPW_I64, "rounds");
  opw_inst *copy = opw_open_loop_like(&s->copier, loop);
  s->dry++;
  opw_copy_block(&s->copier, loop->arms[0]);
  s->dry--;
  opw_link_carries(&s->copier, loop);
  opw_emit_set(
      p, rounds,
      opw_emit_binary(p, IR_ADD, opw_emit_get(p, rounds), opw_emit_integer(p, OPW_I64, 1)));
  copy->in[2] = opw_copy_of(&s->copier, loop->in[2]);
  opw_close(p);
  return opw_emit_get(p, rounds);
}

static void copy_counted(settler *s, opw_inst *loop) {
  opw_program *p = s->copier.to;
  opw_inst *rounds = count_rounds(s, loop);
  opw_inst *from = opw_copy_of(&s->copier, loop->in[0]);
  opw_inst *to = opw_copy_of(&s->copier, loop->in[1]);
  const bool downward = loop->integer & OPW_DOWNWARD;
  opw_inst *edge = opw_emit_binary(p, downward ? IR_SUB : IR_ADD, downward ? to : from, rounds);
  /* This changes nothing, but shows that the range is within the one that was written. */
  if (!is_endless(loop))
    edge = opw_emit_binary(p, downward ? IR_MAX : IR_MIN, edge, downward ? from : to);
  opw_inst *copy = opw_open_loop_like(&s->copier, loop);
  copy->in[!downward] = edge;
  opw_copy_block(&s->copier, loop->arms[0]);
  opw_link_carries(&s->copier, loop);
  opw_close(p);
}

/* The rounds after the stop do nothing. */
static void copy_idling(settler *s, opw_inst *loop) {
  opw_program *p = s->copier.to;
  opw_inst *stopped = opw_emit_cell(p, OPW_BOOL, "stopped");
  OPW_EACH(carry, loop->arms[0]) {
    if (carry->code != IR_CARRY || !carry->uses) continue;
    s->cells[carry->id] = opw_emit_cell(p, carry->type, carry->name);
    opw_emit_set(p, s->cells[carry->id], opw_copy_of(&s->copier, carry->in[0]));
  }
  opw_open_loop_like(&s->copier, loop);
  opw_open_if(p, opw_emit_not(p, opw_emit_get(p, stopped)));
  opw_copy_block(&s->copier, loop->arms[0]);
  OPW_EACH(carry, loop->arms[0]) {
    if (carry->code == IR_CARRY && carry->uses)
      opw_emit_set(p, s->cells[carry->id], opw_copy_of(&s->copier, carry->in[1]));
  }
  opw_emit_set(p, stopped, opw_copy_of(&s->copier, loop->in[2]));
  opw_close(p);
  opw_close(p);
}

static bool fix_range(settler *s, opw_inst *loop) {
  bool reads_own = false;
  const opw_insts body = opw_flatten(s->from->scope, loop->arms[0]);
  OPW_EACH(inst, &body) {
    reads_own |= inst->uses && inst->code == IR_LOAD && inst->in[0]->group;
    if (inst->code == IR_CARRY) s->cells[inst->id] = NULL;
  }
  if (s->dry || !loop->in[2] || !(reads_own || opw_is_active(s->activity, loop))) return false;
  if (opw_needs_no_write(s->from, (opw_insts){&loop->in[2], 1}, loop)) {
    copy_counted(s, loop);
    return true;
  }
  if (!is_endless(loop)) copy_idling(s, loop);
  return !is_endless(loop);
}

static bool step_in(opw_copier *copier, opw_inst *inst) {
  settler *s = (settler *)copier;
  opw_program *p = copier->to;
  switch (inst->code) {
    case IR_FIELD:
    case IR_POINTER: return make_dense(s, inst);
    case IR_ITEM:
      if (!opw_is_real(inst->type)) return false;
      opw_raise(p->scope, inst->at,
                "no derivative is made for a list of tensors; write the gradient as an operator, "
                "and name it in grad:");
    case IR_CONVERT: return trust_narrowing(s, inst);
    case IR_ROOM:
      opw_copy_as_is(copier, inst);
      inst->copy->integer = true;
      return true;
    case IR_STORE:
    case IR_ADD_TO: return s->dry;
    case IR_LOOP: return fix_range(s, inst);
    case IR_CARRY:
    case IR_FINAL: {
      opw_inst *cell = s->cells[(inst->code == IR_CARRY ? inst : inst->in[0])->id];
      if (cell) inst->copy = opw_emit_get(p, cell);
      return cell;
    }
    default: return false;
  }
}

opw_program *opw_settle(opw_program *p) {
  settler s = {{.step_in = step_in},
               p,
               opw_index_analysis(p),
               opw_find_activity(p),
               OPW_NEW(p->scope, opw_inst *, p->count + 1)};
  opw_begin_copy(&s.copier, p)->derived = true;
  opw_copy_block(&s.copier, p->body);
  return opw_tidy(s.copier.to);
}
