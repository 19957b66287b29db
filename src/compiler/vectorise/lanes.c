/* How each value in a vector loop differs among the lanes. */
#include "compiler/vectorise/plan.h"

enum { LONGEST_FIXED_STEP = 1 << 20 };

opw_lanes opw_lanes_of(const opw_vector_loop *v, const opw_inst *inst) {
  return inst && opw_is_inside(inst, v->loop) ? v->lanes[opw_number_in(v, inst)]
                                              : (opw_lanes){OPW_UNIFORM, true};
}

static opw_lanes stepped(bool fixed, int64_t step) {
  fixed &= step >= -LONGEST_FIXED_STEP && step <= LONGEST_FIXED_STEP;
  return (opw_lanes){OPW_STEPPED, fixed, fixed ? step : 0};
}

static opw_lanes scaled(opw_lanes lanes, const opw_inst *factor) {
  const bool small = factor->code == IR_CONSTANT && factor->integer == (int32_t)factor->integer;
  return stepped(lanes.fixed && small, small ? lanes.step * factor->integer : 0);
}

/* These types do not wrap, or do so as addresses do. */
static opw_lanes of_steps(const opw_inst *inst, opw_lanes x, opw_lanes y) {
  const opw_lanes varying = {OPW_VARYING};
  if (inst->type != OPW_I64 && inst->type != OPW_U64 && inst->type != OPW_I32) return varying;
  switch (inst->code) {
    case IR_ADD: return stepped(x.fixed && y.fixed, x.step + y.step);
    case IR_SUB: return stepped(x.fixed && y.fixed, x.step - y.step);
    case IR_NEG: return stepped(x.fixed, -x.step);
    case IR_MUL:
      return !y.kind ? scaled(x, inst->in[1]) : !x.kind ? scaled(y, inst->in[0]) : varying;
    case IR_SHL:
      if (opw_width(inst->type) < 8 || inst->in[1]->code != IR_CONSTANT ||
          (uint64_t)inst->in[1]->integer > 16)
        return varying;
      return stepped(x.fixed, x.step * (1 << inst->in[1]->integer));
    case IR_CONVERT: return inst->integer || opw_width(inst->type) == 8 ? x : varying;
    default: return varying;
  }
}

static bool diverges(const opw_vector_loop *v, const opw_inst *loop) {
  const opw_lanes from = opw_lanes_of(v, loop->in[0]);
  const opw_lanes to = opw_lanes_of(v, loop->in[1]);
  return !from.fixed || !to.fixed || from.step != to.step || opw_varies(v, loop->in[2]);
}

static opw_lanes of_inst(const opw_vector_loop *v, const opw_inst *inst) {
  const opw_lanes uniform = {OPW_UNIFORM, true};
  const opw_lanes varying = {OPW_VARYING};
  const opw_inst *owner = inst->block->owner;
  const opw_lanes x = opw_lanes_of(v, inst->in[0]);
  const opw_lanes y = opw_lanes_of(v, inst->in[1]);
  const opw_lane_kind z = opw_lanes_of(v, inst->in[2]).kind;
  switch (inst->code) {
    case IR_INDEX: return owner == v->loop ? stepped(true, 1) : opw_lanes_of(v, owner->in[0]);
    case IR_LOOP: return (opw_lanes){OPW_UNIFORM, true, .divergent = diverges(v, inst)};
    case IR_CARRY:
      return owner == v->loop || x.kind || y.kind || opw_lanes_of(v, owner).divergent ? varying
                                                                                      : uniform;
    case IR_LOAD: return x.kind || y.kind || opw_is_per_lane(v, inst->in[0]) ? varying : uniform;
    default: break;
  }
  if (!x.kind && !y.kind && !z) return uniform;
  return x.kind == OPW_VARYING || y.kind == OPW_VARYING || z ? varying : of_steps(inst, x, y);
}

opw_inst *opw_varying_part(const opw_vector_loop *v, opw_inst *offset) {
  while (offset->code == IR_ADD && opw_varies(v, offset->in[0]) != opw_varies(v, offset->in[1]))
    offset = offset->in[opw_varies(v, offset->in[1])];
  const bool narrower = offset->code == IR_CONVERT && opw_fits_in(offset->in[0]->type, OPW_I32) &&
                        offset->in[0]->type != OPW_BOOL;
  return narrower ? offset->in[0] : offset;
}

bool opw_compares_steps(const opw_vector_loop *v, const opw_inst *comparison) {
  return opw_is_comparison(comparison) && opw_is_signed(comparison->in[0]->type) &&
         opw_lanes_of(v, comparison->in[0]).fixed && opw_lanes_of(v, comparison->in[1]).fixed;
}

