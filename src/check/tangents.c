#include "check/tangents.h"

#include <float.h>
#include <math.h>

#include "check/worker.h"

enum { MOST_SLOPES_OF_A_RESULT = 64, NOT_FINITE_PROBES = 4 };

typedef struct {
  const char *name;
  opw_tensor *tangent; /* in the point's call; NULL past the last */
  opw_tensor *primal;  /* in its wide call */
} pair;

static pair pair_at(const opw_point *p, int index) {
  const opw_schema *forward = p->wide.op->schema;
  const opw_schema *schema = p->call.op->schema;
  for (int i = 0; i < schema->input_count; i++) {
    const opw_gradient_source source = opw_source_for(OPW_TANGENT, forward, schema, i);
    if (source.kind != OPW_FROM_INCOMING) continue;
    opw_tensor *tangent = NULL;
    for (int64_t item = 0; (tangent = opw_input_tensor(p->call.args, i, item)); item++) {
      if (opw_is_inexact(tangent->dtype) && !index--)
        return (pair){schema->inputs[i].entry->name, tangent,
                      opw_input_tensor(p->wide.args, source.index, item)};
    }
  }
  return (pair){0};
}

int opw_count_tangent_inputs(const opw_point *p) {
  int count = 0;
  while (pair_at(p, count).tangent) count++;
  return count;
}

const opw_tensor *opw_tangent_input(const opw_point *p, int index) {
  return pair_at(p, index).tangent;
}

/* One number among the claims, and the forward result that it belongs to. */
typedef struct {
  int claim, result;
  int64_t at;
} place;

/* OPW_NO_INDEX if there is nothing to judge the claim by. */
static int result_of(const opw_point *p, int claim) {
  const opw_output *given = &p->claims.items[claim];
  const int result = opw_primal_of(p->wide.op->schema, &p->base, p->call.op, given);
  return result != OPW_NO_INDEX && p->values[result].count == opw_number_count(&given->tensor)
             ? result
             : OPW_NO_INDEX;
}

/* The same point, at which that one number is the loss. */
static opw_point seen_at(const opw_point *p, place where) {
  opw_point one = *p;
  const int64_t count = p->values[where.result].count;
  one.weights = OPW_NEW(p->scope, opw_doubles, p->base.count);
  one.weights[where.result] = (opw_doubles){OPW_NEW(p->scope, double, count), count};
  one.weights[where.result].items[where.at] = 1;
  return one;
}

static opw_outcome run_with(const opw_point *p, const opw_tensor *input, int64_t at, double value) {
  const double kept = opw_number_at(input, at);
  opw_set_number(input, at, value);
  const opw_outcome outcome = opw_run_trial(p->scope, p->wide, (opw_manner){0});
  opw_set_number(input, at, kept);
  return outcome;
}

/* By one rough difference. What is not finite is left out: zero times an infinite slope elsewhere
 * is NaN, and no fault. */
static place most_wrong(const opw_point *p, const opw_tensor *input, int64_t at, double weight) {
  const double x = opw_number_at(input, at);
  const double step = opw_step_for(p, input) * fmax(fabs(x), 0.25);
  const opw_outcome right = run_with(p, input, at, x + step);
  const opw_outcome left = run_with(p, input, at, x - step);
  place worst = {OPW_NO_INDEX};
  if (!opw_has_same_shapes(&right, &p->base) || !opw_has_same_shapes(&left, &p->base)) return worst;
  double widest = -1;
  for (int i = 0; i < p->claims.count; i++) {
    const int result = result_of(p, i);
    if (result == OPW_NO_INDEX) continue;
    const opw_doubles claimed = opw_doubles_of(p->scope, &p->claims.items[i].tensor);
    const opw_doubles high = opw_doubles_of(p->scope, &right.items[result].tensor);
    const opw_doubles low = opw_doubles_of(p->scope, &left.items[result].tensor);
    for (int64_t j = 0; j < claimed.count; j++) {
      const double gap =
          fabs(claimed.items[j] / weight - (high.items[j] - low.items[j]) / 2 / step);
      if (!isfinite(gap) || gap <= widest) continue;
      widest = gap;
      worst = (place){i, result, j};
    }
  }
  return worst;
}

