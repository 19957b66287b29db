/* Polynomials with whole coefficients, in numbered atoms. */
#ifndef OPW_COMPILER_ANALYSE_POLYNOMIAL_H
#define OPW_COMPILER_ANALYSE_POLYNOMIAL_H

#include <stdbool.h>
#include <stdint.h>

enum { OPW_MAX_TERMS = 16, OPW_MAX_DEGREE = 7 };

typedef struct {
  int64_t factor;
  int degree;
  int atoms[OPW_MAX_DEGREE]; /* in rising order */
} opw_monomial;

/* One that has grown too large is unknown, and so is whatever is made from it. */
typedef struct {
  int count; /* negative if it is unknown */
  opw_monomial terms[OPW_MAX_TERMS];
} opw_poly;

#define OPW_UNKNOWN_POLY ((opw_poly){-1})

opw_poly opw_poly_constant(int64_t value);
opw_poly opw_poly_atom(int atom);
opw_poly opw_poly_of_term(opw_monomial term);
opw_poly opw_poly_add(opw_poly a, opw_poly b);
opw_poly opw_poly_sub(opw_poly a, opw_poly b);
opw_poly opw_poly_mul(opw_poly a, opw_poly b);
opw_poly opw_poly_plus(opw_poly a, int64_t value);
opw_poly opw_poly_negate(opw_poly a);

bool opw_poly_is_constant(const opw_poly *a, int64_t *out_value);
bool opw_poly_has(const opw_poly *a, int atom);
bool opw_poly_same(opw_poly a, opw_poly b);

/* a = divisor * quotient + rest, where the rest has the terms that the divisor does not divide. */
opw_poly opw_poly_divide(const opw_poly *a, opw_monomial divisor, opw_poly *out_rest);
opw_poly opw_poly_coefficient(const opw_poly *a, int atom);
opw_poly opw_poly_replace(opw_poly a, int atom, opw_poly value);

#endif
