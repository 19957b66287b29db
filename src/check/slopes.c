/* The loss is the sum of each output times its d_. Its slopes are taken in the widest types that
 * the operator has, at the very values that the gradient was given in its own types. */
#include "check/slopes.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "check/compare.h"
#include "check/data.h"
#include "check/gradient.h"
#include "check/worker.h"
#include "sampling/random.h"

enum {
  WORK_PER_INPUT = 16000, /* decides how many elements are probed */
  LEAST_PROBES = 4,
  NOT_FINITE_PROBES = 8,
  FINER_STEPS = 8,
  CONFIRMATIONS = 4, /* at points nearby, where ties are broken */
};

/* A forward call, its gradient, and the same call in wide types. */
typedef struct {
  opw_scope *scope;
  opw_trial_call backward, wide;
  opw_outcome gradients, base;
  opw_doubles *weights,
      *values;    /* for each forward result; no weights if the gradient takes none */
  double epsilon; /* of the least precise wide result */
  double floor;   /* the largest term of the loss */
  bool overflows; /* some forward result is not finite, which may spread to any gradient */
} point;

static bool visit(point *p, opw_scope *scope, opw_trial_call forward, const opw_op *gradient,
                  uint64_t seed) {
  const opw_outcome outcome = opw_run_trial(scope, forward, (opw_manner){0});
  if (outcome.status) return false;
  const opw_trial_call backward = opw_backward_from(scope, forward, &outcome, gradient, seed);
  *p = (point){scope, backward, opw_widened(scope, forward, OPW_F64),
               opw_run_trial(scope, backward, (opw_manner){0}), .floor = 1};
  p->base = opw_run_trial(scope, p->wide, (opw_manner){0});
  if (p->gradients.status || !opw_has_same_shapes(&outcome, &p->base)) return false;
  p->weights = OPW_NEW(scope, opw_doubles, outcome.count);
  p->values = OPW_NEW(scope, opw_doubles, outcome.count);
  for (int i = 0; i < outcome.count && i < p->base.count; i++) {
    const opw_tensor *result = &p->base.items[i].tensor;
    if (!opw_takes_gradient_of(gradient, forward.op->schema, &outcome.items[i])) continue;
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
static slope one_sided(const point *p, const opw_tensor *input, int64_t at, double x, double step) {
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
      if (now.items[j] == before) continue;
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

static slopes both_sides(const point *p, const opw_tensor *input, int64_t at, double step) {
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

/* The slope, if it is well defined and is not `claimed`; else NaN. Where a function is smooth, its
 * slope does not depend on the step, and the gap between the two sides halves with the step. */
static double contradiction(const point *p, const opw_tensor *input, int64_t at, double claimed,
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

/* Rounding in the gradient's own types may explain it yet. */
static opw_difference probe(const point *p, int index, int64_t at) {
  const opw_operand *rule = NULL;
  const opw_tensor *input = opw_target_of(p->wide, p->backward.op, &p->gradients, index, &rule);
  const opw_tensor *claimed = &p->gradients.items[index].tensor;
  if (!input || !opw_is_inexact(input->dtype) || !opw_same_shape(input, claimed))
    return (opw_difference){0};
  const double found = contradiction(p, input, at, opw_number_at(claimed, at), 1);
  if (isnan(found)) return (opw_difference){0};
  opw_output *expected = OPW_NEW(p->scope, opw_output, p->gradients.count);
  const opw_doubles numbers = opw_doubles_of(p->scope, claimed);
  numbers.items[at] = found;
  expected[index].tensor = opw_tensor_like(
      p->scope, claimed, opw_dtype_is_complex(claimed->dtype) ? OPW_C128 : OPW_F64, numbers.items);
  return opw_compare(p->scope, p->backward, &p->gradients, (opw_expectation){expected});
}

static bool is_confirmed(opw_scope *scope, opw_trial_call forward, const opw_op *gradient,
                         uint64_t seed, int index, int64_t at) {
  int confirmed = 0;
  for (int round = 0; confirmed < CONFIRMATIONS && round < 4 * CONFIRMATIONS; round++) {
    const opw_trial_call near = {forward.op, opw_nudged(scope, forward, (opw_nudge){0}, round)};
    point p;
    if (!visit(&p, scope, near, gradient, seed + (uint64_t)round + 1)) continue;
    if (!probe(&p, index, at).output) return false;
    confirmed++;
  }
  return true;
}

void opw_check_slopes(opw_scope *scope, opw_trial_call forward, const opw_op *gradient,
                      uint64_t seed, int64_t work) {
  point p;
  if (!visit(&p, scope, forward, gradient, seed)) return;
  uint64_t random = seed;
  const int64_t probes = LEAST_PROBES + WORK_PER_INPUT / (work + 100);
  for (int i = 0; i < p.gradients.count; i++) {
    const opw_tensor *claimed = &p.gradients.items[i].tensor;
    const int64_t count = claimed->data ? opw_number_count(claimed) : 0;
    for (int64_t n = 0; n < probes && n < count; n++) {
      const int64_t at = count <= probes || n == 0 ? n
                         : n == 1                  ? count - 1
                                                   : opw_random_below(&random, count);
      const opw_difference wrong = probe(&p, i, at);
      if (!wrong.output || !is_confirmed(scope, forward, gradient, seed, i, at)) continue;
      opw_set_stage("%s", "");
      opw_rule(OPW_GRADIENT, "wrong gradient: %s gives %s = %s, but finite differences give %.6g",
               opw_short_name(gradient->schema->name), wrong.subject, wrong.got,
               strtod(wrong.expected, NULL));
    }
  }
}

/* Whether the slopes on both sides are below `most`, and do not grow as the step shrinks. They
 * need not agree: at a kink any number between them will do, but NaN will not. */
static bool has_finite_slopes(const point *p, const opw_tensor *input, int64_t at, double most) {
  const double step = first_step(fmax(p->epsilon, opw_epsilon(input->dtype)));
  const slopes coarse = both_sides(p, input, at, step);
  const slopes fine = both_sides(p, input, at, step / 16);
  const double steepest = fabs(coarse.central) + fabs(coarse.bend) / 2;
  return steepest < most && fine.noise < (steepest + 1) / 4 &&
         fabs(fine.central) + fabs(fine.bend) / 2 <= 1.1 * steepest + fine.noise;
}

static int count_infinite_inputs(opw_trial_call call) {
  int count = 0;
  for (int i = 0; i < call.op->schema->input_count; i++) {
    const opw_tensor *input = NULL;
    for (int64_t item = 0; (input = opw_input_tensor(call.args, i, item)); item++)
      count += !isfinite(opw_magnitude(input));
  }
  return count;
}

/* Whether -inf leaves some of its elements out of a reduction, as it does among logits. No other
 * infinity has a gradient that anyone relies on. */
static bool is_masked(const point *p, const opw_tensor *input) {
  const int64_t count = opw_number_count(input);
  int64_t masked = 0;
  for (int64_t at = 0; at < count; at++) {
    if (!(opw_number_at(input, at) < INFINITY)) return false;
    masked += opw_number_at(input, at) == -INFINITY;
  }
  bool reduces = false;
  for (int i = 0; i < p->base.count; i++)
    reduces |= p->values[i].count && p->values[i].count < count;
  return reduces && masked && masked < count;
}

static void check_finite_at(opw_scope *scope, opw_trial_call forward, const opw_op *gradient,
                            uint64_t seed) {
  point p;
  if (!visit(&p, scope, forward, gradient, seed) || p.overflows || p.floor > sqrtf(FLT_MAX)) return;
  const int infinite_inputs = count_infinite_inputs(forward);
  for (int i = 0; i < p.gradients.count; i++) {
    const opw_operand *rule = NULL;
    const opw_tensor *input = opw_target_of(p.wide, gradient, &p.gradients, i, &rule);
    const opw_output *claimed = &p.gradients.items[i];
    if (!input || !opw_is_inexact(input->dtype) || !opw_same_shape(input, &claimed->tensor))
      continue;
    if (infinite_inputs && (infinite_inputs > 1 || !is_masked(&p, input))) continue;
    const double most = fmin(opw_largest(claimed->tensor.dtype) / 16, sqrtf(FLT_MAX));
    const int64_t count = opw_number_count(input);
    for (int64_t at = 0, probes = 0; at < count && probes < NOT_FINITE_PROBES; at++) {
      const double value = opw_number_at(&claimed->tensor, at);
      probes += !isfinite(value);
      if (isfinite(value) ||
          (isfinite(opw_number_at(input, at)) && !has_finite_slopes(&p, input, at, most)))
        continue;
      const int64_t element = at >> opw_dtype_is_complex(input->dtype);
      opw_set_stage("%s", "");
      opw_rule(OPW_GRADIENT,
               "%s gives %s = %g where %s is %g, though the result and its slope are finite; "
               "see that no step overflows or divides by zero",
               opw_short_name(gradient->schema->name),
               opw_element_name(scope, claimed->name, input, element), isnan(value) ? NAN : value,
               opw_element_name(scope, rule->entry->name, input, element),
               opw_number_at(input, at));
    }
  }
}

void opw_check_finite_gradient(opw_scope *scope, opw_trial_call forward, const opw_op *gradient,
                               uint64_t seed) {
  check_finite_at(scope, forward, gradient, seed);
  /* Where a norm is 0; and far enough for an exponential to overflow in f32, or in f64. */
  static const double factors[] = {0, 100, 1000};
  if (opw_move_input(scope, &forward, seed, factors[seed % OPW_COUNT(factors)], 0))
    check_finite_at(scope, forward, gradient, seed);
}
