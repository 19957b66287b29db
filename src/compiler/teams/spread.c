/* Chooses, in each nest of loops, the one whose rounds a team's members share. */
#include <math.h>

#include "compiler/teams/teams.h"

/* Costs are in simple instructions of one member, in a team that is a warp. */
enum { MEMBERS = 32, FEWEST_ROUNDS = 16, TO_COMBINE = 12, TO_DEAL = 4, UNCOALESCED = 8 };

typedef struct {
  double alone, in_team;
} costs;

static double rounds_of(const opw_inst *loop) {
  const bool known = loop->in[0]->code == IR_CONSTANT && loop->in[1]->code == IR_CONSTANT;
  return known ? fmax(0, (double)loop->in[1]->integer - (double)loop->in[0]->integer) : 2 * MEMBERS;
}

static bool reaches_data(const opw_program *p, const opw_inst *inst, int *budget) {
  if (!inst || opw_is_leaf(inst) || inst->code == IR_INDEX) return false;
  if (inst->code == IR_LOAD && (inst->in[0]->group || opw_operand_behind(p, inst->in[0])))
    return true;
  for (int i = 0; i < (inst->code == IR_CARRY ? 1 : 3) && --*budget > 0; i++) {
    if (reaches_data(p, inst->in[i], budget)) return true;
  }
  return false;
}

bool opw_follows_data(const opw_program *p, const opw_inst *offset) {
  return reaches_data(p, offset, &(int){1000});
}

/* Only a scatter may add reals in any order, since nothing else could spread it. */
static bool may_collide(const opw_program *p, const opw_inst *a, const opw_inst *b) {
  const opw_number type = a->in[0]->type;
  return a->code == IR_ADD_TO && b->code == IR_ADD_TO && a->in[0] == b->in[0] &&
         opw_width(type) >= 4 && a->in[2]->type == type && b->in[2]->type == type &&
         (!opw_is_real(type) || opw_follows_data(p, a->in[1]) || opw_follows_data(p, b->in[1]));
}

static bool allows_group(const opw_team_plan *plan, opw_spread_loop *s, opw_insts accesses) {
  opw_program *p = plan->base.p;
  bool written = false;
  OPW_EACH(access, &accesses) written |= opw_is_write(access);
  if (!written || opw_is_per_lane(s->v, accesses.items[0]->in[0])) return true;
  if (accesses.count > OPW_MAX_COMPARED) return false;
  for (int i = 0; i < accesses.count; i++) {
    for (int j = i; j < accesses.count; j++) {
      opw_inst *a = accesses.items[i];
      opw_inst *b = accesses.items[j];
      if ((!opw_is_write(a) && !opw_is_write(b)) ||
          !opw_may_meet_across(plan->base.an, a, b, s->v->loop))
        continue;
      if (!may_collide(p, a, b)) return false;
      opw_insts_add(p->scope, &s->collisions, a);
      opw_insts_add(p->scope, &s->collisions, b);
    }
  }
  return true;
}

/* Unlike a vector's lanes, members keep no step with each other. */
static bool allows_members(const opw_team_plan *plan, opw_spread_loop *s) {
  const opw_program *p = plan->base.p;
  const opw_insts *groups = opw_accesses_by_group(p, s->v->loop->arms[0]);
  for (int group = 1; group <= p->groups; group++) {
    if (!allows_group(plan, s, groups[group])) return false;
  }
  return true;
}

static double cost_in_member(const opw_team_plan *plan, const opw_vector_loop *v,
                             const opw_block *block) {
  double cost = 0;
  OPW_EACH(inst, block) {
    if (!inst->uses) continue;
    cost += opw_scalar_cost(inst);
    if (opw_is_access(inst) && !opw_is_small_array(inst->in[0])) {
      const opw_lanes offset = opw_lanes_of(v, inst->in[1]);
      const bool near = (offset.fixed && offset.step >= -2 && offset.step <= 2) ||
                        opw_has_last_stride(&plan->base, v, inst);
      if (!near || opw_is_per_lane(v, inst->in[0]))
        cost += UNCOALESCED * (opw_is_write(inst) ? 4 : 1);
    }
    for (int i = 0; i < 2 && inst->arms[i]; i++)
      cost +=
          (inst->code == IR_LOOP ? rounds_of(inst) : 1) * cost_in_member(plan, v, inst->arms[i]);
  }
  return cost;
}

