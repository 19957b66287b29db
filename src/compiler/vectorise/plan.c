/* Chooses, in each nest of loops, the ones that gain most from vectors. */
#include "compiler/vectorise/plan.h"

#include <math.h>

#include "compiler/analyse/privacy.h"

/* Costs are in simple instructions. The choice is the same at every level, so it supposes a
 * middling vector. */
enum {
  LANES = 8,
  USUAL_ROUNDS = 64,
  USUAL_TAPS = 16,
  ACROSS_LANES = 12,
  LIGHT_BODY = 9,
  HEAVY_BODY = 22,
  WORK_IN_SLICE = 1 << 15
};

/* An innermost sum may be over a few taps or over a whole row, and must do well on both. */
static double rounds_of(const opw_inst *loop) {
  const bool known =
      loop->in[0]->code == IR_CONSTANT && loop->in[1]->code == IR_CONSTANT && !loop->in[2];
  if (known) return fmax(0, (double)loop->in[1]->integer - (double)loop->in[0]->integer);
  bool carries = false;
  OPW_EACH(inst, loop->arms[0]) {
    if (inst->uses && inst->code == IR_LOOP) return USUAL_ROUNDS;
    carries |= inst->uses && inst->code == IR_CARRY;
  }
  return carries && loop->block->loops > 1 ? USUAL_TAPS : USUAL_ROUNDS;
}

double opw_scalar_cost(const opw_inst *inst) {
  if (inst->code == IR_CALL) return inst->function->cost;
  if (inst->code == IR_PREFETCH || inst->code == IR_INDEX) return 0;
  if (inst->type == OPW_I64 && inst->code <= IR_MUL) return 0.3; /* mostly part of an address */
  if (inst->code == IR_DIV || inst->code == IR_REM) return opw_is_pure(inst) ? 4 : 8;
  if (opw_is_access(inst)) return opw_is_narrow(inst->in[0]->type) ? 4 : 1;
  if (inst->code == IR_CARRY)
    return opw_is_real(inst->type) ? 4 : 0; /* it waits for the last round */
  return inst->code == IR_IF ? 2 : inst->code == IR_FINAL || inst->code == IR_MERGE ? 0 : 1;
}

/* The last step of a strided operand is usually 1. */
bool opw_has_last_stride(const opw_plan *plan, const opw_vector_loop *v, const opw_inst *access) {
  const opw_operand *operand = opw_operand_behind(plan->p, access->in[0]);
  if (!operand || !operand->strided) return false;
  const opw_poly offset = opw_poly_of(plan->an, access->in[1], 0);
  const opw_poly step =
      opw_poly_coefficient(&offset, opw_atom_of(plan->an, opw_index_of(v->loop), 0));
  const opw_inst *stride = step.count == 1 && step.terms[0].degree == 1
                               ? plan->an->atoms[step.terms[0].atoms[0]]->inst
                               : NULL;
  return stride && stride->code == IR_FIELD &&
         stride->integer == operand->stride_slot + operand->dim_count - 1;
}

static double vector_cost(const opw_plan *plan, const opw_vector_loop *v, const opw_inst *inst,
                          int lanes) {
  if (opw_is_access(inst) && !opw_is_per_lane(v, inst->in[0])) {
    const opw_lanes offset = opw_lanes_of(v, inst->in[1]);
    if (!offset.kind) return inst->code == IR_ADD_TO ? ACROSS_LANES : 1;
    if (offset.fixed && offset.step >= -1 && offset.step <= 2) return offset.step == 1 ? 1.5 : 4;
    if (offset.kind == OPW_STEPPED && opw_has_last_stride(plan, v, inst)) return 3;
    /* Rows are often a power of two apart, and then the lanes' writes evict each other from the
     * cache. */
    return lanes * (!opw_is_write(inst)                           ? 2.5
                    : offset.kind == OPW_STEPPED && !offset.fixed ? 10
                                                                  : 4);
  }
  if (!opw_lanes_of(v, inst).as_vector)
    return opw_lanes_of(v, inst).kind == OPW_UNIFORM ? opw_scalar_cost(inst) / 2 : 0.5;
  return opw_goes_by_lane(v, inst) ? lanes * (opw_scalar_cost(inst) + 2) : opw_scalar_cost(inst);
}

