/* Sums that a loop keeps in one element of memory. */
#include "compiler/vectorise/plan.h"

typedef struct {
  opw_copier copier;
  opw_inst **cells; /* by the id of an addition that is carried instead */
  int count;
} carrier;

static bool stays_in_place(const opw_inst *addition, const opw_inst *loop, opw_insts body) {
  if (addition->code != IR_ADD_TO || !addition->uses ||
      addition->in[2]->type != addition->in[0]->type || opw_is_inside(addition->in[0], loop) ||
      opw_is_inside(addition->in[1], loop))
    return false;
  OPW_EACH(inst, &body) {
    if (!inst->uses) continue;
    if (inst->code == IR_FAIL || (opw_is_access(inst) && inst->code != IR_ADD_TO &&
                                  inst->in[0]->group == addition->in[0]->group))
      return false;
  }
  return true;
}

static void copy_loop(carrier *c, opw_inst *loop) {
  enum { MOST = 16 };
  opw_program *p = c->copier.to;
  const opw_insts body = opw_flatten(p->scope, loop->arms[0]);
  opw_insts additions = {0};
  int tried = 0;
  OPW_EACH(inst, loop->arms[0]) {
    if (inst->code != IR_ADD_TO || ++tried > MOST || !stays_in_place(inst, loop, body)) continue;
    opw_insts_add(p->scope, &additions, inst);
    c->cells[inst->id] = opw_emit_cell(p, inst->in[2]->type, "sum");
    opw_emit_set(p, c->cells[inst->id], opw_emit_constant(p, inst->in[2]->type, -0.0));
  }
  opw_copy_as_is(&c->copier, loop);
  if (!additions.count) return;
  c->count++;
  /* With no rounds, the element may not exist. */
  opw_open_if(p, opw_emit_binary(p, IR_LT, loop->copy->in[0], loop->copy->in[1]));
  OPW_EACH(addition, &additions) {
    opw_emit_write(p, IR_ADD_TO, opw_copy_of(&c->copier, addition->in[0]),
                   opw_copy_of(&c->copier, addition->in[1]),
                   opw_emit_get(p, c->cells[addition->id]));
  }
  opw_close(p);
}

static bool step_in(opw_copier *copier, opw_inst *inst) {
  carrier *c = (carrier *)copier;
  opw_inst *cell = inst->code == IR_ADD_TO ? c->cells[inst->id] : NULL;
  if (cell)
    opw_emit_set(copier->to, cell,
                 opw_emit_binary(copier->to, IR_ADD, opw_emit_get(copier->to, cell),
                                 opw_copy_of(copier, inst->in[2])));
  if (inst->code == IR_LOOP) copy_loop(c, inst);
  return cell || inst->code == IR_LOOP;
}

opw_program *opw_carry_sums(opw_program *p) {
  carrier c = {{.step_in = step_in}, OPW_NEW(p->scope, opw_inst *, p->count + 1)};
  opw_program *carried = opw_copy_program(&c.copier, p);
  return c.count ? opw_tidy(carried) : p;
}
