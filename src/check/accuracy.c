/* The inputs are exact, so the forward and backward calls in f32 show what the narrow ones lose.
 * Usually that is the last bits of a result which the forward kernel saves for the gradient. */
#include "check/accuracy.h"

#include <math.h>

#include "check/data.h"
#include "check/worker.h"

enum {
  ALLOWED_UNITS = 4, /* in the last place of the largest number that took part */
  LONGEST_CHAIN = 16,
  EXACT_CHAIN = 4,
  FAR_FROM_ZERO = 100,
};

/* A forward call, and its gradient or its tangent. */
typedef struct {
  opw_trial_call forward, backward;
  opw_outcome results, gradients;
} pass;

typedef struct {
  opw_scope *scope;
  opw_derivative derivative;
  pass narrow;
  opw_dtype dtype;   /* the least precise that it has */
  const char *moved; /* the input that is far from 0, or NULL */
} inquiry;

static bool is_narrow(opw_dtype dtype) { return opw_epsilon(dtype) > opw_epsilon(OPW_F32); }

static bool is_saved(const pass *p, int input) {
  return opw_find_entry(p->forward.op->schema->definition->outputs,
                        p->backward.op->schema->inputs[input].entry->name) != OPW_NO_INDEX;
}

static bool is_saved_narrow(const pass *p, int input) {
  const opw_tensor *first = opw_input_tensor(p->backward.args, input, 0);
  return first && is_narrow(first->dtype) && is_saved(p, input);
}

static bool saves_narrow(const pass *p) {
  bool saves = false;
  for (int i = 0; i < p->backward.op->schema->input_count; i++) saves |= is_saved_narrow(p, i);
  return saves;
}

/* What rounding may do to one of the gradients. Its terms are as large as the other inputs. If they
 * come from rounded results, their errors add up over a sum, or along an axis. */
static double allowance(const inquiry *q, int index, const opw_tensor *gradient) {
  const pass *p = &q->narrow;
  const opw_operand *own = NULL;
  if (q->derivative.link == OPW_GRAD &&
      !opw_target_of(p->forward, p->backward.op, &p->gradients, index, &own))
    return INFINITY;
  double scale = fmax(opw_magnitude(gradient), 1);
  double terms = 1;
  for (int axis = 0; axis < gradient->rank; axis++)
    terms = fmax(terms, fmin((double)gradient->shape[axis], LONGEST_CHAIN));
  const opw_schema *schema = p->forward.op->schema;
  for (int i = 0; i < schema->input_count; i++) {
    const opw_tensor *input = NULL;
    for (int64_t item = 0; (input = opw_input_tensor(p->forward.args, i, item)); item++) {
      terms = fmax(terms, (double)opw_elements(input) / (double)opw_elements(gradient));
      if (&schema->inputs[i] != own && opw_is_inexact(input->dtype))
        scale = fmax(scale, opw_magnitude(input));
    }
  }
  if (!saves_narrow(p)) terms = fmin(terms, EXACT_CHAIN);
  return ALLOWED_UNITS * opw_epsilon(q->dtype) * scale * sqrt(terms);
}

static const char *advice(const inquiry *q) {
  const opw_schema *backward = q->narrow.backward.op->schema;
  opw_words saved = {0};
  for (int i = 0; i < backward->input_count; i++) {
    if (is_saved_narrow(&q->narrow, i))
      opw_words_add(q->scope, &saved, backward->inputs[i].entry->name);
  }
  if (!saved.count) return "keep every step of both kernels in T_acc";
  return opw_format(q->scope,
                    "%s saves %s in %s: declare that T_acc in both operators, or work it out again "
                    "in the %s's kernel",
                    opw_short_name(q->narrow.forward.op->schema->name),
                    opw_words_join(q->scope, saved, " and "), opw_dtype_name(q->dtype),
                    opw_derivative_noun(q->derivative));
}

static _Noreturn void report(const inquiry *q, int index, int64_t at, double error) {
  const opw_output *output = &q->narrow.gradients.items[index];
  const double rounding = opw_epsilon(q->dtype) / 2 * opw_magnitude(&output->tensor);
  opw_set_stage("%s", "");
  opw_rule(OPW_GRADIENT,
           "inaccurate %s: %s%s gives %s = %.4g, with an error of %.2g where %s allows %.2g; %s",
           opw_derivative_noun(q->derivative),
           q->moved ? opw_format(q->scope, "with %s near %d, ", q->moved, FAR_FROM_ZERO) : "",
           opw_short_name(q->narrow.backward.op->schema->name),
           opw_element_name(q->scope, output->name, &output->tensor,
                            at >> opw_dtype_is_complex(output->tensor.dtype)),
           opw_number_at(&output->tensor, at), error, opw_dtype_name(q->dtype), rounding,
           advice(q));
}

/* Given the gradients of the wide pass; or those with the saved results one unit up, and one down.
 */
static void judge(const inquiry *q, const opw_outcome *other, const opw_outcome *opposite) {
  const opw_outcome *got = &q->narrow.gradients;
  if (!opw_has_same_shapes(got, other) || (opposite && !opw_has_same_shapes(got, opposite))) return;
  for (int i = 0; i < got->count; i++) {
    const opw_tensor *ours = &got->items[i].tensor;
    if (!ours->data || !opw_is_inexact(ours->dtype) || !isfinite(opw_magnitude(ours))) continue;
    const double allowed = allowance(q, i, &other->items[i].tensor);
    for (int64_t at = 0, count = opw_number_count(ours); at < count; at++) {
      const double value = opw_number_at(ours, at);
      const double theirs = opw_number_at(&other->items[i].tensor, at);
      if (value == 0 || theirs == 0) continue; /* as on the two sides of a kink */
      double error = fabs(theirs - value);
      if (opposite) {
        const double back = value - opw_number_at(&opposite->items[i].tensor, at);
        error = back * (theirs - value) > 0 ? fmin(error, fabs(back)) / 2 : 0;
      }
      if (error > allowed) report(q, i, at, error);
    }
  }
}

