/* libm's functions, lane by lane. */
#ifndef OPWRIGHT_VECTOR_MATH_H
#define OPWRIGHT_VECTOR_MATH_H

#include "opwright/register.h"

#define OPW_CLAMP(name, v, limit) opw_below_##name(limit, opw_above_##name(-(limit), v))

/* v * 2^n, for a whole n. `biased` is n plus twice the exponent's bias. Without an instruction for
 * it, 2^n is applied in two halves, which reaches subnormals and infinity. */
#ifdef OPW_AVX512
#define OPW_SCALE_f32(v, n, biased) __builtin_ia32_scalefps512_mask(v, n, v, OPW_ALL_16, 4)
#define OPW_SCALE_f64(v, n, biased) __builtin_ia32_scalefpd512_mask(v, n, v, 0xff, 4)
#else
#define OPW_SCALE_f32(v, n, biased) \
  ((v) * (opw_f32_vec)((biased) >> 1 << 23) * (opw_f32_vec)(((biased) - ((biased) >> 1)) << 23))
#define OPW_SCALE_f64(v, n, biased) \
  ((v) * (opw_f64_vec)((biased) >> 1 << 52) * (opw_f64_vec)(((biased) - ((biased) >> 1)) << 52))
#endif

/* exp(x) = 2^n exp(r), with n = round(x / ln 2) and a Taylor series for exp(r). Adding `shift`
 * leaves n in the low bits. ln 2 comes in two parts, the first short enough that n times it is
 * exact. */
#define OPW_VECTOR_EXP(name, width, fraction_bits, bias, limit, ln2_high, ln2_low, terms)         \
  OPW_INLINE opw_##name##_vec opw_vexp_##name(opw_##name##_vec x) {                               \
    x = OPW_CLAMP(name, x, opw_splat_##name(limit));                                              \
    const opw_##name shift = (opw_##name)(UINT64_C(3) << ((fraction_bits)-1));                    \
    const opw_##name##_vec shifted = x * (opw_##name)1.4426950408889634 + shift;                  \
    const opw_##name##_vec n = shifted - shift;                                                   \
    const opw_##name##_vec r = x - n * (ln2_high)-n * (ln2_low);                                  \
    opw_##name##_vec series = opw_splat_##name((opw_##name)opw_inverse_factorial(terms));         \
    _Pragma("GCC unroll 16") for (int k = (terms)-1; k >= 0; k--) {                               \
      series = series * r + (opw_##name)opw_inverse_factorial(k);                                 \
    }                                                                                             \
    return OPW_SCALE_##name(series, n,                                                            \
                            (opw_u##width##_lanes)shifted -                                       \
                                (opw_u##width##_lanes)opw_splat_##name(shift) + (bias) + (bias)); \
  }
OPW_INLINE double opw_inverse_factorial(int k) {
  static const double factorial[] = {1,    1,     2,      6,       24,       120,       720,
                                     5040, 40320, 362880, 3628800, 39916800, 479001600, 6227020800};
  return 1 / factorial[k];
}
OPW_VECTOR_EXP(f32, 32, 23, 127, 110.0F, 0x1.62ep-1F, 0x1.0bfbe8p-15F, 7)
OPW_VECTOR_EXP(f64, 64, 52, 1023, 760.0, 0x1.62e42feep-1, 0x1.a39ef35793c76p-33, 13)

#define OPW_BY_LIBM(name, vector, call)                                  \
  OPW_OUT_OF_LINE vector name {                                          \
    for (int i = 0; i < (int)(sizeof v / sizeof v[0]); i++) v[i] = call; \
    return v;                                                            \
  }
#define OPW_UNARY(fn)                                                               \
  OPW_BY_LIBM(opw_v##fn##_f32(opw_f32_vec v), opw_f32_vec, __builtin_##fn##f(v[i])) \
  OPW_BY_LIBM(opw_v##fn##_f64(opw_f64_vec v), opw_f64_vec, __builtin_##fn(v[i]))
#define OPW_BINARY(fn)                                                    \
  OPW_BY_LIBM(opw_v##fn##_f32(opw_f32_vec v, opw_f32_vec w), opw_f32_vec, \
              __builtin_##fn##f(v[i], w[i]))                              \
  OPW_BY_LIBM(opw_v##fn##_f64(opw_f64_vec v, opw_f64_vec w), opw_f64_vec, \
              __builtin_##fn(v[i], w[i]))
OPW_UNARY(exp2)
OPW_UNARY(expm1)
OPW_UNARY(log)
OPW_UNARY(log2)
OPW_UNARY(log1p)
OPW_UNARY(tanh)
OPW_UNARY(erf)
OPW_UNARY(sin)
OPW_UNARY(cos)
OPW_UNARY(sqrt)
OPW_UNARY(fabs)
OPW_UNARY(floor)
OPW_UNARY(ceil)
OPW_UNARY(trunc)
OPW_UNARY(rint)
OPW_UNARY(round)
OPW_BINARY(pow)
OPW_BINARY(copysign)
OPW_BINARY(fmax)
OPW_BINARY(fmin)

OPW_INLINE opw_f32_vec opw_vtimes_f32(opw_f32_vec a, opw_f32_vec b) {
  return (opw_f32_vec)((opw_i32_lanes)(a * b) & ((a != 0) & (b != 0)));
}
OPW_INLINE opw_f64_vec opw_vtimes_f64(opw_f64_vec a, opw_f64_vec b) {
  return (opw_f64_vec)((opw_i64_lanes)(a * b) & ((a != 0) & (b != 0)));
}

#endif
