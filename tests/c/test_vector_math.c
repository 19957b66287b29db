#include <float.h>

#include "opwright/kernel.h"
#include "testing.h"

#ifndef ROUNDS /* Define more for a long search. */
#define ROUNDS 3000
#endif

static uint64_t seed = 1;

static double random_unit(void) {
  return (double)((next_random(&seed) << 32 ^ next_random(&seed)) >> 11) * 0x1p-53;
}

static const double special[] = {0,
                                 INFINITY,
                                 NAN,
                                 1,
                                 2,
                                 3,
                                 0.5,
                                 1.5,
                                 2.5,
                                 0.625,
                                 0.75,
                                 FLT_MIN,
                                 FLT_MAX,
                                 DBL_MIN,
                                 FLT_TRUE_MIN,
                                 DBL_TRUE_MIN,
                                 1e10,
                                 1e30,
                                 DBL_MAX,
                                 0x1p23 + 1,
                                 0x1p24,
                                 0x1p52 + 1,
                                 0x1p53,
                                 0x1.fffffep-2,
                                 88.72,
                                 88.73,
                                 103.9,
                                 709.78,
                                 709.79,
                                 745.1,
                                 0x1.fffffffffffffp-2,
                                 0x1p23 - 0.5};
enum { SPECIALS = 2 * OPW_COUNT(special) };
static double special_value(int i) { return i % 2 ? -special[i / 2] : special[i / 2]; }

/* Of any size, near 0, near 1 or near a multiple of pi/2; `range` is the type's last exponent. */
static double random_value(int range) {
  const double unit = 2 * random_unit() - 1;
  switch (next_random(&seed) % 8) {
    case 0: return ldexp(unit, (int)((2.1 * random_unit() - 1.1) * range));
    case 1: return ldexp(unit, (int)(random_unit() * 90) - 60);
    case 2: return unit * range * 1.2;
    case 3: return 1 + ldexp(unit, -(int)(random_unit() * 50));
    case 4: return (double)(rint(exp2(random_unit() * 25)) * acosl(0));
    case 5: return unit * 7;
    case 6: return unit * 1.5;
    default:
      return next_random(&seed) % 8 ? rint(unit * 40) / 2
                                    : special_value((int)(next_random(&seed) % SPECIALS));
  }
}

/* In units in the last place of a type with these limits. A special value must be the same one. */
static double error_of(double got, long double wanted, int digits, int range) {
  const double rounded = digits == FLT_MANT_DIG ? (float)wanted : (double)wanted;
  if (isnan(rounded) || isnan(got)) return isnan(rounded) && isnan(got) ? 0 : INFINITY;
  if (!signbit(got) != !signbit(rounded)) return INFINITY;
  if (isinf(rounded) || wanted == 0) return got == rounded ? 0 : INFINITY;
  const int exponent = ilogbl(wanted) > 2 - range ? ilogbl(wanted) : 2 - range;
  return (double)ldexpl(fabsl(got - wanted), digits - 1 - exponent);
}

/* A second argument: half of them put pow anywhere in the type's range. */
static double random_second(double x, int range) {
  if (next_random(&seed) % 2) return random_value(range);
  return (2.1 * random_unit() - 1.1) * range / log2(fabs(x));
}

static void check_lane(double x, double y, double got, long double wanted, double allowed,
                       int digits, int range) {
  const double error = error_of(got, wanted, digits, range);
  if (error > allowed)
    fail_msg("of %a and %a, %d bits: %a is %g from %La", x, y, digits, got, error, wanted);
}

typedef long double reference(long double x, long double y);

/* First `pairs` pairs of special values, then random ones. One lane of each vector is also computed
 * with itself for neighbours. */
