/* Forward mode: each value's tangent is worked out beside it. */
#include "compiler/derive/steps.h"

typedef struct {
  opw_copier copier;
  const uint8_t *activity;
  const char *prefix;
  opw_inst **tangents; /* by id; for a memory, its shadow */
  opw_inst **cells;    /* by the id of a carry or a merge */
  opw_insts *joined;   /* by the id of a loop or a branch: those */
} deriver;

static opw_inst *tangent_of(deriver *d, const opw_inst *inst) {
  return opw_is_active(d->activity, inst) ? d->tangents[inst->id]
                                          : opw_emit_constant(d->copier.to, inst->type, 0);
}

static opw_inst *shadow_of(deriver *d, const opw_inst *memory) {
  return opw_is_local(memory)
             ? d->tangents[memory->id]
             : opw_emit_derivative_of(d->copier.to, memory, d->prefix, memory->group);
}

static opw_inst *by_chain_rule(deriver *d, opw_inst *inst) {
  opw_program *p = d->copier.to;
  if (inst->code == IR_SELECT)
    return opw_emit_select(p, opw_copy_of(&d->copier, inst->in[0]), tangent_of(d, inst->in[1]),
                           tangent_of(d, inst->in[2]));
  opw_inst *sum = opw_emit_constant(p, inst->type, 0);
  for (int i = 0; i < 3 && inst->in[i]; i++) {
    if (!opw_is_active(d->activity, inst->in[i])) continue;
    /* A tangent may be infinite where a later slope is 0. */
    opw_inst *part = opw_times_slope(&d->copier, d->activity, inst, i,
                                     (opw_change){tangent_of(d, inst->in[i]), true})
                         .value;
    if (part) sum = opw_emit_binary(p, IR_ADD, sum, part);
  }
  return sum;
}

static opw_inst *work_out(deriver *d, opw_inst *inst) {
  opw_program *p = d->copier.to;
  if (opw_is_local(inst)) return opw_emit_shadow(p, inst->copy, d->prefix);
  if (inst->code == IR_LOAD)
    return opw_emit_load(p, shadow_of(d, inst->in[0]), opw_copy_of(&d->copier, inst->in[1]));
  if (inst->code < IR_LOAD) return by_chain_rule(d, inst);
  return opw_emit_get(p, d->cells[(inst->code == IR_FINAL ? inst->in[0] : inst)->id]);
}

static void copy_write(deriver *d, opw_inst *write) {
  const bool local = opw_is_local(write->in[0]);
  if (local) opw_copy_as_is(&d->copier, write);
  if (local ? !opw_is_active(d->activity, write) : !opw_is_real(write->type)) return;
  opw_emit_write(d->copier.to, write->code, shadow_of(d, write->in[0]),
                 opw_copy_of(&d->copier, write->in[1]), tangent_of(d, write->in[2]));
}

static const char *name_for(deriver *d, const opw_inst *inst) {
  return inst->name ? opw_format(d->copier.to->scope, "%s%s", d->prefix, inst->name) : NULL;
}

static bool step_in(opw_copier *copier, opw_inst *inst) {
  deriver *d = (deriver *)copier;
  if (opw_is_leaf(inst)) return false;
  if (opw_is_write(inst)) {
    copy_write(d, inst);
    return true;
  }
  if (inst->code == IR_PRESENT && inst->in[0]->group && opw_is_real(inst->in[0]->type)) {
    inst->copy = opw_emit(copier->to, IR_PRESENT, OPW_BOOL, shadow_of(d, inst->in[0]), NULL, NULL);
    return true;
  }
  OPW_EACH(joined, &d->joined[inst->id]) {
    d->cells[joined->id] = opw_emit_cell(copier->to, joined->type, name_for(d, joined));
    if (joined->code == IR_CARRY)
      opw_emit_set(copier->to, d->cells[joined->id], tangent_of(d, joined->in[0]));
  }
  if (!opw_skip_own_mark(copier, inst)) opw_copy_as_is(copier, inst);
  if (inst->arms[0] || !opw_is_active(d->activity, inst)) return true;
  opw_inst *tangent = d->tangents[inst->id] = work_out(d, inst);
  if (!tangent->name && !opw_is_leaf(tangent)) tangent->name = name_for(d, inst);
  return true;
}

static void pass_on(opw_copier *copier, const opw_block *block) {
  deriver *d = (deriver *)copier;
  if (!block->owner) return;
  OPW_EACH(joined, &d->joined[block->owner->id]) {
    opw_emit_set(copier->to, d->cells[joined->id],
                 tangent_of(d, joined->in[1 + (block != block->owner->arms[0])]));
  }
}

opw_program *opw_forward(opw_program *p) {
  opw_scope *scope = p->scope;
  deriver d = {{.step_in = step_in, .at_end = pass_on},
               opw_find_activity(p),
               opw_tangent_prefix(p->schema),
               OPW_NEW(scope, opw_inst *, p->count + 1),
               OPW_NEW(scope, opw_inst *, p->count + 1),
               OPW_NEW(scope, opw_insts, p->count + 1)};
  const opw_insts all = opw_flatten(scope, p->body);
  OPW_EACH(inst, &all) {
    if ((inst->code == IR_CARRY || inst->code == IR_MERGE) && opw_is_active(d.activity, inst))
      opw_insts_add(
          scope, &d.joined[(inst->code == IR_CARRY ? inst->block->owner : inst->in[0])->id], inst);
  }
  return opw_tidy(opw_copy_program(&d.copier, p));
}
