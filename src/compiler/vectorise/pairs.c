/* Stores to y[2 * i] and y[2 * i + 1] fill a stretch of memory together, so they can be zipped into
 * two whole vectors. */
#include "compiler/vectorise/plan.h"

static bool stores_every_other(const opw_vector_loop *v, const opw_inst *inst) {
  return inst->uses && inst->code == IR_STORE && opw_lanes_of(v, inst->in[1]).step == 2 &&
         opw_is_real(inst->in[2]->type) && inst->in[2]->type == opw_held_type(inst->in[0]->type) &&
         (opw_width(inst->in[2]->type) == 8) == v->wide;
}

void opw_find_pairs(const opw_plan *plan, opw_vector_loop *v) {
  opw_inst *waiting = NULL;
  OPW_EACH(inst, v->loop->arms[0]) {
    const bool between =
        waiting && inst->uses &&
        (inst->arms[0] || (opw_is_access(inst) && inst->in[0]->group == waiting->in[0]->group));
    int64_t gap = 0;
    if (between && stores_every_other(v, inst) && inst->in[0] == waiting->in[0]) {
      const opw_poly apart = opw_poly_sub(opw_poly_of(plan->an, inst->in[1], 0),
                                          opw_poly_of(plan->an, waiting->in[1], 0));
      if (opw_poly_is_constant(&apart, &gap) && (gap == 1 || gap == -1)) {
        v->lanes[opw_number_in(v, waiting)].partner = inst;
        v->lanes[opw_number_in(v, inst)].partner = waiting;
        v->lanes[opw_number_in(v, gap > 0 ? inst : waiting)].odd = true;
        waiting = NULL;
        continue;
      }
    }
    if (between) waiting = NULL;
    if (stores_every_other(v, inst)) waiting = inst;
  }
}
