/* Reverse mode. Each instruction, last first, hands its adjoint on to its operands. */
#include "compiler/derive/replay.h"

/* What a loop or a branch has for a value outside it: the sum in a cell, times a factor. */
typedef struct {
  opw_inst *target, *cell, *factor;
  bool may_vanish;
  unsigned arms;
} debt;

typedef struct frame {
  const opw_inst *source; /* the loop or the branch; NULL for the kernel */
  const opw_block *block;
  opw_inst *copy;
  debt *debts;
  int count;
  struct frame *outer;
} frame;

typedef struct {
  opw_replayer replayer;
  opw_program *p;
  opw_change *adjoints; /* by id */
  opw_insts *results;   /* by the id of a loop or a branch: its finals or merges */
  frame *frame;
} deriver;

static const char *name_for(const deriver *d, const opw_inst *inst) {
  return inst->name ? opw_format(d->p->scope, "d_%s", inst->name) : NULL;
}

static bool is_product(const opw_inst *inst) {
  return inst->code == IR_MUL || opw_function_is(inst->function, "opw_times");
}

/* Takes the factors that do not change out of a term, so that the sum need not wait for them. */
static opw_inst *without_fixed_factors(deriver *d, opw_inst *term, opw_inst **factor, int depth) {
  opw_program *p = d->p;
  const opw_inst *loop = d->frame->copy;
  if (!depth || !opw_is_inside(term, loop) || (!is_product(term) && term->code != IR_NEG))
    return term;
  opw_inst model = *term;
  for (int i = 0; i < 2; i++) {
    opw_inst *part = term->code == IR_NEG && i ? opw_emit_constant(p, term->type, -1) : term->in[i];
    if (opw_is_inside(part, loop)) continue;
    if (term->code == IR_NEG && !i) return term;
    *factor = *factor ? opw_emit_call(p, "opw_times", *factor, part) : part;
    return without_fixed_factors(d, term->in[!i], factor, depth - 1);
  }
  for (int i = 0; i < 2; i++)
    model.in[i] = without_fixed_factors(d, term->in[i], factor, depth - 1);
  model.name = NULL;
  return opw_emit_like(p, &model);
}

static debt *debt_to(deriver *d, opw_inst *target, opw_inst *factor) {
  enum { LOOKED_AT = 16 };
  frame *f = d->frame;
  for (int i = f->count - 1; i >= 0 && i >= f->count - LOOKED_AT; i--) {
    if (f->debts[i].target == target && f->debts[i].factor == factor) return &f->debts[i];
  }
  opw_block *here = d->p->block;
  d->p->block = f->copy->block;
  debt *added = OPW_PUSH(d->p->scope, f->debts, f->count);
  *added = (debt){target, opw_emit_cell(d->p, target->type, factor ? "sum" : name_for(d, target)),
                  factor};
  d->p->block = here;
  return added;
}

static void give(deriver *d, opw_inst *target, opw_change change) {
  opw_program *p = d->p;
  if (!change.value || !opw_is_active(d->replayer.activity, target)) return;
  opw_inst *value = opw_emit_convert(p, target->type, change.value);
  if (target->block == d->frame->block) {
    opw_change *sum = &d->adjoints[target->id];
    *sum = (opw_change){sum->value ? opw_emit_binary(p, IR_ADD, sum->value, value) : value,
                        change.may_vanish || sum->may_vanish};
    return;
  }
  opw_inst *factor = NULL;
  if (d->frame->source->code == IR_LOOP) value = without_fixed_factors(d, value, &factor, 4);
  debt *owed = debt_to(d, target, factor);
  opw_emit_set(p, owed->cell, opw_emit_binary(p, IR_ADD, opw_emit_get(p, owed->cell), value));
  owed->may_vanish |= change.may_vanish;
  owed->arms |= 1U << (d->frame->block != d->frame->source->arms[0]);
}

static opw_change take(deriver *d, const opw_inst *inst) {
  const opw_change adjoint = d->adjoints[inst->id];
  d->adjoints[inst->id] = (opw_change){0};
  if (adjoint.value && !adjoint.value->name && !opw_is_leaf(adjoint.value))
    adjoint.value->name = name_for(d, inst);
  return adjoint;
}

static void pay_debts(deriver *d) {
  const frame *done = d->frame;
  d->frame = done->outer;
  for (const debt *owed = done->debts; owed < done->debts + done->count; owed++) {
    opw_inst *sum = opw_emit_get(d->p, owed->cell);
    const bool one_arm = done->source->code == IR_IF && owed->arms != 3;
    give(d, owed->target,
         (opw_change){owed->factor ? opw_emit_call(d->p, "opw_times", sum, owed->factor) : sum,
                      owed->may_vanish || one_arm});
  }
}

static void reverse_block(deriver *d, const opw_block *block);

static void reverse_branch(deriver *d, opw_inst *branch) {
  frame f = {branch, .outer = d->frame};
  f.copy = opw_open_if(d->p, opw_copy_of(&d->replayer.copier, branch->in[0]));
  d->frame = &f;
  for (int arm = 0; arm < 2; arm++) {
    if (arm) opw_open_else(d->p);
    f.block = branch->arms[arm];
    opw_replay(&d->replayer, f.block);
    OPW_EACH(merge, &d->results[branch->id]) give(d, merge->in[1 + arm], d->adjoints[merge->id]);
    reverse_block(d, f.block);
  }
  opw_close(d->p);
  pay_debts(d);
}

/* A sum has the same adjoint in every round. A recurrence has it in a cell. */
typedef struct {
  opw_inst *carry, *cell;
  opw_change last;
} carried;

