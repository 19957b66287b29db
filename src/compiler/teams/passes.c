/* Blocks cannot wait for each other, so a team of many blocks meets only between launches. Each
 * pass runs the kernel from its start, skips the work of earlier passes, and ends at the next
 * meeting. */
#include "compiler/teams/teams.h"

/* Such a team has one item. */
static bool runs_once(opw_indices *an, const opw_block *block) {
  for (; block->owner; block = block->parent) {
    if (block->owner->code == IR_LOOP && !opw_is_item_loop(an, block->owner)) return false;
  }
  return true;
}

/* Every pass would read it again, and might find what an earlier one has written since. */
static bool is_read_again(const opw_team_plan *plan, const opw_inst *inst) {
  const opw_team_role *role = opw_role_of(plan, inst);
  return inst->code == IR_LOAD && inst->in[0]->group && !opw_role_of(plan, inst->in[0])->own &&
         (role->spread ? opw_may_be_redone(role->spread->v, inst) : !role->solo);
}

void opw_count_passes(opw_team_plan *plan) {
  int meetings = 0;
  int totals = 0;
  OPW_EACH(inst, &plan->all) {
    const opw_team_role *role = opw_role_of(plan, inst);
    const opw_vector_loop *v =
        role->spread && role->spread->v->loop == inst ? role->spread->v : NULL;
    const int own = role->waits + (v && v->gathered_count);
    if (is_read_again(plan, inst) || (own && !runs_once(plan->base.an, inst->block)) ||
        (role->waits_each_round && !runs_once(plan->base.an, inst->arms[0])))
      return;
    meetings += own + role->waits_each_round;
    for (int i = 0; v && i < v->gathered_count; i++) totals += v->gathered[i].how.compares ? 3 : 1;
  }
  plan->passes = meetings + 1;
  plan->totals = totals;
}
