#include "check/differences.h"

#include <float.h>
#include <math.h>

#include "check/worker.h"

enum { FINER_STEPS = 8 };

bool opw_visit(opw_point *p, opw_scope *scope, opw_trial_call forward, opw_derivative derivative,
               uint64_t seed) {
  const opw_outcome outcome = opw_run_trial(scope, forward, (opw_manner){0});
  if (outcome.status) return false;
  const opw_trial_call call = opw_derivative_from(scope, forward, &outcome, derivative, seed);
  *p = (opw_point){scope,
                   derivative,
                   call,
                   opw_widened(scope, forward, OPW_F64),
                   opw_run_trial(scope, call, (opw_manner){0}),
                   .floor = 1};
  p->base = opw_run_trial(scope, p->wide, (opw_manner){0});
  if (p->claims.status || !opw_has_same_shapes(&outcome, &p->base)) return false;
  p->weights = OPW_NEW(scope, opw_doubles, outcome.count);
  p->values = OPW_NEW(scope, opw_doubles, outcome.count);
  for (int i = 0; i < outcome.count && i < p->base.count; i++) {
    const opw_tensor *result = &p->base.items[i].tensor;
    if (!opw_follows_result(derivative, forward.op->schema, &outcome.items[i])) continue;
    const opw_tensor weights = opw_weights_of(scope, &outcome, i, seed);
    p->weights[i] = opw_doubles_of(scope, &weights);
    p->values[i] = opw_doubles_of(scope, result);
    p->epsilon = fmax(p->epsilon, opw_epsilon(result->dtype));
    for (int64_t at = 0; at < p->values[i].count; at++) {
      if (isnan(p->values[i].items[at])) return false; /* outside the function's domain */
      p->overflows |= !isfinite(opw_number_at(&outcome.items[i].tensor, at));
      if (isfinite(p->values[i].items[at])) p->floor = fmax(p->floor, fabs(p->values[i].items[at]));
    }
  }
  /* Beside results this large, an infinite one has overflowed, and only seems to have no slope. */
  return !p->overflows || p->floor < sqrtf(FLT_MAX);
}

typedef struct {
  double value, noise; /* NaN if the operator refused, or changed a shape */
} slope;

/* Only the results that change take part, so the others add no rounding. */
static slope one_sided(const opw_point *p, const opw_tensor *input, int64_t at, double x,
                       double step) {
  opw_scope scope = opw_inner_scope(p->scope);
  opw_set_number(input, at, x + step);
  step = opw_number_at(input, at) - x;
  const opw_outcome moved = opw_run_trial(&scope, p->wide, (opw_manner){0});
  opw_set_number(input, at, x);
  const bool alike = opw_has_same_shapes(&moved, &p->base);
  double change = alike ? 0 : NAN;
  double squares = p->floor * p->floor;
  for (int i = 0; alike && i < moved.count; i++) {
    if (!p->weights[i].count) continue;
    const opw_doubles now = opw_doubles_of(&scope, &moved.items[i].tensor);
    for (int64_t j = 0; j < now.count; j++) {
      const double before = p->values[i].items[j];
      if (now.items[j] == before || p->weights[i].items[j] == 0) continue;
      change += p->weights[i].items[j] * (now.items[j] - before);
      squares += before * before;
    }
  }
  opw_scope_release(&scope);
  return (slope){change / step, 2 * p->epsilon * sqrt(squares) / fabs(step)};
}

typedef struct {
  double central, bend, noise;
} slopes;

static slopes both_sides(const opw_point *p, const opw_tensor *input, int64_t at, double step) {
  const double x = opw_number_at(input, at);
  step *= fmax(fabs(x), 0.25);
  const slope right = one_sided(p, input, at, x, step);
  const slope left = one_sided(p, input, at, x, -step);
  return (slopes){(right.value + left.value) / 2, right.value - left.value,
                  fmax(right.noise, left.noise)};
}

static double first_step(double epsilon) {
  return epsilon < opw_epsilon(OPW_F32)    ? 0x1p-13
         : epsilon == opw_epsilon(OPW_F32) ? 0x1p-6
                                           : 0x1p-2;
}

double opw_step_for(const opw_point *p, const opw_tensor *input) {
  return first_step(fmax(p->epsilon, opw_epsilon(input->dtype)));
}

/* Where a function is smooth, its slope does not depend on the step, and the gap between the two
 * sides halves with the step. */
static double contradiction(const opw_point *p, const opw_tensor *input, int64_t at, double claimed,
                            double zoom) {
  const double epsilon = fmax(p->epsilon, opw_epsilon(input->dtype));
  const bool precise = epsilon < opw_epsilon(OPW_F32);
  double step = first_step(epsilon) / zoom;
  const double allowed = precise ? 1e-5 : 1e-3;
  if (p->overflows && !isfinite(claimed)) return NAN;
  const slopes coarse = both_sides(p, input, at, step);
  if (!isfinite(coarse.central)) return NAN;
  if (fabs(claimed - coarse.central) <= allowed * fabs(coarse.central) + coarse.noise) {
    opw_own_verdict()->slopes++;
    return NAN;
  }
  const slopes fine = both_sides(p, input, at, step /= 2);
  const double gap = isfinite(claimed) ? fabs(claimed - fine.central) : fabs(fine.central) + 1;
  const double doubt = fabs(coarse.central - fine.central) + fabs(coarse.bend - 2 * fine.bend);
  const double rounding = 2 * fine.noise + allowed * fabs(fine.central);
  if (!(gap > 6 * doubt + rounding)) {
    const bool curves_sharply = zoom == 1 && doubt > 64 * fine.noise && gap > rounding;
    return curves_sharply ? contradiction(p, input, at, claimed, 32) : NAN;
  }
  /* Many kinks close together, as in a sort, pass for a smooth function until the step is finer. */
  for (int i = 0; i < FINER_STEPS; i++) {
    const slopes finer = both_sides(p, input, at, step /= 4);
    if (!(finer.noise < gap / 2)) break;
    if (!(fabs(finer.central - fine.central) + fabs(finer.bend) / 4 < gap / 4 + finer.noise))
      return NAN;
  }
  opw_own_verdict()->slopes++;
  return fine.central;
}

double opw_contradiction(const opw_point *p, const opw_tensor *input, int64_t at, double claimed) {
  return contradiction(p, input, at, claimed, 1);
}

bool opw_has_finite_slopes(const opw_point *p, const opw_tensor *input, int64_t at, double most) {
  const double step = opw_step_for(p, input);
  const slopes coarse = both_sides(p, input, at, step);
  const slopes fine = both_sides(p, input, at, step / 16);
  const double steepest = fabs(coarse.central) + fabs(coarse.bend) / 2;
  return steepest < most && fine.noise < (steepest + 1) / 4 &&
         fabs(fine.central) + fabs(fine.bend) / 2 <= 1.1 * steepest + fine.noise;
}

opw_difference opw_unexplained(const opw_point *p, int index, int64_t at, double found) {
  const opw_tensor *claimed = &p->claims.items[index].tensor;
  opw_output *expected = OPW_NEW(p->scope, opw_output, p->claims.count);
  const opw_doubles numbers = opw_doubles_of(p->scope, claimed);
  numbers.items[at] = found;
  expected[index].tensor = opw_tensor_like(
      p->scope, claimed, opw_dtype_is_complex(claimed->dtype) ? OPW_C128 : OPW_F64, numbers.items);
  return opw_compare(p->scope, p->call, &p->claims, (opw_expectation){expected});
}
