#include "compiler/analyse/polynomial.h"

#include <string.h>

/* Larger coefficients come from hashes, which are meant to wrap round. */
#define LARGEST_FACTOR (INT64_C(1) << 40)

static int compare(const opw_monomial *a, const opw_monomial *b) {
  if (a->degree != b->degree) return b->degree - a->degree;
  for (int i = 0; i < a->degree; i++) {
    if (a->atoms[i] != b->atoms[i]) return a->atoms[i] - b->atoms[i];
  }
  return 0;
}

static void add_term(opw_poly *sum, opw_monomial term) {
  if (sum->count < 0 || !term.factor) return;
  int at = 0;
  while (at < sum->count && compare(&sum->terms[at], &term) < 0) at++;
  opw_monomial *place = &sum->terms[at];
  const bool there = at < sum->count && compare(place, &term) == 0;
  if (term.factor > LARGEST_FACTOR || term.factor < -LARGEST_FACTOR ||
      (!there && sum->count == OPW_MAX_TERMS)) {
    sum->count = -1;
  } else if (!there) {
    memmove(place + 1, place, (size_t)(sum->count++ - at) * sizeof term);
    *place = term;
  } else if (!(place->factor += term.factor)) {
    memmove(place, place + 1, (size_t)(--sum->count - at) * sizeof term);
  }
}

opw_poly opw_poly_of_term(opw_monomial term) {
  opw_poly poly = {0};
  add_term(&poly, term);
  return poly;
}

opw_poly opw_poly_constant(int64_t value) { return opw_poly_of_term((opw_monomial){value}); }

opw_poly opw_poly_atom(int atom) { return opw_poly_of_term((opw_monomial){1, 1, {atom}}); }

opw_poly opw_poly_add(opw_poly a, opw_poly b) {
  for (int i = 0; i < b.count; i++) add_term(&a, b.terms[i]);
  return b.count < 0 ? b : a;
}

opw_poly opw_poly_negate(opw_poly a) {
  for (int i = 0; i < a.count; i++) a.terms[i].factor *= -1;
  return a;
}

opw_poly opw_poly_sub(opw_poly a, opw_poly b) { return opw_poly_add(a, opw_poly_negate(b)); }

opw_poly opw_poly_plus(opw_poly a, int64_t value) {
  add_term(&a, (opw_monomial){value});
  return a;
}

static bool multiply_terms(const opw_monomial *a, const opw_monomial *b, opw_monomial *out) {
  out->degree = a->degree + b->degree;
  if (out->degree > OPW_MAX_DEGREE || __builtin_mul_overflow(a->factor, b->factor, &out->factor))
    return false;
  for (int i = 0, j = 0; i + j < out->degree;) {
    const bool from_a = j == b->degree || (i < a->degree && a->atoms[i] < b->atoms[j]);
    out->atoms[i + j] = from_a ? a->atoms[i] : b->atoms[j];
    *(from_a ? &i : &j) += 1;
  }
  return true;
}

opw_poly opw_poly_mul(opw_poly a, opw_poly b) {
  opw_poly product = {a.count < 0 || b.count < 0 ? -1 : 0};
  for (int i = 0; i < a.count; i++) {
    for (int j = 0; j < b.count; j++) {
      opw_monomial term = {0};
      if (!multiply_terms(&a.terms[i], &b.terms[j], &term)) return OPW_UNKNOWN_POLY;
      add_term(&product, term);
    }
  }
  return product;
}

bool opw_poly_is_constant(const opw_poly *a, int64_t *out_value) {
  *out_value = a->count == 1 ? a->terms[0].factor : 0;
  return !a->count || (a->count == 1 && !a->terms[0].degree);
}

bool opw_poly_has(const opw_poly *a, int atom) { return opw_poly_coefficient(a, atom).count; }

bool opw_poly_same(opw_poly a, opw_poly b) { return !opw_poly_sub(a, b).count; }

static bool divide_term(const opw_monomial *a, const opw_monomial *divisor, opw_monomial *out) {
  *out = (opw_monomial){a->factor / divisor->factor};
  int used = 0;
  for (int i = 0; i < a->degree; i++) {
    if (used < divisor->degree && a->atoms[i] == divisor->atoms[used]) {
      used++;
    } else {
      out->atoms[out->degree++] = a->atoms[i];
    }
  }
  return used == divisor->degree && a->factor % divisor->factor == 0;
}

opw_poly opw_poly_divide(const opw_poly *a, opw_monomial divisor, opw_poly *out_rest) {
  opw_poly quotient = {a->count < 0 ? -1 : 0};
  out_rest->count = quotient.count;
  for (int i = 0; i < a->count; i++) {
    opw_monomial term;
    const bool divides = divide_term(&a->terms[i], &divisor, &term);
    add_term(divides ? &quotient : out_rest, divides ? term : a->terms[i]);
  }
  return quotient;
}

opw_poly opw_poly_coefficient(const opw_poly *a, int atom) {
  opw_poly rest;
  return opw_poly_divide(a, (opw_monomial){1, 1, {atom}}, &rest);
}

opw_poly opw_poly_replace(opw_poly a, int atom, opw_poly value) {
  opw_poly rest;
  const opw_poly factor = opw_poly_divide(&a, (opw_monomial){1, 1, {atom}}, &rest);
  if (factor.count <= 0) return a;
  return opw_poly_add(rest, opw_poly_mul(opw_poly_replace(factor, atom, value), value));
}