bool opw_narrows_steps(const opw_vector_loop *v, const opw_inst *inst) {
  if (inst->code != IR_CONVERT || opw_width(inst->type) > 4) return false;
  const opw_lanes from = opw_lanes_of(v, inst->in[0]);
  return from.kind == OPW_STEPPED &&
         (!opw_is_real(inst->type) || (from.fixed && inst->in[0]->type == OPW_I64));
}

bool opw_goes_by_lane(const opw_vector_loop *v, const opw_inst *inst) {
  if (inst->code == IR_CALL) return !(inst->function->traits & OPW_HAS_VECTOR);
  if (inst->code != IR_ADD_TO)
    return (inst->code == IR_DIV || inst->code == IR_REM) && !opw_is_pure(inst);
  const opw_lanes offset = opw_lanes_of(v, inst->in[1]);
  return offset.kind != OPW_UNIFORM && !offset.step; /* two lanes may add to one element */
}

typedef struct {
  opw_scope *scope;
  opw_vector_loop *v;
  opw_insts waiting;
} needs;

static void need(needs *n, opw_inst *inst) {
  if (!inst) return;
  n->v->wide |= opw_width(inst->type) == 8;
  if (opw_lanes_of(n->v, inst).kind != OPW_VARYING) return;
  opw_lanes *lanes = &n->v->lanes[opw_number_in(n->v, inst)];
  if (!lanes->as_vector) opw_insts_add(n->scope, &n->waiting, inst);
  lanes->as_vector = true;
}

static void need_if_varying(needs *n, opw_inst *inst) {
  if (opw_lanes_of(n->v, inst).kind == OPW_VARYING) need(n, inst);
}

static void need_operands(needs *n, opw_inst *inst) {
  const opw_vector_loop *v = n->v;
  if (opw_is_access(inst)) {
    if (opw_lanes_of(v, inst->in[1]).kind == OPW_VARYING) need(n, opw_varying_part(v, inst->in[1]));
    need(n, inst->in[2]);
  } else if (inst->code == IR_INDEX) {
    need(n, inst->block->owner->in[0]);
  } else if (inst->code == IR_FINAL) {
    need(n, inst->in[0]);
  } else if (inst->code == IR_MERGE) {
    need(n, inst->in[1]);
    need(n, inst->in[2]);
  } else if (!opw_compares_steps(v, inst) && !opw_narrows_steps(v, inst)) {
    for (int i = 0; i < 3; i++)
      (opw_goes_by_lane(v, inst) ? need_if_varying : need)(n, inst->in[i]);
  }
}

static void need_for_effect(needs *n, opw_inst *inst) {
  if (opw_is_write(inst)) need_operands(n, inst);
  if (inst->code == IR_IF) need(n, inst->in[0]);
  if (inst->code == IR_CARRY && opw_varies(n->v, inst)) need(n, inst);
  if (inst->code == IR_PAIR || (inst->code == IR_FAIL && !inst->text))
    need_if_varying(n, inst->in[0]);
  if (inst->code != IR_LOOP || !opw_lanes_of(n->v, inst).divergent) return;
  need(n, inst->in[2]);
  if (!opw_varies(n->v, inst->in[0]) && !opw_varies(n->v, inst->in[1])) return;
  need(n, opw_index_of(inst));
  need(n, inst->in[1]);
}

void opw_find_lanes(opw_scope *scope, opw_vector_loop *v) {
  enum { MOST_PASSES = 12 };
  v->lanes = OPW_NEW(scope, opw_lanes, v->span);
  OPW_EACH(inst, &v->body) v->lanes[opw_number_in(v, inst)].fixed = true;
  /* Inner carries start as uniform, until something shows that they are not. */
  bool changed = true;
  for (int pass = 0; changed; pass++) {
    changed = false;
    OPW_EACH(inst, &v->body) {
      opw_lanes *lanes = &v->lanes[opw_number_in(v, inst)];
      const opw_lanes now = pass > MOST_PASSES && inst->code == IR_CARRY ? (opw_lanes){OPW_VARYING}
                                                                         : of_inst(v, inst);
      changed |= now.kind != lanes->kind || now.divergent != lanes->divergent;
      *lanes = now;
    }
  }
  needs n = {scope, v};
  OPW_EACH(inst, &v->body) need_for_effect(&n, inst);
  for (int i = 0; i < n.waiting.count; i++) need_operands(&n, n.waiting.items[i]);
}
