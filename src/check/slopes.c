#include "check/slopes.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "check/differences.h"
#include "check/tangents.h"
#include "check/worker.h"
#include "sampling/random.h"

enum {
  WORK_PER_INPUT = 16000, /* decides how many elements are probed */
  LEAST_PROBES = 4,
  NOT_FINITE_PROBES = 8,
  CONFIRMATIONS = 4, /* at points nearby, where ties are broken */
};

/* The inputs are counted by a gradient's results, or as opw_tangent_input does. */
static int count_probed(const opw_point *p) {
  return p->derivative.link == OPW_GRAD ? p->claims.count : opw_count_tangent_inputs(p);
}

static const opw_tensor *probed(const opw_point *p, int index) {
  return p->derivative.link == OPW_GRAD ? &p->claims.items[index].tensor
                                        : opw_tangent_input(p, index);
}

static opw_difference probe(const opw_point *p, int index, int64_t at) {
  if (p->derivative.link == OPW_TANGENT) return opw_probe_tangent(p, index, at);
  const opw_operand *rule = NULL;
  const opw_tensor *input = opw_target_of(p->wide, p->call.op, &p->claims, index, &rule);
  const opw_tensor *claimed = &p->claims.items[index].tensor;
  if (!input || !opw_is_inexact(input->dtype) || !opw_same_shape(input, claimed))
    return (opw_difference){0};
  const double found = opw_contradiction(p, input, at, opw_number_at(claimed, at));
  return isnan(found) ? (opw_difference){0} : opw_unexplained(p, index, at, found);
}

static bool is_confirmed(opw_scope *scope, opw_trial_call forward, opw_derivative derivative,
                         uint64_t seed, int index, int64_t at) {
  int confirmed = 0;
  for (int round = 0; confirmed < CONFIRMATIONS && round < 4 * CONFIRMATIONS; round++) {
    const opw_trial_call near = {forward.op, opw_nudged(scope, forward, (opw_nudge){0}, round)};
    opw_point p;
    if (!opw_visit(&p, scope, near, derivative, seed + (uint64_t)round + 1)) continue;
    if (!probe(&p, index, at).output) return false;
    confirmed++;
  }
  return true;
}

void opw_check_slopes(opw_scope *scope, opw_trial_call forward, opw_derivative derivative,
                      uint64_t seed, int64_t work) {
  opw_point p;
  if (!opw_visit(&p, scope, forward, derivative, seed)) return;
  uint64_t random = seed;
  const int64_t probes = LEAST_PROBES + WORK_PER_INPUT / (work + 100);
  for (int i = 0, inputs = count_probed(&p); i < inputs; i++) {
    const opw_tensor *input = probed(&p, i);
    const int64_t count = input->data ? opw_number_count(input) : 0;
    for (int64_t n = 0; n < probes && n < count; n++) {
      const int64_t at = count <= probes || n == 0 ? n
                         : n == 1                  ? count - 1
                                                   : opw_random_below(&random, count);
      const opw_difference wrong = probe(&p, i, at);
      if (!wrong.output || !is_confirmed(scope, forward, derivative, seed, i, at)) continue;
      opw_set_stage("%s", "");
      opw_rule(OPW_GRADIENT, "wrong %s: %s gives %s = %s, but finite differences give %.6g",
               opw_derivative_noun(derivative), opw_short_name(derivative.op->schema->name),
               wrong.subject, wrong.got, strtod(wrong.expected, NULL));
    }
  }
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
static bool is_masked(const opw_point *p, const opw_tensor *input) {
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

static void check_finite_at(opw_scope *scope, opw_trial_call forward, opw_derivative derivative,
                            uint64_t seed) {
  opw_point p;
  if (!opw_visit(&p, scope, forward, derivative, seed) || p.overflows || p.floor > sqrtf(FLT_MAX))
    return;
  const int infinite_inputs = count_infinite_inputs(forward);
  if (derivative.link == OPW_TANGENT) {
    if (!infinite_inputs) opw_check_finite_tangent(&p);
    return;
  }
  const opw_op *gradient = derivative.op;
  for (int i = 0; i < p.claims.count; i++) {
    const opw_operand *rule = NULL;
    const opw_tensor *input = opw_target_of(p.wide, gradient, &p.claims, i, &rule);
    const opw_output *claimed = &p.claims.items[i];
    if (!input || !opw_is_inexact(input->dtype) || !opw_same_shape(input, &claimed->tensor))
      continue;
    if (infinite_inputs && (infinite_inputs > 1 || !is_masked(&p, input))) continue;
    const double most = fmin(opw_largest(claimed->tensor.dtype) / 16, sqrtf(FLT_MAX));
    const int64_t count = opw_number_count(input);
    for (int64_t at = 0, probes = 0; at < count && probes < NOT_FINITE_PROBES; at++) {
      const double value = opw_number_at(&claimed->tensor, at);
      probes += !isfinite(value);
      if (isfinite(value) ||
          (isfinite(opw_number_at(input, at)) && !opw_has_finite_slopes(&p, input, at, most)))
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

void opw_check_finite_derivative(opw_scope *scope, opw_trial_call forward,
                                 opw_derivative derivative, uint64_t seed) {
  check_finite_at(scope, forward, derivative, seed);
  /* Where a norm is 0; and far enough for an exponential to overflow in f32, or in f64. */
  static const double factors[] = {0, 100, 1000};
  if (opw_move_input(scope, &forward, seed, factors[seed % OPW_COUNT(factors)], 0))
    check_finite_at(scope, forward, derivative, seed);
}