/* Otherwise the forward kernel rounds as it goes, and is at another point in each type. */
static bool differs_only_by_rounding(const inquiry *q, const opw_outcome *wide) {
  if (!opw_has_same_shapes(&q->narrow.results, wide)) return false;
  for (int i = 0; i < wide->count; i++) {
    const opw_tensor *ours = &q->narrow.results.items[i].tensor;
    const double unit = opw_is_inexact(ours->dtype) ? opw_epsilon(q->dtype) : 0;
    for (int64_t at = 0, count = ours->data ? opw_number_count(ours) : 0; at < count; at++) {
      const double exact = opw_number_at(&wide->items[i].tensor, at);
      if (!(fabs(opw_number_at(ours, at) - exact) <= 2 * unit * fmax(fabs(exact), 1))) return false;
    }
  }
  return true;
}

/* With the same d_ inputs as the narrow pass. False if it says nothing about that one. */
static bool run_wide(const inquiry *q, uint64_t seed, pass *wide) {
  opw_scope *scope = q->scope;
  const opw_op *gradient = q->narrow.backward.op;
  wide->forward = opw_widened(scope, q->narrow.forward, OPW_F32);
  wide->results = opw_run_trial(scope, wide->forward, (opw_manner){0});
  if (!differs_only_by_rounding(q, &wide->results)) return false;
  wide->backward = opw_derivative_from(scope, wide->forward, &wide->results, q->derivative, seed);
  wide->backward.args = opw_copy_arguments(scope, wide->backward);
  for (int i = 0; i < gradient->schema->input_count; i++) {
    opw_tensor *to = NULL;
    for (int64_t item = 0; (to = opw_input_tensor(wide->backward.args, i, item)); item++) {
      const opw_tensor *from = opw_input_tensor(q->narrow.backward.args, i, item);
      if (!is_saved(wide, i) && opw_is_inexact(to->dtype))
        *to = opw_tensor_like(scope, to, to->dtype, opw_doubles_of(scope, from).items);
    }
  }
  wide->gradients = opw_run_trial(scope, wide->backward, (opw_manner){0});
  return true;
}

/* A copy, such as a maximum, has lost nothing. */
static bool is_among_inputs(opw_trial_call call, double value) {
  for (int i = 0; i < call.op->schema->input_count; i++) {
    const opw_tensor *input = NULL;
    for (int64_t item = 0; (input = opw_input_tensor(call.args, i, item)); item++) {
      for (int64_t at = 0, count = opw_number_count(input); at < count; at++) {
        if (opw_number_at(input, at) == value) return true;
      }
    }
  }
  return false;
}

/* The gradients with the first element of a saved result moved by a unit in its last place. */
static opw_outcome with_saved_moved(const inquiry *q, int input, double sign) {
  const opw_trial_call call = {q->narrow.backward.op,
                               opw_copy_arguments(q->scope, q->narrow.backward)};
  opw_tensor *saved = opw_input_tensor(call.args, input, 0);
  const opw_doubles numbers = opw_doubles_of(q->scope, saved);
  *numbers.items += sign * opw_epsilon(saved->dtype) * exp2(logb(*numbers.items));
  *saved = opw_tensor_like(q->scope, saved, saved->dtype, numbers.items);
  return opw_run_trial(q->scope, call, (opw_manner){0});
}

/* For a saved result that the operator has in no wider type. */
static void try_last_bit(const inquiry *q, int input) {
  const opw_tensor *saved = opw_input_tensor(q->narrow.backward.args, input, 0);
  if (!opw_elements(saved) || is_among_inputs(q->narrow.forward, opw_number_at(saved, 0))) return;
  const opw_outcome up = with_saved_moved(q, input, 1);
  const opw_outcome down = with_saved_moved(q, input, -1);
  judge(q, &up, &down);
}

static void check_at(opw_scope *scope, opw_trial_call forward, opw_derivative derivative,
                     uint64_t seed, const char *moved) {
  inquiry q = {scope, derivative, {forward}, OPW_F32, moved};
  const opw_op *gradient = derivative.op;
  pass *narrow = &q.narrow;
  narrow->results = opw_run_trial(scope, forward, (opw_manner){0});
  if (narrow->results.status) return;
  narrow->backward = opw_derivative_from(scope, forward, &narrow->results, derivative, seed);
  for (int i = 0; i < gradient->schema->input_count; i++) {
    const opw_tensor *first = opw_input_tensor(narrow->backward.args, i, 0);
    if (first && opw_epsilon(first->dtype) > opw_epsilon(q.dtype)) q.dtype = first->dtype;
  }
  if (!is_narrow(q.dtype)) return;
  narrow->gradients = opw_run_trial(scope, narrow->backward, (opw_manner){0});
  pass wide;
  if (!run_wide(&q, seed, &wide)) return;
  judge(&q, &wide.gradients, NULL);
  for (int i = 0; i < gradient->schema->input_count; i++) {
    if (is_saved_narrow(&wide, i)) try_last_bit(&q, i);
  }
}

void opw_check_accuracy(opw_scope *scope, opw_trial_call forward, opw_derivative derivative,
                        uint64_t seed) {
  check_at(scope, forward, derivative, seed, NULL);
  const char *moved = opw_move_input(scope, &forward, seed, 1, FAR_FROM_ZERO);
  if (moved) check_at(scope, forward, derivative, seed, moved);
}