static carried *find_carried(deriver *d, opw_inst *loop, opw_insts body, int *out_count) {
  enum { MOST_TRIED = 32 };
  opw_program *p = d->p;
  carried *all = NULL;
  OPW_EACH(carry, loop->arms[0]) {
    if (carry->code != IR_CARRY || !opw_is_active(d->replayer.activity, carry)) continue;
    carried found = {carry};
    OPW_EACH(final, &d->results[loop->id])
      if (final->in[0] == carry) found.last = take(d, final);
    const opw_code gathers =
        *out_count < MOST_TRIED ? opw_reduction_of(p->scope, carry, body).code : IR_CARRY;
    if (gathers != IR_CARRY && !found.last.value) continue;
    if (gathers != IR_ADD) found.cell = opw_emit_cell(p, carry->type, name_for(d, carry));
    if (found.cell && found.last.value) opw_emit_set(p, found.cell, found.last.value);
    *OPW_PUSH(p->scope, all, *out_count) = found;
  }
  return all;
}

static opw_change adjoint_of(deriver *d, const carried *c) {
  return c->cell ? (opw_change){opw_emit_get(d->p, c->cell), true} : c->last;
}

static void reverse_loop(deriver *d, opw_inst *loop) {
  opw_program *p = d->p;
  const opw_insts body = opw_flatten(p->scope, loop->arms[0]);
  int count = 0;
  const carried *all = find_carried(d, loop, body, &count);
  bool ordered = false;
  for (int i = 0; i < count; i++) ordered |= all[i].cell != NULL;
  OPW_EACH(inst, &body) {
    ordered |= opw_is_write(inst) && opw_is_active(d->replayer.activity, inst) &&
               opw_is_local(inst->in[0]) && !opw_is_inside(inst->in[0], loop);
  }
  frame f = {loop, loop->arms[0], opw_open_loop_like(&d->replayer.copier, loop), .outer = d->frame};
  f.copy->integer = ordered && !(loop->integer & OPW_DOWNWARD) ? OPW_DOWNWARD : 0;
  d->frame = &f;
  opw_replay(&d->replayer, f.block);
  for (int i = 0; i < count; i++) give(d, all[i].carry->in[1], adjoint_of(d, &all[i]));
  reverse_block(d, f.block);
  for (int i = 0; i < count; i++) {
    opw_inst *earlier = take(d, all[i].carry).value;
    if (all[i].cell)
      opw_emit_set(p, all[i].cell, earlier ? earlier : opw_emit_constant(p, all[i].carry->type, 0));
  }
  opw_close(p);
  pay_debts(d);
  for (int i = 0; i < count; i++) give(d, all[i].carry->in[0], adjoint_of(d, &all[i]));
}

static void reverse_access(deriver *d, opw_inst *access) {
  opw_program *p = d->p;
  const opw_inst *memory = access->in[0];
  const bool local = opw_is_local(memory);
  opw_inst *offset = opw_copy_of(&d->replayer.copier, access->in[1]);
  opw_inst *shadow = local ? opw_shadow_of(&d->replayer, memory) : NULL;
  if (access->code == IR_LOAD) {
    opw_inst *adjoint = take(d, access).value;
    if (adjoint)
      opw_emit_write(p, IR_ADD_TO, local ? shadow : opw_emit_gradient_sum(p, memory), offset,
                     adjoint);
    return;
  }
  opw_inst *adjoint =
      opw_emit_load(p, local ? shadow : opw_emit_derivative_of(p, memory, "d_", 0), offset);
  if (local && access->code == IR_STORE)
    opw_emit_write(p, IR_STORE, shadow, offset, opw_emit_constant(p, adjoint->type, 0));
  give(d, access->in[2], (opw_change){adjoint, local});
}

static void reverse_arithmetic(deriver *d, opw_inst *inst) {
  const opw_change adjoint = take(d, inst);
  for (int i = 0; adjoint.value && i < 3 && inst->in[i]; i++) {
    if (opw_is_active(d->replayer.activity, inst->in[i]))
      give(d, inst->in[i],
           opw_times_slope(&d->replayer.copier, d->replayer.activity, inst, i, adjoint));
  }
}

static void reverse_block(deriver *d, const opw_block *block) {
  for (int i = block->count - 1; i >= 0; i--) {
    opw_inst *inst = block->items[i];
    if (!inst->uses || !opw_is_active(d->replayer.activity, inst)) continue;
    d->p->at = inst->at;
    if (inst->arms[0]) {
      (inst->code == IR_LOOP ? reverse_loop : reverse_branch)(d, inst);
    } else if (opw_is_access(inst)) {
      reverse_access(d, inst);
    } else if (inst->code < IR_ITEM) {
      reverse_arithmetic(d, inst);
    }
  }
}

opw_program *opw_reverse(opw_program *p) {
  frame top = {.block = p->body};
  deriver d = {.adjoints = OPW_NEW(p->scope, opw_change, p->count + 1),
               .results = OPW_NEW(p->scope, opw_insts, p->count + 1),
               .frame = &top};
  opw_begin_replays(&d.replayer, p);
  d.p = d.replayer.copier.to;
  const opw_insts all = opw_flatten(p->scope, p->body);
  OPW_EACH(inst, &all) {
    if (inst->uses && (inst->code == IR_FINAL || inst->code == IR_MERGE))
      opw_insts_add(p->scope, &d.results[inst->in[inst->code == IR_FINAL]->id], inst);
  }
  opw_replay(&d.replayer, p->body);
  reverse_block(&d, p->body);
  return opw_tidy(d.p);
}
