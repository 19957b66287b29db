/* Which accesses of a spread loop move 16 bytes at a time. */
#include "compiler/teams/teams.h"

enum { ACCESS_BYTES = 16, MOST_PACK_BYTES = 64, MOST_PACKS = 24, MOST_UNROLLED = 1600 };

typedef struct {
  opw_team_plan *plan;
  opw_spread_loop *s;
  int index; /* its atom */
} packer;

/* Sizes are usually multiples of the lanes, and small offsets are not. */
static bool is_usually_aligned(const opw_indices *an, const opw_poly *start) {
  for (const opw_monomial *term = start->terms; term - start->terms < start->count; term++) {
    bool aligned = term->factor % 4 == 0;
    for (int i = 0; i < term->degree; i++) {
      const opw_inst *atom = an->atoms[term->atoms[i]]->inst;
      aligned |= atom ? atom->code == IR_FIELD : an->atoms[term->atoms[i]]->code == IR_DIV;
    }
    if (!aligned) return false;
  }
  return true;
}

/* Every round makes the access, or none does. */
static bool is_in_every_round(const opw_inst *access, const opw_inst *loop) {
  for (const opw_inst *branch = access->block->owner; branch != loop;
       branch = branch->block->owner) {
    const opw_inst *test = branch->in[0];
    if (opw_is_inside(test, loop) && !(test->code == IR_PRESENT && opw_is_leaf(test->in[0])))
      return false;
  }
  return true;
}

static bool describe(const packer *k, opw_inst *access, opw_pack *out) {
  const opw_plan *base = &k->plan->base;
  const opw_vector_loop *v = k->s->v;
  *out = (opw_pack){access, opw_poly_of(base->an, access->in[1], 0)};
  out->step = opw_poly_coefficient(&out->offset, k->index);
  const opw_poly start =
      opw_poly_replace(out->offset, k->index, opw_poly_of(base->an, v->loop->in[0], 0));
  const opw_poly origin = opw_poly_replace(out->offset, k->index, opw_poly_constant(0));
  return (opw_poly_same(out->step, opw_poly_constant(1)) || opw_has_last_stride(base, v, access)) &&
         access->in[0]->code != IR_TABLE && !opw_is_small_array(access->in[0]) &&
         !opw_is_inside(access->in[0], v->loop) && is_in_every_round(access, v->loop) &&
         is_usually_aligned(base->an, &start) && opw_is_ready(base, v, &origin);
}

/* Gives false if neighbouring members had better take neighbouring rounds. */
static bool add_access(const packer *k, opw_inst *access) {
  opw_spread_loop *s = k->s;
  opw_pack found;
  const opw_lanes offset = opw_lanes_of(s->v, access->in[1]);
  if (opw_role_of(k->plan, access)->atomic) return false;
  if (!describe(k, access, &found))
    return !opw_is_write(access)
               ? offset.kind != OPW_STEPPED || access->block != s->v->loop->arms[0]
               : opw_is_per_lane(s->v, access->in[0]);
  int i = 0;
  while (i < s->pack_count &&
         (s->packs[i].first->in[0] != access->in[0] || s->packs[i].first->block != access->block ||
          !opw_poly_same(s->packs[i].offset, found.offset)))
    i++;
  if (i == MOST_PACKS) return false;
  if (i == s->pack_count) *OPW_PUSH(k->plan->base.p->scope, s->packs, s->pack_count) = found;
  s->packs[i].loads |= access->code != IR_STORE && !s->packs[i].stores;
  s->packs[i].stores |= opw_is_write(access);
  opw_role_of(k->plan, access)->pack = i + 1;
  return true;
}

/* A pack is loaded before its rounds and stored after them, so nothing else in one of those may
 * come after a write to it. */
static bool keeps_order(const packer *k, opw_insts accesses) {
  const opw_block *body = k->s->v->loop->arms[0];
  for (int i = 0; i < accesses.count; i++) {
    opw_inst *write = accesses.items[i];
    const int pack = opw_role_of(k->plan, write)->pack;
    for (int j = i + 1; j < accesses.count && opw_is_write(write) && pack; j++) {
      opw_inst *later = accesses.items[j];
      if (opw_role_of(k->plan, later)->pack != pack &&
          opw_may_meet_within(k->plan->base.an, write, later, body, false))
        return false;
    }
  }
  return true;
}

static bool find_in_loop(opw_team_plan *plan, opw_spread_loop *s) {
  const opw_program *p = plan->base.p;
  const packer k = {plan, s, opw_atom_of(plan->base.an, opw_index_of(s->v->loop), 0)};
  OPW_EACH(inst, &s->v->body) {
    if (inst->code == IR_LOOP || (opw_is_access(inst) && !add_access(&k, inst))) return false;
  }
  const opw_insts *groups = opw_accesses_by_group(p, s->v->loop->arms[0]);
  for (int group = 1; group <= p->groups; group++) {
    if (!keeps_order(&k, groups[group])) return false;
  }
  return true;
}

/* All loops with packs have the same lanes, so that an element stays with one member. */
void opw_find_packs(opw_team_plan *plan) {
  int narrowest = ACCESS_BYTES;
  int most = ACCESS_BYTES;
  OPW_EACH(loop, &plan->spread) {
    opw_spread_loop *s = opw_role_of(plan, loop)->spread;
    if (!find_in_loop(plan, s)) s->pack_count = 0;
    double cost = 0;
    OPW_EACH(inst, &s->v->body) {
      if (!s->pack_count) opw_role_of(plan, inst)->pack = 0;
      if (s->pack_count && inst->code == IR_IF) inst->in[0]->uses++; /* so that it has a name */
      cost += opw_scalar_cost(inst);
    }
    for (const opw_pack *pack = s->packs; pack - s->packs < s->pack_count; pack++) {
      const int width = opw_width(pack->first->in[0]->type);
      if (width < narrowest) narrowest = width;
      while (most > 2 && (most * width > MOST_PACK_BYTES || most * cost > MOST_UNROLLED)) most /= 2;
    }
  }
  const int lanes = ACCESS_BYTES / narrowest < most ? ACCESS_BYTES / narrowest : most;
  OPW_EACH(loop, &plan->spread) {
    opw_spread_loop *s = opw_role_of(plan, loop)->spread;
    if (s->pack_count) s->lanes = lanes;
  }
}
