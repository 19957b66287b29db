#include "compiler/ir/functions.h"

#include <string.h>

enum { VECTOR = OPW_HAS_VECTOR };

static const opw_function functions[] = {
    {"exp", 1, 20, VECTOR | OPW_OVERFLOWS | OPW_FLATTENS | OPW_STEEP, {"r"}},
    {"expm1", 1, 25, VECTOR | OPW_OVERFLOWS | OPW_FLATTENS | OPW_STEEP, {"exp(x)"}},
    {"exp2", 1, 20, VECTOR | OPW_OVERFLOWS | OPW_FLATTENS | OPW_STEEP, {"r * 0.6931471805599453"}},
    {"log", 1, 20, VECTOR | OPW_OVERFLOWS | OPW_STEEP, {"1 / x"}},
    {"log1p", 1, 25, VECTOR | OPW_OVERFLOWS | OPW_STEEP, {"1 / (1 + x)"}},
    {"log2", 1, 20, VECTOR | OPW_OVERFLOWS | OPW_STEEP, {"1.4426950408889634 / x"}},
    {"log10", 1, 25, OPW_OVERFLOWS | OPW_STEEP, {"0.4342944819032518 / x"}},
    {"pow",
     2,
     50,
     VECTOR | OPW_OVERFLOWS | OPW_FLATTENS | OPW_STEEP,
     {"opw_times(y, pow(x, y - 1))", "opw_times(r, log(x))"}},
    {"sqrt", 1, 8, VECTOR | OPW_STEEP, {"0.5 / r"}},
    {"cbrt", 1, 30, OPW_STEEP, {"1 / (3 * r * r)"}},
    {"hypot", 2, 20, OPW_STEEP, {"x / r", "y / r"}},
    {"sin", 1, 25, VECTOR, {"cos(x)"}},
    {"cos", 1, 25, VECTOR, {"-sin(x)"}},
    {"tan", 1, 40, 0, {"1 + r * r"}},
    {"asin", 1, 30, OPW_STEEP, {"1 / sqrt((1 - x) * (1 + x))"}},
    {"acos", 1, 30, OPW_STEEP, {"-1 / sqrt((1 - x) * (1 + x))"}},
    {"atan", 1, 30, OPW_FLATTENS, {"1 / (1 + x * x)"}},
    {"atan2",
     2,
     50,
     OPW_FLATTENS | OPW_STEEP,
     {"y / hypot(x, y) / hypot(x, y)", "-x / hypot(x, y) / hypot(x, y)"}},
    {"sinh", 1, 40, OPW_OVERFLOWS | OPW_STEEP, {"cosh(x)"}},
    {"cosh", 1, 40, OPW_OVERFLOWS | OPW_STEEP, {"sinh(x)"}},
    {"tanh", 1, 40, VECTOR | OPW_FLATTENS, {"1 - r * r"}},
    {"asinh", 1, 40, 0, {"1 / hypot(x, 1)"}},
    {"acosh", 1, 40, OPW_STEEP, {"1 / (sqrt(x - 1) * sqrt(x + 1))"}},
    {"atanh", 1, 40, OPW_OVERFLOWS | OPW_STEEP, {"1 / ((1 - x) * (1 + x))"}},
    {"erf", 1, 30, VECTOR | OPW_FLATTENS, {"1.1283791670955126 * exp(-x * x)"}},
    {"erfc", 1, 40, OPW_FLATTENS, {"-1.1283791670955126 * exp(-x * x)"}},
    {"lgamma", 1, 60, OPW_OVERFLOWS, {"?"}},
    {"tgamma", 1, 80, OPW_OVERFLOWS, {"?"}},
    {"fabs", 1, 1, VECTOR, {"(x > 0) - (x < 0)"}},
    {"copysign", 2, 1, VECTOR, {"((x > 0) - (x < 0)) * copysign(1, y)"}},
    /* Equal arguments share the slope, and a NaN loses. */
    {"fmax", 2, 4, VECTOR, {"x == y ? 0.5 : x == r", "x == y ? 0.5 : y == r"}},
    {"fmin", 2, 4, VECTOR, {"x == y ? 0.5 : x == r", "x == y ? 0.5 : y == r"}},
    {"fdim", 2, 4, 0, {"x > y", "-(x > y)"}},
    {"fma", 3, 1, VECTOR, {"y", "x", "1"}},
    {"fmod", 2, 30, 0, {"1", "rint((r - x) / y)"}},
    {"remainder", 2, 30, 0, {"1", "rint((r - x) / y)"}},
    {"floor", 1, 2, VECTOR},
    {"ceil", 1, 2, VECTOR},
    {"trunc", 1, 2, VECTOR},
    {"rint", 1, 2, VECTOR},
    {"round", 1, 6, VECTOR},
    {"logb", 1, 10},
    {"ldexp", 2, 10, OPW_OVERFLOWS | OPW_TAKES_INT, {"ldexp(1, y)"}},
    {"nextafter", 2, 10, 0, {"1"}},
    {"opw_times", 2, 3, VECTOR | OPW_OWN, {"y", "x"}},
    {"opw_detach", 1, 0, OPW_OWN},
    {"opw_with_derivative", 3, 0, OPW_OWN, {NULL, "z"}},
    {"strcmp", 2, 10, .signature = "iss"},
    {"__builtin_popcount", 1, 1, .signature = "iu"},
    {"__builtin_popcountl", 1, 1, .signature = "iU"},
    {"__builtin_popcountll", 1, 1, .signature = "iU"},
    {"__builtin_clz", 1, 1, .signature = "iu"},
    {"__builtin_clzll", 1, 1, .signature = "iU"},
    {"__builtin_ctz", 1, 1, .signature = "iu"},
    {"__builtin_ctzll", 1, 1, .signature = "iU"},
};

const opw_function *opw_function_named(const char *name) {
  for (int i = 0; i < OPW_COUNT(functions); i++) {
    if (strcmp(functions[i].name, name) == 0) return &functions[i];
  }
  return NULL;
}

bool opw_function_is(const opw_function *function, const char *name) {
  return function && strcmp(function->name, name) == 0;
}