static bool goes_through_slice(const opw_team_plan *plan, const opw_inst *loop) {
  opw_indices *an = plan->base.an;
  if (!an->p->sliced) return false;
  const opw_poly to = opw_poly_of(an, loop->in[1], 0);
  return opw_poly_has(&to, opw_slice_edge(an, OPW_SLICE_END).terms[0].atoms[0]);
}

static bool has_loop(const opw_vector_loop *v) {
  OPW_EACH(inst, &v->body)
    if (inst->code == IR_LOOP) return true;
  return false;
}

static costs plan_block(opw_team_plan *plan, const opw_block *block, double runs);

static costs plan_loop(opw_team_plan *plan, opw_inst *loop, double runs) {
  opw_scope *scope = plan->base.p->scope;
  const double rounds = rounds_of(loop);
  const costs each = plan_block(plan, loop->arms[0], runs * rounds);
  const costs unspread = {rounds * each.alone, rounds * each.in_team};
  opw_spread_loop *s = OPW_NEW(scope, opw_spread_loop, 1);
  *s = (opw_spread_loop){opw_outline(scope, loop), .lanes = 1};
  /* Items that have loops of their own go to teams, even if those have one member. */
  const bool of_items = goes_through_slice(plan, loop);
  if (rounds < FEWEST_ROUNDS || (of_items && has_loop(s->v)) ||
      !opw_find_gathered(&plan->base, s->v, &(opw_loop_plan){0}))
    return unspread;
  opw_find_lanes(scope, s->v);
  const double body = cost_in_member(plan, s->v, loop->arms[0]);
  const double cost = ceil(rounds / MEMBERS) * body + TO_DEAL + TO_COMBINE * s->v->gathered_count;
  /* With no slices there is one team, which is as large as the device only for an outer loop. */
  const bool outermost = !plan->base.p->sliced && !loop->block->loops;
  if ((cost >= unspread.in_team && !outermost) || !allows_members(plan, s)) return unspread;
  /* Members that a loop has no rounds for are idle each time that it starts. */
  s->weight = runs * sqrt(cost);
  opw_role_of(plan, loop)->spread = s;
  OPW_EACH(inst, &s->v->body) opw_role_of(plan, inst)->spread = s;
  return (costs){unspread.alone, outermost ? cost / MEMBERS : cost};
}

static costs plan_block(opw_team_plan *plan, const opw_block *block, double runs) {
  costs total = {0};
  OPW_EACH(inst, block) {
    if (!inst->uses) continue;
    costs parts[2] = {{opw_scalar_cost(inst), opw_scalar_cost(inst)}};
    if (inst->code == IR_LOOP) parts[0] = plan_loop(plan, inst, runs);
    for (int i = 0; i < 2 && inst->code == IR_IF; i++)
      parts[i] = plan_block(plan, inst->arms[i], runs);
    total.alone += parts[0].alone + parts[1].alone;
    total.in_team += parts[0].in_team + parts[1].in_team;
  }
  return total;
}

void opw_choose_spread(opw_team_plan *plan) {
  const costs total = plan_block(plan, plan->base.p->body, 1);
  plan->mostly_serial = total.alone < 2 * total.in_team;
  OPW_EACH(inst, &plan->all) {
    const opw_spread_loop *s = opw_role_of(plan, inst)->spread;
    if (!s || s->v->loop != inst) continue;
    opw_insts_add(plan->base.p->scope, &plan->spread, inst);
    if (!plan->main || s->weight > plan->main->weight) plan->main = s;
    plan->meets |= s->v->gathered_count > 0;
    OPW_EACH(addition, &s->collisions) {
      opw_role_of(plan, addition)->atomic = true;
      plan->collides |= opw_is_real(addition->in[0]->type);
    }
  }
}