#define CHECKER(real, limits)                                                                      \
  typedef opw_##real##_vec real##_function(opw_##real##_vec x, opw_##real##_vec y);                \
  static void check_##real(real##_function *function, reference *wanted, double allowed,           \
                           int pairs) {                                                            \
    enum { lanes = opw_##real##_lanes, range = limits##_MAX_EXP };                                 \
    for (int first = 0; first < pairs + ROUNDS; first += lanes) {                                  \
      opw_##real##_vec xs = {0};                                                                   \
      opw_##real##_vec ys = {0};                                                                   \
      for (int l = 0, i = first; l < lanes; l++, i++) {                                            \
        xs[l] = (opw_##real)(i < pairs ? special_value(i % SPECIALS) : random_value(range));       \
        ys[l] =                                                                                    \
            (opw_##real)(i < pairs ? special_value(i / SPECIALS) : random_second(xs[l], range));   \
      }                                                                                            \
      const opw_##real##_vec got = function(xs, ys);                                               \
      for (int l = 0; l < lanes; l++)                                                              \
        check_lane(xs[l], ys[l], got[l], wanted(xs[l], ys[l]), allowed, limits##_MANT_DIG, range); \
      const int l = first / lanes % lanes;                                                         \
      const opw_##real alone = function(opw_vsplat(xs[l]), opw_vsplat(ys[l]))[0];                  \
      assert_true(alone == got[l] || (isnan(alone) && isnan(got[l])));                             \
    }                                                                                              \
  }
CHECKER(f32, FLT)
CHECKER(f64, DBL)

#define UNUSED __attribute__((unused))
#define FUNCTION_TEST(fn, call, wanted, allowed, pairs)                                  \
  static opw_f32_vec fn##_f32(opw_f32_vec x, opw_f32_vec y UNUSED) { return call; }      \
  static opw_f64_vec fn##_f64(opw_f64_vec x, opw_f64_vec y UNUSED) { return call; }      \
  static long double fn##_wanted(long double x, long double y UNUSED) { return wanted; } \
  TEST(fn##_agrees_with_libm) {                                                          \
    check_f32(fn##_f32, fn##_wanted, allowed, pairs);                                    \
    check_f64(fn##_f64, fn##_wanted, allowed, pairs);                                    \
  }
#define UNARY(fn, allowed) FUNCTION_TEST(fn, opw_v##fn(x), fn##l(x), allowed, SPECIALS)
#define BINARY(fn, call, wanted, allowed) \
  FUNCTION_TEST(fn, call, wanted, allowed, SPECIALS *SPECIALS)

/* clang-format off */
#define UNARIES(X)                                                                            \
  X(exp, 2) X(exp2, 2) X(expm1, 2) X(log, 2) X(log2, 2) X(log1p, 2) X(tanh, 2) X(erf, 2)      \
  X(sin, 2) X(cos, 2) X(sqrt, 0.501) X(fabs, 0) X(floor, 0) X(ceil, 0) X(trunc, 0) X(rint, 0) \
  X(round, 0)
/* clang-format on */
UNARIES(UNARY)
BINARY(pow, opw_vpow(x, y), powl(x, y), 2)
BINARY(copysign, opw_vcopysign(x, y), copysignl(x, y), 0)
/* C leaves open which of two zeros these give. */
BINARY(fmax, opw_vfmax(x, y), x == y ? y : fmaxl(x, y), 0)
BINARY(fmin, opw_vfmin(x, y), x == y ? y : fminl(x, y), 0)
BINARY(times, OPW_BY_VECTOR(opw_vtimes, x)(x, y), x == 0 || y == 0 ? 0 : x * y, 0.501)

TEST(limits_are_reached_exactly) {
  assert_true(opw_vexp(opw_vsplat(0.0F))[0] == 1 && opw_vexp(opw_vsplat(0.0))[0] == 1);
  assert_true(opw_vcos(opw_vsplat(0.0F))[0] == 1 && opw_vcos(opw_vsplat(0.0))[0] == 1);
  assert_true(opw_verf(opw_vsplat(INFINITY))[0] == 1 && opw_verf(opw_vsplat(-HUGE_VAL))[0] == -1);
  assert_true(opw_vtanh(opw_vsplat(INFINITY))[0] == 1 && opw_vtanh(opw_vsplat(-HUGE_VAL))[0] == -1);
  assert_true(opw_vexpm1(opw_vsplat(-INFINITY))[0] == -1 &&
              opw_vexpm1(opw_vsplat(-HUGE_VAL))[0] == -1);
  assert_true(opw_vpow(opw_vsplat(-1.0F), opw_vsplat(INFINITY))[0] == 1);
  assert_true(opw_vpow(opw_vsplat(-1.0), opw_vsplat(HUGE_VAL))[0] == 1);
  assert_true(opw_vlog2(opw_vsplat(0x1p-140F))[0] == -140 && opw_vexp2(opw_vsplat(9.0))[0] == 512);
}

#define UNARY_CASE(fn, allowed) CASE(fn##_agrees_with_libm),
RUN_TESTS(UNARIES(UNARY_CASE) CASE(pow_agrees_with_libm), CASE(copysign_agrees_with_libm),
          CASE(fmax_agrees_with_libm), CASE(fmin_agrees_with_libm), CASE(times_agrees_with_libm),
          CASE(limits_are_reached_exactly))
