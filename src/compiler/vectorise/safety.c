/* Whether running a loop's rounds side by side gives what running them in turn does. */
#include "compiler/vectorise/plan.h"

enum { MOST_GATHERED = 32, MOST_CHECKS = 8, FEWEST_LANES = 4 };

static bool refuse(opw_loop_plan *verdict, const opw_inst *cause, const char *reason) {
  verdict->reason = reason;
  verdict->cause = cause->at;
  return false;
}

static const char *name_of(const opw_inst *inst) {
  if (inst->code == IR_ITEM) inst = inst->in[0];
  return inst->code == IR_POINTER ? inst->text
         : inst->name             ? inst->name
         : opw_is_local(inst)     ? "scratch"
                                  : "a value";
}

static bool writes_to(const opw_vector_loop *v, int group) {
  OPW_EACH(inst, &v->body)
    if (opw_is_write(inst) && inst->in[0]->group == group) return true;
  return false;
}

/* NULL unless the carry can be worked out again once the loop has run. */
static bool *slice_of(opw_scope *scope, const opw_vector_loop *v, opw_inst *carry) {
  bool *slice = OPW_NEW(scope, bool, v->span);
  opw_insts waiting = {0};
  opw_insts_add(scope, &waiting, carry);
  for (int i = 0; i < waiting.count; i++) {
    const opw_inst *inst = waiting.items[i];
    if (!inst || !opw_is_inside(inst, v->loop) || slice[opw_number_in(v, inst)]) continue;
    slice[opw_number_in(v, inst)] = true;
    if (inst->code == IR_LOAD && inst->in[0]->group && writes_to(v, inst->in[0]->group))
      return NULL;
    for (int j = 0; j < 3; j++) opw_insts_add(scope, &waiting, inst->in[j]);
    opw_insts_add(scope, &waiting, inst->block->owner);
  }
  return slice;
}

bool opw_find_gathered(const opw_plan *plan, opw_vector_loop *v, opw_loop_plan *verdict) {
  opw_scope *scope = plan->p->scope;
  if (v->loop->in[2])
    return refuse(verdict, v->loop->in[2]->at.line ? v->loop->in[2] : v->loop,
                  "how many rounds it makes is not known when it starts");
  OPW_EACH(carry, v->loop->arms[0]) {
    if (carry->code != IR_CARRY || !carry->uses) continue;
    if (v->gathered_count == MOST_GATHERED)
      return refuse(verdict, v->loop, "it carries too many values");
    opw_gathered found = {carry, opw_reduction_of(scope, carry, v->body)};
    const opw_inst *cause = opw_is_inside(carry->in[1], v->loop) ? carry->in[1] : v->loop;
    if (found.how.code == IR_CARRY)
      return refuse(
          verdict, cause,
          opw_format(
              scope,
              "%s goes from one round to the next, and is not just a sum, a maximum or a minimum",
              name_of(carry)));
    if (found.how.compares && !(found.slice = slice_of(scope, v, carry)))
      return refuse(
          verdict, cause,
          opw_format(scope, "%s depends on the order of what the loop overwrites; use fmax or fmin",
                     name_of(carry)));
    *OPW_PUSH(scope, v->gathered, v->gathered_count) = found;
  }
  return true;
}

/* Later lanes must have done nothing that matters, or that the guard is there to prevent. */
static bool allows_guard(const opw_plan *plan, const opw_vector_loop *v, const opw_inst *failure,
                         opw_loop_plan *verdict) {
  bool before = true;
  bool safe =
      failure->block->loops == v->loop->arms[0]->loops && !(v->loop->integer & OPW_DOWNWARD);
  OPW_EACH(inst, &v->body) {
    before &= inst != failure;
    const opw_operand *operand =
        opw_is_write(inst) ? opw_operand_behind(plan->p, inst->in[0]) : NULL;
    const bool follows_data =
        opw_is_access(inst) && opw_lanes_of(v, inst->in[1]).kind == OPW_VARYING;
    safe &= inst == failure || (inst->code != IR_FAIL &&
                                !(operand && inst->in[0]->group <= plan->p->schema->input_count));
    safe &= !before || !(follows_data || opw_is_write(inst) || inst->code == IR_LOOP ||
                         (inst->code <= IR_REM && !opw_is_pure(inst)));
  }
  return safe ||
         refuse(verdict, failure, "it may fail after other work, or in more than one place");
}

static bool allows_inst(const opw_plan *plan, const opw_vector_loop *v, const opw_inst *inst,
                        opw_loop_plan *verdict) {
  if (inst->code == IR_FAIL) return allows_guard(plan, v, inst, verdict);
  if ((inst->code == IR_ITEM || opw_is_local(inst)) && opw_varies(v, inst))
    return refuse(verdict, inst, "each round uses a different tensor, or an array of its own size");
  if (inst->code == IR_LOOP && opw_lanes_of(v, inst).divergent && inst->integer & OPW_DOWNWARD)
    return refuse(verdict, inst, "an inner loop counts down over a different range in each round");
  if (opw_is_access(inst) && opw_is_per_lane(v, inst->in[0]) && opw_varies(v, inst->in[1]))
    return refuse(
        verdict, inst,
        opw_format(plan->p->scope, "each round uses %s at different places", name_of(inst->in[0])));
  return true;
}

