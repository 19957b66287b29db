#include "compiler/analyse/reductions.h"

#include <math.h>

/* What an instruction has of the carried value. */
typedef enum { NOTHING, THE_VALUE, A_TEST, TOO_MUCH } share;

typedef struct {
  opw_scope *scope;
  const opw_inst *carry;
  int first; /* the lowest id in the loop */
  uint8_t *shares;
  opw_reduction found;
} search;

static share share_of(const search *s, const opw_inst *inst) {
  return inst && opw_is_inside(inst, s->carry->block->owner) ? s->shares[inst->id - s->first]
                                                             : NOTHING;
}

static share gathers(search *s, opw_code code) {
  if (s->found.code == IR_CARRY) s->found.code = code;
  return s->found.code == code ? THE_VALUE : TOO_MUCH;
}

typedef struct {
  const opw_inst *old, *new;
  double old_value, new_value;
  int steps;
} trial;

/* 0 or 1, or -1 if the test looks at anything but the two values. */
static int outcome(trial *t, const opw_inst *test) {
  if (--t->steps < 0) return -1;
  if (test->code == IR_NOT || test->code == IR_AND || test->code == IR_OR) {
    const int x = outcome(t, test->in[0]);
    const int y = test->code == IR_NOT ? 0 : outcome(t, test->in[1]);
    return x < 0 || y < 0 ? -1 : test->code == IR_NOT ? !x : test->code == IR_AND ? x && y : x || y;
  }
  double values[2];
  for (int i = 0; i < 2; i++) {
    if (!opw_is_comparison(test) || (test->in[i] != t->old && test->in[i] != t->new)) return -1;
    values[i] = test->in[i] == t->old ? t->old_value : t->new_value;
  }
  const bool equal = values[0] == values[1];
  return test->code == IR_EQ   ? equal
         : test->code == IR_NE ? !equal
                               : values[0] < values[1] || (test->code == IR_LE && equal);
}

/* There are many ways to write a maximum, so the selection is tried on a few numbers. */
static share comparing_step(search *s, opw_inst *selection) {
  const int new_side = share_of(s, selection->in[1]) ? 2 : 1;
  opw_inst *kept = selection->in[3 - new_side];
  opw_inst *taken = selection->in[new_side];
  static const double olds[] = {1, 1, 1, 1, NAN};
  static const double news[] = {2, 0, 1, NAN, NAN};
  bool takes[OPW_COUNT(news)];
  for (int i = 0; i < OPW_COUNT(news); i++) {
    const int truth = outcome(&(trial){kept, taken, olds[i], news[i], 32}, selection->in[0]);
    if (truth < 0) return TOO_MUCH;
    takes[i] = truth == (new_side == 1);
  }
  if (takes[0] == takes[1] || !opw_is_real(selection->type) || share_of(s, kept) != THE_VALUE ||
      share_of(s, taken))
    return TOO_MUCH;
  *OPW_PUSH(s->scope, s->found.steps, s->found.step_count) =
      (opw_extreme_step){selection, taken, kept};
  s->found.compares = true;
  s->found.takes_ties = takes[2];
  s->found.skips_nan &= !takes[3] && !takes[4];
  return gathers(s, takes[0] ? IR_MAX : IR_MIN);
}

static share of_call(search *s, opw_inst *call, bool just_one) {
  if (opw_function_is(call->function, "fma") && !share_of(s, call->in[0]) &&
      !share_of(s, call->in[1]))
    return gathers(s, IR_ADD);
  if (!just_one || !opw_is_among(call->function->name, "fmax fmin")) return TOO_MUCH;
  const int old = !share_of(s, call->in[0]);
  *OPW_PUSH(s->scope, s->found.steps, s->found.step_count) =
      (opw_extreme_step){call, call->in[!old], call->in[old]};
  return gathers(s, opw_function_is(call->function, "fmax") ? IR_MAX : IR_MIN);
}

static share of_logic(search *s, const opw_inst *inst, share x, share y) {
  if (x == A_TEST || y == A_TEST)
    return x != THE_VALUE && y != THE_VALUE && inst->code != IR_XOR ? A_TEST : TOO_MUCH;
  return x != y && inst->code != IR_NOT ? gathers(s, inst->code) : TOO_MUCH;
}

static share of_user(search *s, opw_inst *inst) {
  const share x = share_of(s, inst->in[0]);
  const share y = inst->code == IR_CARRY ? NOTHING : share_of(s, inst->in[1]);
  const share z = share_of(s, inst->in[2]);
  const bool just_one = x + y + z == THE_VALUE;
  if (!x && !y && !z) return NOTHING;
  switch (inst->code) {
    case IR_ADD:
    case IR_MIN:
    case IR_MAX: return just_one ? gathers(s, inst->code) : TOO_MUCH;
    case IR_SUB: return just_one && x ? gathers(s, IR_ADD) : TOO_MUCH;
    case IR_AND:
    case IR_OR:
    case IR_XOR:
    case IR_NOT: return of_logic(s, inst, x, y);
    case IR_CONVERT:
      return x == THE_VALUE && opw_is_real(inst->type) && opw_is_real(inst->in[0]->type) ? THE_VALUE
                                                                                         : TOO_MUCH;
    case IR_CALL: return of_call(s, inst, just_one);
    case IR_SELECT:
    case IR_MERGE:
      if (x == A_TEST) return comparing_step(s, inst);
      return !x && y == THE_VALUE && z == THE_VALUE ? THE_VALUE : TOO_MUCH;
    case IR_CARRY:
    case IR_FINAL: return x == THE_VALUE ? THE_VALUE : TOO_MUCH;
    default: return opw_is_comparison(inst) && x != A_TEST && y != A_TEST ? A_TEST : TOO_MUCH;
  }
}

opw_reduction opw_reduction_of(opw_scope *scope, const opw_inst *carry, opw_insts body) {
  const opw_inst *loop = carry->block->owner;
  search s = {scope, carry, loop->id, .found = {IR_CARRY, .skips_nan = true}};
  int last = loop->id;
  OPW_EACH(inst, &body) last = inst->id > last ? inst->id : last;
  s.shares = OPW_NEW(scope, uint8_t, last - s.first + 1);
  OPW_EACH(inst, &body) {
    const share has = inst == carry ? THE_VALUE : inst->uses ? of_user(&s, inst) : NOTHING;
    if (has == TOO_MUCH) return (opw_reduction){IR_CARRY};
    s.shares[inst->id - s.first] = (uint8_t)has;
  }
  /* What is only known at a loop's end. */
  bool whole =
      !share_of(&s, loop->in[2]) && opw_width(carry->type) + 3 * (carry->type == OPW_BOOL) >= 4;
  OPW_EACH(inst, &body) {
    if (inst->uses && inst->code == IR_CARRY)
      whole &= share_of(&s, inst) == share_of(&s, inst->in[1]);
    if (inst->uses && inst->code == IR_LOOP) whole &= !share_of(&s, inst->in[2]);
  }
  for (int i = 0; i < s.found.step_count; i++)
    whole &= !s.found.compares || s.found.steps[i].result->type == carry->type;
  return whole ? s.found : (opw_reduction){IR_CARRY};
}
