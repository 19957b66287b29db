/* Bounds on a kernel's integers that the host can work out, before it launches. */
#include "compiler/write/writer.h"

typedef struct {
  writer *w;
  int budget;        /* parts may be shared, and the text has each in full */
  const char *slice; /* the span of a slice's length */
  const struct assumption *assumed;
} bounder;

/* What a carried value is taken to be, while one round's work on it is bounded. */
typedef struct assumption {
  const opw_inst *carry;
  const char *span;
  const struct assumption *outer;
} assumption;

static const char *of_poly(bounder *b, const opw_poly *given);

static const char *of_value(bounder *b, opw_inst *value) {
  const opw_poly poly = opw_poly_of(b->w->plan->an, value, 0);
  return of_poly(b, &poly);
}

static const char *either(const bounder *b, const char *x, const char *y) {
  return x && y ? opw_format(b->w->scope, "opw_either(%s, %s)", x, y) : NULL;
}

static const char *of_rule(bounder *b, opw_formula rule) {
  opw_indices *an = b->w->plan->an;
  if (!rule.expr || !opw_always_holds(an->p->schema, rule.expr->reads)) return NULL;
  const opw_poly poly = opw_poly_of_rule(an, rule.expr);
  return of_poly(b, &poly);
}

static const char *of_load(bounder *b, const opw_inst *load) {
  const opw_inst *memory = load->in[0];
  const opw_operand *input = opw_operand_behind(b->w->p, memory);
  const char *count = input || memory->code != IR_POINTER ? NULL : w_list_length(b->w, memory);
  if (count) return opw_format(b->w->scope, "opw_span_of(%s, %s)", memory->text, count);
  if (!input || memory->group || input->several) return NULL;
  if (!input->low.expr) return either(b, "opw_span(0)", of_rule(b, input->total));
  const char *range = either(b, of_rule(b, input->low), of_rule(b, input->high));
  return input->other.expr ? either(b, range, of_rule(b, input->other)) : range;
}

static const char *of_conversion(bounder *b, const opw_inst *conversion) {
  const bool kept = opw_width(conversion->type) >= 4 && !opw_is_real(conversion->in[0]->type);
  const char *span = kept ? of_value(b, conversion->in[0]) : NULL;
  return span ? opw_format(b->w->scope, "(%s)", span) : NULL;
}

/* An extreme is its first value or one of the rounds', and a count gains so much in each round. */
static const char *of_carry(bounder *b, opw_inst *carry) {
  for (const assumption *known = b->assumed; known; known = known->outer) {
    if (known->carry == carry) return known->span;
  }
  opw_scope *scope = b->w->scope;
  const opw_inst *loop = carry->block->owner;
  const opw_code code = opw_reduction_of(scope, carry, opw_flatten(scope, carry->block)).code;
  const bool counts = code == IR_ADD && opw_is_signed(carry->type) &&
                      !(loop->in[1]->code == IR_CONSTANT && loop->in[1]->integer == INT64_MAX);
  const char *first = counts || code == IR_MIN || code == IR_MAX ? of_value(b, carry->in[0]) : NULL;
  if (!first) return NULL;
  const assumption own = {carry, counts ? "opw_span(0)" : opw_format(scope, "(%s)", first),
                          b->assumed};
  b->assumed = &own;
  const char *next = of_value(b, carry->in[1]);
  b->assumed = own.outer;
  if (!counts) return either(b, first, next);
  opw_indices *an = b->w->plan->an;
  const opw_poly length =
      opw_poly_sub(opw_poly_of(an, loop->in[1], 0), opw_poly_of(an, loop->in[0], 0));
  const char *rounds = either(b, "opw_span(0)", of_poly(b, &length));
  return next && rounds ? opw_format(scope, "(%s + %s * (%s))", first, rounds, next) : NULL;
}