static double cost_in_vectors(const opw_plan *plan, const opw_vector_loop *v,
                              const opw_block *block, int lanes) {
  double cost = 0;
  OPW_EACH(inst, block) {
    if (!inst->uses) continue;
    cost += vector_cost(plan, v, inst, lanes);
    for (int i = 0; i < 2 && inst->arms[i]; i++)
      cost += (inst->code == IR_LOOP ? rounds_of(inst) : 1) *
              cost_in_vectors(plan, v, inst->arms[i], lanes);
  }
  return cost;
}

opw_inst *opw_bulk_store(const opw_inst *loop) {
  opw_inst *store = NULL;
  OPW_EACH(inst, loop->arms[0]) {
    if (inst->uses && (inst->arms[0] || inst->code == IR_CARRY || inst->code == IR_ADD_TO ||
                       (inst->code == IR_STORE && store)))
      return NULL;
    if (inst->uses && inst->code == IR_STORE) store = inst;
  }
  if (!store || !(loop->integer & OPW_COPIES_BYTES)) return NULL;
  const opw_inst *value = store->in[2];
  return value->code == IR_CONSTANT || (value->code == IR_LOAD && value->block == store->block)
             ? store
             : NULL;
}

static bool depends_on_slice(const opw_inst *inst, int depth) {
  if (opw_is_leaf(inst))
    return inst->code == IR_FIELD &&
           (inst->integer == OPW_SLICE_BEGIN || inst->integer == OPW_SLICE_END);
  if (inst->code == IR_LOAD && !inst->in[0]->group) return false;
  bool depends = !depth || inst->code > IR_ITEM;
  for (int i = 0; i < 3 && !depends; i++)
    depends = inst->in[i] && depends_on_slice(inst->in[i], depth - 1);
  return depends && (inst->code != IR_INDEX || !opw_is_leaf(inst->block->owner->in[1]) ||
                     !opw_is_leaf(inst->block->owner->in[0]));
}

opw_vector_loop *opw_outline(opw_scope *scope, opw_inst *loop) {
  opw_vector_loop *v = OPW_NEW(scope, opw_vector_loop, 1);
  v->loop = loop;
  const opw_insts all = opw_flatten(scope, loop->arms[0]);
  OPW_EACH(inst, &all) {
    if (inst->uses || inst->code == IR_INDEX) opw_insts_add(scope, &v->body, inst);
    if (opw_number_in(v, inst) >= v->span) v->span = opw_number_in(v, inst) + 1;
  }
  return v;
}

static void give_way(opw_plan *plan, const opw_vector_loop *v) {
  OPW_EACH(inst, &v->body) {
    if (inst->code == IR_LOOP) plan->loops[inst->id] = (opw_loop_plan){inst};
  }
}

/* Whether it is short, and all of its lanes take the same way through it. */
static bool is_straight(const opw_vector_loop *v) {
  enum { LONGEST = 48 };
  bool straight = v->body.count <= LONGEST && !v->gathered_count && !v->check_count;
  OPW_EACH(inst, &v->body) {
    straight &= inst->code != IR_FAIL && !opw_is_local(inst) && opw_scalar_cost(inst) <= 8;
    if (inst->code == IR_IF) straight &= !opw_varies(v, inst->in[0]);
    if (inst->code == IR_LOOP)
      straight &= !opw_lanes_of(v, inst).divergent && !opw_varies(v, inst->in[0]);
    if (opw_is_access(inst) && opw_varies(v, inst->in[1]))
      straight &= opw_lanes_of(v, inst->in[1]).step == 1;
  }
  return straight;
}

static bool may_fuse(const opw_vector_loop *v) {
  bool adds = false;
  bool multiplies = false;
  OPW_EACH(inst, &v->body) {
    if (!opw_is_real(inst->type)) continue;
    adds |= inst->code == IR_ADD || inst->code == IR_SUB || inst->code == IR_ADD_TO ||
            inst->code == IR_CALL;
    multiplies |= inst->code == IR_MUL || inst->code == IR_CALL;
  }
  return adds && multiplies;
}

/* Each addition waits for the one before it, so a short body keeps several sums going. But the C
 * compiler might fuse two copies of a body differently, so then a loop over a slice has only one.
 */