bool opw_is_ready(const opw_plan *plan, const opw_vector_loop *v, const opw_poly *poly) {
  bool ready = poly->count >= 0;
  for (const opw_monomial *term = poly->terms; term - poly->terms < poly->count; term++) {
    for (int i = 0; i < term->degree; i++) {
      const opw_atom *atom = plan->an->atoms[term->atoms[i]];
      int64_t divisor = 0;
      if (atom->inst) {
        ready &= !opw_is_inside(atom->inst, v->loop);
        atom->inst->uses++;
      } else {
        ready &= opw_is_ready(plan, v, &atom->x) && opw_is_ready(plan, v, &atom->y) &&
                 (atom->code > IR_REM || (opw_poly_is_constant(&atom->y, &divisor) && divisor > 0));
      }
    }
  }
  return ready;
}

typedef struct {
  opw_poly offset, lowest, highest;
  int64_t step;
} reach;

static bool find_reach(const opw_plan *plan, const opw_vector_loop *v, const opw_inst *access,
                       reach *out) {
  const int index = opw_atom_of(plan->an, opw_index_of(v->loop), 0);
  out->offset = opw_poly_of(plan->an, access->in[1], 0);
  const opw_poly step = opw_poly_coefficient(&out->offset, index);
  if (access->block->loops != v->loop->arms[0]->loops || !opw_poly_is_constant(&step, &out->step))
    return false;
  const opw_poly first =
      opw_poly_replace(out->offset, index, opw_poly_of(plan->an, v->loop->in[0], 0));
  const opw_poly last = opw_poly_replace(
      out->offset, index, opw_poly_plus(opw_poly_of(plan->an, v->loop->in[1], 0), -1));
  out->lowest = out->step < 0 ? last : first;
  out->highest = out->step < 0 ? first : last;
  const opw_lanes lanes = opw_lanes_of(v, access->in[1]);
  return lanes.fixed && lanes.step == out->step;
}

/* `a` comes before `b` in the body. What goes wrong is that `b` should have come first, in an
 * earlier round, but is in the same vector. */
static bool check_when_run(const opw_plan *plan, opw_vector_loop *v, const opw_inst *a,
                           const opw_inst *b) {
  reach first;
  reach second;
  if (v->loop->integer & OPW_DOWNWARD || !opw_offsets_compare(plan->p, a, b) ||
      !find_reach(plan, v, a, &first) || !find_reach(plan, v, b, &second) ||
      (!first.step && !second.step))
    return false;
  opw_lane_check check = {{opw_poly_plus(opw_poly_sub(first.lowest, second.highest), -1),
                           opw_poly_plus(opw_poly_sub(second.lowest, first.highest), -1)}};
  if (first.step == second.step) {
    const opw_poly ahead = first.step > 0 ? opw_poly_sub(second.offset, first.offset)
                                          : opw_poly_sub(first.offset, second.offset);
    check = (opw_lane_check){{opw_poly_negate(ahead), ahead},
                             first.step > 0 ? first.step : -first.step};
    int64_t distance = 0;
    if (opw_poly_is_constant(&ahead, &distance) && distance < FEWEST_LANES * check.per_lane)
      return distance <= 0;
  }
  if (v->check_count == MOST_CHECKS || !opw_is_ready(plan, v, &check.either[0]) ||
      !opw_is_ready(plan, v, &check.either[1]))
    return false;
  *OPW_PUSH(plan->p->scope, v->checks, v->check_count) = check;
  return true;
}

static bool allows_pair(const opw_plan *plan, opw_vector_loop *v, opw_inst *a, opw_inst *b) {
  if (!opw_is_write(a) && !opw_is_write(b)) return true;
  if (a->code == IR_ADD_TO && b->code == IR_ADD_TO && !opw_is_narrow(a->in[0]->type) &&
      a->in[0] == b->in[0])
    return true;
  const bool flat =
      a->block->loops == v->loop->arms[0]->loops && !(v->loop->integer & OPW_DOWNWARD);
  if (a == b && flat && opw_varies(v, a->in[1])) return true; /* lanes are written in order */
  return !opw_may_meet_across(plan->an, a, b, v->loop) || check_when_run(plan, v, a, b);
}

static bool allows_group(const opw_plan *plan, opw_vector_loop *v, opw_insts accesses,
                         opw_loop_plan *verdict) {
  for (int i = 0; i < accesses.count; i++) {
    for (int j = i; j < accesses.count; j++) {
      opw_inst *b = accesses.items[j];
      const bool one_place = opw_is_write(b) && !opw_varies(v, b->in[1]) &&
                             (b->code == IR_STORE || opw_is_narrow(b->in[0]->type));
      if (accesses.count <= OPW_MAX_COMPARED && !one_place &&
          allows_pair(plan, v, accesses.items[i], b))
        continue;
      return refuse(
          verdict, b,
          opw_format(plan->p->scope, "one round may write an element of %s that another uses",
                     name_of(b->in[0])));
    }
  }
  return true;
}

bool opw_allows_lanes(const opw_plan *plan, opw_vector_loop *v, opw_loop_plan *verdict) {
  opw_insts written = {0};
  OPW_EACH(inst, &v->body) {
    if (!allows_inst(plan, v, inst, verdict)) return false;
    if (!opw_is_write(inst) || opw_is_per_lane(v, inst->in[0])) continue;
    bool known = false;
    OPW_EACH(other, &written) known |= other->group == inst->in[0]->group;
    if (!known) opw_insts_add(plan->p->scope, &written, inst->in[0]);
  }
  OPW_EACH(memory, &written) {
    opw_insts accesses = {0};
    OPW_EACH(inst, &v->body) {
      if (opw_is_access(inst) && inst->in[0]->group == memory->group)
        opw_insts_add(plan->p->scope, &accesses, inst);
    }
    if (!allows_group(plan, v, accesses, verdict)) return false;
  }
  return true;
}
