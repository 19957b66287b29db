/* How teams add to a `sum` output. Each has a share of it, unless that would be too large. */
#include "compiler/teams/teams.h"

static bool is_scatter(const opw_program *p, opw_insts accesses) {
  const opw_inst *memory = accesses.items[0]->in[0];
  bool only_adds = true;
  bool scatters = false;
  OPW_EACH(access, &accesses) {
    only_adds &=
        access->code == IR_ADD_TO && access->in[0] == memory && access->in[2]->type == memory->type;
    scatters |= opw_follows_data(p, access->in[1]);
  }
  return only_adds && scatters;
}

static bool is_of_sizes(const opw_indices *an, const opw_poly *poly) {
  bool known = poly->count > 0;
  for (const opw_monomial *term = poly->terms; term - poly->terms < poly->count; term++) {
    for (int i = 0; i < term->degree; i++) {
      const opw_inst *atom = an->atoms[term->atoms[i]]->inst;
      known &= atom && atom->code == IR_FIELD && atom->integer >= 0;
    }
  }
  return known;
}

/* Whether it is the number of one of the slice's items, over a size. */
static bool is_outer_axis(opw_indices *an, const opw_atom *atom) {
  const opw_monomial *item = atom->x.terms;
  if (atom->code != IR_DIV || atom->x.count != 1 || item->degree != 1 || item->factor != 1)
    return false;
  const opw_inst *index = an->atoms[item->atoms[0]]->inst;
  return index && index->code == IR_INDEX && opw_is_item_loop(an, index->block->owner) &&
         is_of_sizes(an, &atom->y);
}

static void find_part(opw_indices *an, opw_insts accesses, opw_share *share) {
  const opw_poly offset = opw_poly_of(an, accesses.items[0]->in[1], 0);
  for (const opw_monomial *term = offset.terms; term - offset.terms < offset.count; term++) {
    for (int i = 0; i < term->degree; i++) {
      opw_window part = {.size = opw_poly_coefficient(&offset, term->atoms[i])};
      part.start = opw_poly_mul(opw_poly_atom(term->atoms[i]), part.size);
      if (!is_outer_axis(an, an->atoms[term->atoms[i]]) || !is_of_sizes(an, &part.size) ||
          !opw_keeps_to(an, accesses, &part))
        continue;
      share->items = an->atoms[term->atoms[i]]->y;
      share->elements = part.size;
      return;
    }
  }
}

void opw_find_shares(opw_team_plan *plan, bool may_scatter) {
  const opw_program *p = plan->base.p;
  for (int i = 0; i < p->schema->output_count; i++) {
    opw_share share = {&p->schema->outputs[i]};
    opw_insts accesses = {0};
    OPW_EACH(inst, &plan->all) {
      if (share.output->summed && opw_is_access(inst) &&
          opw_operand_behind(p, inst->in[0]) == share.output)
        opw_insts_add(p->scope, &accesses, inst);
    }
    if (!accesses.count) continue;
    share.scattered = may_scatter && is_scatter(p, accesses);
    OPW_EACH(access, &accesses) opw_role_of(plan, access)->atomic |= share.scattered;
    if (accesses.count <= OPW_MAX_COMPARED) find_part(plan->base.an, accesses, &share);
    *OPW_PUSH(p->scope, plan->shares, plan->share_count) = share;
  }
}