static void choose_bodies(const opw_plan *plan, opw_vector_loop *v, bool innermost, bool sliced) {
  if (!sliced && !v->check_count) opw_find_edges(plan, v);
  if (!v->check_count) opw_find_pairs(plan, v);
  v->one_body = v->edge_count || v->cost > HEAVY_BODY || !innermost || (sliced && may_fuse(v));
  v->copies = v->one_body || !v->gathered_count ? 1 : v->cost <= LIGHT_BODY ? 4 : 2;
  v->abreast = !innermost && !sliced && is_straight(v) ? OPW_MOST_ABREAST : 1;
}

static double plan_block(opw_plan *plan, const opw_block *block);

static double plan_loop(opw_plan *plan, opw_inst *loop) {
  opw_loop_plan *verdict = &plan->loops[loop->id];
  *verdict = (opw_loop_plan){loop, .reason = "it is a memcpy or a memset", .cause = loop->at};
  if (opw_bulk_store(loop)) return rounds_of(loop) / LANES;
  const double each = plan_block(plan, loop->arms[0]);
  const double as_it_is = rounds_of(loop) * each;
  const bool sliced = depends_on_slice(loop->in[0], 6) || depends_on_slice(loop->in[1], 6);
  opw_vector_loop *v = opw_outline(plan->p->scope, loop);
  if (!opw_find_gathered(plan, v, verdict)) return as_it_is;
  opw_find_lanes(plan->p->scope, v);
  const int lanes = v->wide ? LANES / 2 : LANES;
  const double body = cost_in_vectors(plan, v, loop->arms[0], lanes);
  /* A slice of costly items has too few to fill the lanes. */
  const double filled = sliced ? fmax(1, fmin(lanes, WORK_IN_SLICE / (each + 1))) : lanes;
  const double cost =
      ceil(rounds_of(loop) / filled) * body + ACROSS_LANES * (v->gathered_count + 0.25);
  bool innermost = true;
  OPW_EACH(inst, &v->body) innermost &= inst->code != IR_LOOP;
  /* A loop with no other inside says first what forbids vectors, if anything does. */
  if ((innermost || cost < as_it_is) && !opw_allows_lanes(plan, v, verdict)) return as_it_is;
  verdict->reason = rounds_of(loop) < LANES ? "it makes too few rounds"
                                            : "its accesses or calls would go one lane at a time";
  if (cost >= as_it_is) return as_it_is;
  v->cost = body;
  choose_bodies(plan, v, innermost, sliced);
  give_way(plan, v);
  *verdict = (opw_loop_plan){loop, v};
  return cost;
}

static double plan_block(opw_plan *plan, const opw_block *block) {
  double cost = 0;
  OPW_EACH(inst, block) {
    if (!inst->uses) continue;
    cost += inst->code == IR_LOOP ? plan_loop(plan, inst) : opw_scalar_cost(inst);
    if (inst->code == IR_IF)
      cost += plan_block(plan, inst->arms[0]) + plan_block(plan, inst->arms[1]);
  }
  return cost;
}

static opw_plan plan_program(opw_program *p) {
  opw_mark_live(p);
  opw_plan plan = {p, opw_index_analysis(p), OPW_NEW(p->scope, opw_loop_plan, p->count + 1)};
  const int count = p->count;
  plan_block(&plan, p->body);
  for (int id = 0; id <= count; id++) {
    const opw_vector_loop *v = plan.loops[id].vector;
    if (!v) continue;
    plan.vector_count++;
    OPW_EACH(inst, &v->body) plan.has_lane_arrays |= opw_is_local(inst);
    for (const opw_block *block = v->loop->block; block->owner; block = block->parent)
      plan.loops[block->owner->id].reason = NULL;
  }
  return plan;
}

opw_plan opw_plan_vectors(opw_program *p) {
  p = opw_find_places_afterwards(opw_carry_sums(p));
  opw_program *private = opw_move_scratch_inward(p);
  opw_plan plan = plan_program(private);
  if (private != p && !plan.has_lane_arrays) plan = plan_program(p);
  /* Each of these needs to know which loops are vectorised. */
  static opw_program *(*const improvements[])(const opw_plan *) = {opw_pack_tiles, opw_keep_calls,
                                                                   opw_add_prefetches};
  for (int i = 0; i < OPW_COUNT(improvements); i++) {
    opw_program *better = improvements[i](&plan);
    if (better) plan = plan_program(better);
  }
  return plan;
}