/* In that scope, the point at which each tangent is zero but for this number. */
static opw_point alone(opw_scope *scope, const opw_point *p, int index, int64_t at) {
  opw_point one = *p;
  one.scope = scope;
  one.call.args = opw_copy_arguments(scope, p->call);
  opw_tensor *tangent = NULL;
  for (int i = 0; (tangent = pair_at(&one, i).tangent); i++) {
    const opw_tensor whole = *tangent;
    *tangent = opw_tensor_like(scope, &whole, whole.dtype, NULL);
    if (i == index) opw_set_number(tangent, at, opw_number_at(&whole, at));
  }
  one.claims = opw_run_trial(scope, one.call, (opw_manner){0});
  return one;
}

static opw_difference probe_in(opw_scope *scope, const opw_point *p, int index, int64_t at) {
  const pair moved = pair_at(p, index);
  const double weight = opw_number_at(moved.tangent, at);
  opw_point one = alone(scope, p, index, at);
  if (one.claims.status) return (opw_difference){0};
  const place worst = most_wrong(&one, moved.primal, at, weight);
  if (worst.claim == OPW_NO_INDEX) return (opw_difference){0};
  one = seen_at(&one, worst);
  const double claimed = opw_number_at(&one.claims.items[worst.claim].tensor, worst.at);
  const double slope = opw_contradiction(&one, moved.primal, at, claimed / weight);
  if (isnan(slope)) return (opw_difference){0};
  opw_difference wrong = opw_unexplained(&one, worst.claim, worst.at, slope * weight);
  if (!wrong.output) return wrong;
  const char *element = opw_element_name(scope, moved.name, moved.tangent,
                                         at >> opw_dtype_is_complex(moved.tangent->dtype));
  return (opw_difference){&p->claims.items[worst.claim], wrong.at,
                          opw_format(p->scope, "%s", wrong.subject),
                          opw_format(p->scope, "%s when %s is %g and the other tangents are 0",
                                     wrong.got, element, weight),
                          opw_format(p->scope, "%s", wrong.expected)};
}

opw_difference opw_probe_tangent(const opw_point *p, int index, int64_t at) {
  opw_scope scope = opw_inner_scope(p->scope);
  const opw_difference wrong = probe_in(&scope, p, index, at);
  opw_scope_release(&scope);
  return wrong;
}

static bool are_all_finite(const opw_point *p, place where, int64_t slopes) {
  const opw_point one = seen_at(p, where);
  const double largest = opw_largest(p->claims.items[where.claim].tensor.dtype);
  const double most = fmin(largest / 16, sqrtf(FLT_MAX)) / (double)slopes;
  const opw_tensor *input = NULL;
  for (int i = 0; (input = pair_at(p, i).primal); i++) {
    for (int64_t at = 0, count = opw_number_count(input); at < count; at++) {
      if (!opw_has_finite_slopes(&one, input, at, most)) return false;
    }
  }
  return true;
}

void opw_check_finite_tangent(const opw_point *p) {
  int64_t slopes = 0;
  for (int i = 0; pair_at(p, i).tangent; i++) slopes += opw_number_count(pair_at(p, i).tangent);
  if (!slopes || slopes > MOST_SLOPES_OF_A_RESULT) return;
  for (int i = 0, probes = 0; i < p->claims.count; i++) {
    const opw_output *claim = &p->claims.items[i];
    const int result = result_of(p, i);
    const int64_t count = result == OPW_NO_INDEX ? 0 : p->values[result].count;
    for (int64_t at = 0; at < count && probes < NOT_FINITE_PROBES; at++) {
      const double value = opw_number_at(&claim->tensor, at);
      probes += !isfinite(value);
      if (isfinite(value) || !are_all_finite(p, (place){i, result, at}, slopes)) continue;
      opw_set_stage("%s", "");
      opw_rule(OPW_GRADIENT,
               "%s gives %s = %g, though the result, %g, and its slopes are finite; see that no "
               "step overflows or divides by zero",
               opw_short_name(p->call.op->schema->name),
               opw_element_name(p->scope, claim->name, &claim->tensor,
                                at >> opw_dtype_is_complex(claim->tensor.dtype)),
               isnan(value) ? NAN : value, p->values[result].items[at]);
    }
  }
}
