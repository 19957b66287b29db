/* Where a team must wait, so that no member reads or overwrites what another is still to use. */
#include "compiler/teams/teams.h"

/* Only those to memory that the team shares, and that something writes. */
static opw_insts accesses_in(const opw_team_plan *plan, opw_inst *statement) {
  opw_scope *scope = plan->base.p->scope;
  opw_insts found = {0};
  for (int i = 0; i < 3; i++) {
    if (i && !statement->arms[i - 1]) break;
    const opw_insts part =
        i ? opw_flatten(scope, statement->arms[i - 1]) : (opw_insts){&statement, 1};
    OPW_EACH(inst, &part) {
      if (inst->uses && opw_is_access(inst) && inst->in[0]->group &&
          !opw_role_of(plan, inst->in[0])->own)
        opw_insts_add(scope, &found, inst);
    }
  }
  return found;
}

bool opw_may_be_redone(const opw_vector_loop *v, const opw_inst *inst) {
  for (int i = 0; i < v->gathered_count; i++) {
    if (v->gathered[i].slice && v->gathered[i].slice[opw_number_in(v, inst)]) return true;
  }
  return false;
}

/* The element that the leader starts with, if the loop deals them out one for each round. */
static opw_poly first_element(const opw_team_plan *plan, const opw_inst *access) {
  opw_indices *an = plan->base.an;
  const opw_vector_loop *v = opw_role_of(plan, access)->spread->v;
  const opw_poly origin =
      opw_poly_sub(opw_poly_of(an, access->in[1], 0), opw_poly_of(an, opw_index_of(v->loop), 0));
  const bool dealt = origin.count >= 0 && !opw_may_be_redone(v, access) &&
                     opw_level_of_poly(an, &origin) < v->loop->arms[0]->loops;
  return dealt ? opw_poly_add(origin, opw_poly_of(an, v->loop->in[0], 0)) : OPW_UNKNOWN_POLY;
}

/* Whether any element that both reach is reached by one member, in any rounds of `loop`. */
static bool have_one_member(const opw_team_plan *plan, const opw_inst *a, const opw_inst *b,
                            const opw_inst *loop) {
  const opw_team_role *first = opw_role_of(plan, a);
  const opw_team_role *second = opw_role_of(plan, b);
  if (!first->spread || !second->spread) return first->solo && second->solo;
  const opw_poly start = first_element(plan, a);
  return first->spread->lanes == second->spread->lanes && opw_offsets_compare(plan->base.p, a, b) &&
         start.count >= 0 && opw_poly_same(start, first_element(plan, b)) &&
         (!loop || opw_level_of_poly(plan->base.an, &start) < loop->arms[0]->loops);
}

/* In one run of the block, or with `across` in two rounds of its loop. */
static bool may_race(const opw_team_plan *plan, opw_insts earlier, opw_insts later,
                     const opw_block *block, bool across) {
  if ((int64_t)earlier.count * later.count > (int64_t)OPW_MAX_COMPARED * OPW_MAX_COMPARED)
    return true;
  OPW_EACH(a, &earlier) {
    OPW_EACH(b, &later) {
      if (a->in[0]->group != b->in[0]->group || (!opw_is_write(a) && !opw_is_write(b)) ||
          have_one_member(plan, a, b, across ? block->owner : NULL))
        continue;
      if (across ? opw_may_meet_across(plan->base.an, a, b, block->owner)
                 : opw_may_meet_within(plan->base.an, a, b, block, false))
        return true;
    }
  }
  return false;
}

static void place_in(opw_team_plan *plan, const opw_block *block) {
  opw_insts head = {0};   /* before the first barrier */
  opw_insts recent = {0}; /* since the last */
  bool waited = false;
  OPW_EACH(inst, block) {
    if (!inst->uses) continue;
    opw_team_role *role = opw_role_of(plan, inst);
    const opw_insts own = accesses_in(plan, inst);
    role->waits = own.count && may_race(plan, recent, own, block, false);
    if (role->waits) recent = (opw_insts){0};
    waited |= role->waits;
    OPW_EACH(access, &own) {
      opw_insts_add(plan->base.p->scope, &recent, access);
      if (!waited) opw_insts_add(plan->base.p->scope, &head, access);
    }
    for (int i = 0; i < 2 && inst->arms[i] && !role->spread && !role->solo; i++)
      place_in(plan, inst->arms[i]);
  }
  if (block->owner && block->owner->code == IR_LOOP && may_race(plan, recent, head, block, true))
    waited = opw_role_of(plan, block->owner)->waits_each_round = true;
  plan->meets |= waited;
}

void opw_place_barriers(opw_team_plan *plan) { place_in(plan, plan->base.p->body); }