static const char *of_inst(bounder *b, opw_inst *inst) {
  const opw_inst *loop = inst->block->owner;
  switch (inst->code) {
    case IR_FIELD:
      return inst->integer == OPW_SLICE_BEGIN || inst->integer == OPW_SLICE_END
                 ? W_ANY_SLICE
                 : opw_format(b->w->scope, "opw_span(%s)", inst->text);
    case IR_INDEX: return either(b, of_value(b, loop->in[0]), of_value(b, loop->in[1]));
    case IR_SELECT:
    case IR_MERGE: return either(b, of_value(b, inst->in[1]), of_value(b, inst->in[2]));
    case IR_CARRY: return of_carry(b, inst);
    case IR_FINAL: return of_carry(b, inst->in[0]);
    case IR_LOAD: return of_load(b, inst);
    case IR_CONVERT: return of_conversion(b, inst);
    default: return NULL;
  }
}

static const char *of_atom(bounder *b, const opw_atom *atom) {
  static const char *const functions[] = {
      [IR_DIV] = "quotient", [IR_REM] = "remainder", [IR_MIN] = "lesser", [IR_MAX] = "greater"};
  opw_scope *scope = b->w->scope;
  if (--b->budget < 0) return NULL;
  if (atom->inst) {
    const char *span = of_inst(b, atom->inst);
    const int bits = atom->inst->type == OPW_BOOL ? 0 : 8 * opw_width(atom->inst->type);
    return span || bits > 16
               ? span
               : opw_format(scope, "opw_span(%d, %d)",
                            opw_is_signed(atom->inst->type) ? -(1 << bits) : 0, 1 << bits);
  }
  const char *x = of_poly(b, &atom->x);
  const char *y = of_poly(b, &atom->y);
  const bool bounded =
      (x && y) || (y && atom->code == IR_REM) || ((x || y) && atom->code == IR_MIN);
  return bounded ? opw_format(scope, "opw_%s(%s, %s)", functions[atom->code], x ? x : "opw_span()",
                              y ? y : "opw_span()")
                 : NULL;
}

/* If a slice's edges are only subtracted, one atom stands for its length. Gives that, or -1. */
static int in_slice_length(opw_indices *an, opw_poly *poly) {
  if (!an->p->sliced) return -1;
  const opw_poly begin = opw_slice_edge(an, OPW_SLICE_BEGIN);
  const opw_poly end = opw_slice_edge(an, OPW_SLICE_END);
  const int length = end.terms[0].atoms[0];
  const opw_poly shifted = opw_poly_replace(*poly, length, opw_poly_add(begin, end));
  if (shifted.count < 0 || opw_poly_has(&shifted, begin.terms[0].atoms[0])) return -1;
  *poly = shifted;
  return length;
}

static const char *of_poly(bounder *b, const opw_poly *given) {
  opw_scope *scope = b->w->scope;
  opw_poly *poly = OPW_NEW(scope, opw_poly, 1);
  *poly = *given;
  const int length = in_slice_length(b->w->plan->an, poly);
  opw_words terms = {0};
  for (const opw_monomial *term = poly->terms; term - poly->terms < poly->count; term++) {
    opw_words factors = {0};
    if (term->factor != 1 || !term->degree)
      opw_words_add(scope, &factors, opw_format(scope, "opw_span(%lld)", (long long)term->factor));
    for (int i = 0; i < term->degree; i++) {
      const char *atom =
          term->atoms[i] == length ? b->slice : of_atom(b, b->w->plan->an->atoms[term->atoms[i]]);
      if (!atom) return NULL;
      opw_words_add(scope, &factors, atom);
    }
    opw_words_add(scope, &terms, opw_words_join(scope, factors, " * "));
  }
  return poly->count < 0 ? NULL : poly->count ? opw_words_join(scope, terms, " + ") : "opw_span(0)";
}

const char *w_span(writer *w, const opw_poly *poly, const char *slice) {
  return of_poly(&(bounder){w, 400, slice}, poly);
}
