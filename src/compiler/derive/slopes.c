/* The chain rule, for one operand of one instruction. */
#include <stdlib.h>
#include <string.h>

#include "compiler/derive/steps.h"

/* Reads a slope from the table of functions. */
typedef struct {
  opw_program *p;
  const char *next;
  opw_inst *values[4]; /* x, y, z, r */
  opw_number type;
} formula;

static bool takes(formula *f, const char *symbol) {
  f->next += strspn(f->next, " ");
  if (!opw_starts_with(f->next, symbol)) return false;
  f->next += strlen(symbol);
  return true;
}

static opw_inst *read_choice(formula *f);

static opw_inst *real(formula *f, opw_inst *value) {
  return opw_emit_convert(f->p, f->type, value);
}

static opw_inst *read_factor(formula *f) {
  if (takes(f, "-")) return opw_emit(f->p, IR_NEG, f->type, real(f, read_factor(f)), NULL, NULL);
  char *end = NULL;
  const double number = strtod(f->next, &end);
  const size_t length =
      end > f->next ? (size_t)(end - f->next) : strspn(f->next, "abcdefghijklmnopqrstuvwxyz_");
  const char *word = opw_copy(f->p->scope, f->next, length);
  const bool is_number = end > f->next;
  f->next += length;
  if (is_number) return opw_emit_constant(f->p, f->type, number);
  if (!takes(f, "(")) return f->values[*word == 'r' ? 3 : *word - 'x'];
  opw_inst *first = read_choice(f);
  opw_inst *second = takes(f, ",") ? read_choice(f) : NULL;
  takes(f, ")");
  return length ? opw_emit_call(f->p, word, first, second) : first;
}

static opw_inst *read_terms(formula *f, bool sum) {
  opw_inst *value = sum ? read_terms(f, false) : read_factor(f);
  for (;;) {
    const bool plain = takes(f, sum ? "+" : "*");
    if (!plain && !takes(f, sum ? "-" : "/")) return value;
    opw_inst *other = real(f, sum ? read_terms(f, false) : read_factor(f));
    value = opw_emit_binary(f->p, sum ? (plain ? IR_ADD : IR_SUB) : (plain ? IR_MUL : IR_DIV),
                            real(f, value), other);
  }
}

static opw_inst *read_choice(formula *f) {
  opw_inst *value = read_terms(f, true);
  if (takes(f, "==")) value = opw_emit_binary(f->p, IR_EQ, value, read_terms(f, true));
  if (takes(f, "<")) value = opw_emit_binary(f->p, IR_LT, value, read_terms(f, true));
  if (takes(f, ">")) value = opw_emit_binary(f->p, IR_LT, read_terms(f, true), value);
  if (!takes(f, "?")) return value;
  opw_inst *yes = real(f, read_choice(f));
  takes(f, ":");
  return opw_emit_select(f->p, value, yes, real(f, read_choice(f)));
}

static bool may_be_infinite(const uint8_t *activity, const opw_inst *inst) {
  return !opw_is_leaf(inst) && activity[inst->id] & OPW_MAY_BE_INFINITE;
}

static opw_inst *product(opw_program *p, opw_inst *x, opw_inst *y, bool zero_wins) {
  return zero_wins ? opw_emit_call(p, "opw_times", x, y) : opw_emit_binary(p, IR_MUL, x, y);
}

static opw_inst *negated(opw_program *p, opw_inst *x) {
  return opw_emit(p, IR_NEG, x->type, x, NULL, NULL);
}

static opw_change through_call(opw_copier *copier, const uint8_t *activity, opw_inst *call,
                               int operand, opw_change change) {
  opw_program *p = copier->to;
  const opw_function *function = call->function;
  const char *slope = function->slopes[operand];
  if (!operand && opw_function_is(function, "opw_with_derivative") &&
      call->in[0]->function == function)
    return change;
  if (!slope) return (opw_change){0};
  if (*slope == '?') {
    const char *reason = opw_format(
        p->scope,
        "the derivative of %s is not known; give it with opw_with_derivative(result, x, slope)",
        function->name);
    return (opw_change){opw_emit_refusal(p, call->type, call->at, reason)};
  }
  formula f = {p, slope, {[3] = opw_copy_of(copier, call)}, call->type};
  for (int i = 0; i < function->arity; i++) f.values[i] = opw_copy_of(copier, call->in[i]);
  const bool switches = strpbrk(slope, "<>=");
  const bool zero_wins = change.may_vanish || switches ||
                         function->traits & (OPW_STEEP | OPW_OWN) ||
                         may_be_infinite(activity, call);
  return (opw_change){product(p, change.value, real(&f, read_choice(&f)), zero_wins),
                      change.may_vanish || switches || function->traits & OPW_FLATTENS};
}

static opw_change through_division(opw_copier *copier, const uint8_t *activity, opw_inst *division,
                                   int operand, opw_change change) {
  opw_program *p = copier->to;
  opw_inst *divisor = opw_copy_of(copier, division->in[1]);
  const bool endless = may_be_infinite(activity, division->in[1]);
  opw_inst *inverse = opw_emit_binary(p, IR_DIV, opw_emit_constant(p, divisor->type, 1), divisor);
  opw_inst *value = change.value;
  if (operand && change.may_vanish) {
    value = product(p, value, opw_copy_of(copier, division), true);
  } else if (operand && divisor->block->loops < p->block->loops) {
    /* In this order, what stays the same can be taken out of the loop's sum. */
    value = product(p,
                    product(p, value, opw_copy_of(copier, division->in[0]),
                            may_be_infinite(activity, division->in[0])),
                    inverse, false);
  } else if (operand) {
    value = product(p, value, opw_copy_of(copier, division), false);
  }
  value = product(p, value, inverse, change.may_vanish);
  return (opw_change){operand ? negated(p, value) : value, change.may_vanish || endless};
}

opw_change opw_times_slope(opw_copier *copier, const uint8_t *activity, opw_inst *inst, int operand,
                           opw_change change) {
  opw_program *p = copier->to;
  opw_inst *zero = opw_emit_constant(p, inst->type, 0);
  change.value = opw_emit_convert(p, inst->type, change.value);
  switch (inst->code) {
    case IR_SUB:
    case IR_NEG:
      if (operand || inst->code == IR_NEG) change.value = negated(p, change.value);
      return change;
    case IR_MUL:
      if (inst->in[0] == inst->in[1] && operand) return (opw_change){0};
      if (inst->in[0] == inst->in[1])
        change.value =
            opw_emit_binary(p, IR_MUL, opw_emit_constant(p, inst->type, 2), change.value);
      change.value = product(p, change.value, opw_copy_of(copier, inst->in[!operand]),
                             change.may_vanish || may_be_infinite(activity, inst->in[!operand]));
      return change;
    case IR_DIV: return through_division(copier, activity, inst, operand, change);
    case IR_CALL: return through_call(copier, activity, inst, operand, change);
    case IR_SELECT:
      return (opw_change){
          opw_emit_select(p, opw_copy_of(copier, inst->in[0]), operand == 1 ? change.value : zero,
                          operand == 1 ? zero : change.value),
          true};
    default: return change;
  }
}
