/* Who keeps which memory, and who writes to it. */
#include "compiler/analyse/privacy.h"
#include "compiler/teams/teams.h"

bool opw_is_small_array(const opw_inst *memory) {
  enum { MOST_BYTES = 1024 };
  return memory->code == IR_ARRAY && memory->in[0]->code == IR_CONSTANT &&
         memory->in[0]->integer > 0 &&
         memory->in[0]->integer <= MOST_BYTES / opw_width(memory->type);
}

bool opw_is_item_loop(opw_indices *an, const opw_inst *loop) {
  return an->p->sliced &&
         opw_poly_same(opw_poly_of(an, loop->in[0], 0), opw_slice_edge(an, OPW_SLICE_BEGIN)) &&
         opw_poly_same(opw_poly_of(an, loop->in[1], 0), opw_slice_edge(an, OPW_SLICE_END));
}

/* Every member fills its own copy of a small array, unless a spread loop fills it. */
static void find_owners(opw_team_plan *plan) {
  OPW_EACH(inst, &plan->all) {
    opw_team_role *role = opw_role_of(plan, inst);
    if (opw_is_local(inst)) role->own = role->spread || opw_is_small_array(inst);
    if (opw_is_write(inst) && role->spread && !opw_role_of(plan, inst->in[0])->spread)
      opw_role_of(plan, inst->in[0])->own = false;
  }
  OPW_EACH(inst, &plan->all) plan->meets |= opw_is_local(inst) && !opw_role_of(plan, inst)->own;
}

/* The other members need nothing of it, and it is not their work. */
static bool is_for_leader(const opw_team_plan *plan, const opw_inst *statement, opw_insts inside) {
  OPW_EACH(inst, &inside) {
    const opw_inst *memory = inst->uses && opw_is_write(inst) ? inst->in[0] : NULL;
    if (opw_role_of(plan, inst)->spread || (inst->uses && inst->code == IR_FAIL) ||
        (memory && opw_role_of(plan, memory)->own && !opw_is_inside(memory, statement)))
      return false;
  }
  return true;
}

static void find_solos(opw_team_plan *plan) {
  opw_scope *scope = plan->base.p->scope;
  bool *gives_value = OPW_NEW(scope, bool, plan->base.p->count + 1);
  OPW_EACH(inst, &plan->all) {
    if (inst->code == IR_FINAL) gives_value[inst->in[1]->id] = true;
    if (inst->code == IR_MERGE) gives_value[inst->in[0]->id] = true;
  }
  OPW_EACH(inst, &plan->all) {
    opw_team_role *role = opw_role_of(plan, inst);
    if (role->spread) continue;
    role->solo = inst->block->owner && opw_role_of(plan, inst->block->owner)->solo;
    if (role->solo) continue;
    role->solo = opw_is_write(inst) ? !opw_role_of(plan, inst->in[0])->own
                                    : inst->arms[0] && !gives_value[inst->id];
    for (int i = 0; i < 2 && inst->arms[i]; i++)
      role->solo = role->solo && is_for_leader(plan, inst, opw_flatten(scope, inst->arms[i]));
  }
}

opw_team_plan opw_plan_teams(opw_program *p, bool in_order) {
  opw_team_plan plan = {0};
  p = opw_split_guards(p, &plan.guards);
  if (!in_order) p = opw_move_scratch_inward(opw_find_places_afterwards(opw_carry_sums(p)));
  opw_mark_live(p);
  plan.base = (opw_plan){p, opw_index_analysis(p), OPW_NEW(p->scope, opw_loop_plan, p->count + 1)};
  plan.roles = OPW_NEW(p->scope, opw_team_role, p->count + 1);
  const opw_insts all = opw_flatten(p->scope, p->body);
  OPW_EACH(inst, &all)
    if (inst->uses) opw_insts_add(p->scope, &plan.all, inst);
  if (!in_order) opw_choose_spread(&plan);
  if (p->sliced) opw_find_shares(&plan, !in_order);
  find_owners(&plan);
  if (!plan.main) return plan;
  find_solos(&plan);
  opw_find_packs(&plan);
  opw_place_barriers(&plan);
  if (plan.meets) opw_count_passes(&plan);
  return plan;
}
