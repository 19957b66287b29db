#include "check/compare.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "check/data.h"
#include "check/worker.h"

enum {
  /* A tie is broken the other way in about one round of four, so none outlasts this many. */
  ROUNDS = 64,
  STEEPEST = 16,   /* slope along a position, in products of two inputs */
  ROUNDINGS = 128, /* that a result may have been through, apart from those of a long sum */
};

/* A difference that the types do not explain. */
typedef struct {
  int output;
  int64_t at;
  double got, expected, excess;
  bool inexcusable;
} suspect;

typedef struct {
  opw_scope *scope;
  opw_expectation expected;
  double epsilon; /* of the least precise type that the kernel computes in */
  double biggest; /* the most elements in an input */
  double longest_axis, largest_real, largest_integer;
  /* An integer at its limit is rounded on its way to a real, which no nudge shows. */
  double integer_limit;
  bool integer_angles;
  bool finite, empty;
  bool may_overflow; /* on the way to a result that is in range */
  suspect *suspects;
  int count;
} comparison;

static bool is_8_bit_real(opw_dtype dtype) {
  return opw_dtype_is_real(dtype) && opw_dtype_size(dtype) == 1;
}

static void survey_input(comparison *c, const opw_tensor *tensor, bool free) {
  const opw_doubles numbers = opw_doubles_of(c->scope, tensor);
  const bool whole = !opw_is_inexact(tensor->dtype);
  c->epsilon = fmax(c->epsilon, opw_epsilon(opw_dtypes[tensor->dtype].acc));
  c->biggest = fmax(c->biggest, (double)numbers.count);
  c->empty |= !numbers.count;
  for (int axis = 0; axis < tensor->rank; axis++)
    c->longest_axis = fmax(c->longest_axis, (double)tensor->shape[axis]);
  double largest = 0;
  for (int64_t i = 0; i < numbers.count; i++) {
    c->finite &= isfinite(numbers.items[i]) != 0;
    if (isfinite(numbers.items[i])) largest = fmax(largest, fabs(numbers.items[i]));
  }
  if (!whole) c->largest_real = fmax(c->largest_real, largest);
  if (whole) c->largest_integer = fmax(c->largest_integer, largest);
  if (whole && free && largest > 2 / FLT_EPSILON)
    c->integer_limit = fmax(c->integer_limit, largest);
}

/* What cancellation may have hidden: numbers as large as the other results, or as the inputs. */
static double scale_of(opw_doubles numbers) {
  double sum = 0;
  for (int64_t i = 0; i < numbers.count; i++)
    sum += isfinite(numbers.items[i]) ? log2(1 + fabs(numbers.items[i])) : 0;
  return exp2(sum / (double)numbers.count);
}

static void compare_reals(comparison *c, int output, const opw_tensor *got,
                          const opw_tensor *expected) {
  const opw_doubles ours = opw_doubles_of(c->scope, got);
  const opw_doubles theirs = opw_doubles_of(c->scope, expected);
  const double terms = fmax(c->longest_axis, c->biggest / (double)ours.count);
  const double computing = fmax(c->epsilon, opw_epsilon(opw_dtypes[got->dtype].acc));
  const double relative = fmax(computing * (ROUNDINGS + terms / 4), c->expected.precision);
  const double angle = c->integer_angles ? computing * c->largest_integer : 0;
  /* Two units in the last place would be as much as half of an 8-bit real. */
  const double storing = (is_8_bit_real(got->dtype) ? 1 : 2) * opw_epsilon(got->dtype);
  const double largest = opw_largest(got->dtype);
  const double least = opw_dtypes[got->dtype].least;
  double scale = 1;
  bool scaled = false;
  for (int64_t i = 0; i < ours.count; i++) {
    const double a = ours.items[i];
    const double b = theirs.items[i];
    if (fabs(a - b) <= (relative + storing) * fabs(a) + relative + least && isfinite(a)) continue;
    const bool undefined = isnan(b) ? c->finite : c->empty && isinf(b);
    if (a == b || (isnan(a) && isnan(b)) || (c->expected.foreign && undefined)) continue;
    if ((c->finite || !c->expected.same_specials) &&
        ((isnan(a) && fabs(b) > largest) || (isnan(b) && fabs(a) >= largest)))
      continue;
    if (c->may_overflow && !(isfinite(a) && isfinite(b))) continue;
    if (c->expected.at_ties && (a != floor(a) || b != floor(b))) continue;
    if (!scaled) scale = fmax(scale_of(theirs), c->integer_limit);
    scaled = true;
    const double size = fmin(fabs(b), largest);
    const double excess =
        isnan(a) || isnan(b)
            ? INFINITY
            : fabs(copysign(fmin(fabs(a), largest), a) / 2 - copysign(size, b) / 2) * 2 -
                  (relative + storing) * size - least - relative * scale -
                  angle * fmax(scale, c->largest_real);
    if (excess > 0)
      *OPW_PUSH(c->scope, c->suspects, c->count) =
          (suspect){output, i, a, b, excess, c->expected.foreign && isnan(a) && c->finite};
  }
}

static void compare_integers(comparison *c, int output, const opw_tensor *got,
                             const opw_tensor *expected) {
  const opw_doubles ours = opw_doubles_of(c->scope, got);
  const opw_doubles theirs = opw_doubles_of(c->scope, expected);
  const size_t size = opw_dtype_size(got->dtype);
  for (int64_t i = 0; i < ours.count; i++) {
    if (memcmp((char *)got->data + (size_t)i * size, (char *)expected->data + (size_t)i * size,
               size) != 0)
      *OPW_PUSH(c->scope, c->suspects, c->count) =
          (suspect){output, i, ours.items[i], theirs.items[i], DBL_MIN};
  }
}

static bool is_identical(const opw_tensor *a, const opw_tensor *b) {
  return a->dtype == b->dtype && opw_same_shape(a, b) &&
         memcmp(a->data, b->data, (size_t)opw_bytes_of(a)) == 0;
}

/* Drops the suspects that have moved far enough. */
static void excuse(comparison *c, const opw_outcome *got, const opw_outcome *nudged) {
  int kept = 0;
  for (const suspect *s = c->suspects; s < c->suspects + c->count; s++) {
    const opw_tensor *tensor = &nudged->items[s->output].tensor;
    if (!tensor->data || !opw_same_shape(tensor, &got->items[s->output].tensor)) continue;

    bool excused = false;
    if (s->at == OPW_NO_INDEX) {
      excused = !s->inexcusable && !opw_is_inexact(tensor->dtype) &&
                !is_identical(tensor, &got->items[s->output].tensor);
    } else if (!s->inexcusable) {
      const double now = opw_number_at(tensor, s->at);
      const bool jumped = isnan(now) != isnan(s->got) || isinf(now) != isinf(s->got);
      excused =
          jumped ||
          fabs(now - s->got) *
                  (opw_dtype_size(tensor->dtype) == 2 || is_8_bit_real(tensor->dtype) ? 1.5 : 3) >=
              s->excess;
    }
    if (!excused) c->suspects[kept++] = *s;
  }
  c->count = kept;
}

static opw_difference describe(const comparison *c, const opw_outcome *got) {
  opw_scope *scope = c->scope;
  const suspect *s = c->suspects;
  const opw_output *output = &got->items[s->output];
  if (s->at == OPW_NO_INDEX) {
    return (opw_difference){output, s->at, opw_format(scope, "the shape of %s", output->name),
                            opw_shape_text(scope, &output->tensor),
                            opw_shape_text(scope, &c->expected.items[s->output].tensor)};
  }
  const opw_dtype dtype = output->tensor.dtype;
  const bool complex = opw_dtype_is_complex(dtype);
  const int digits = !opw_is_inexact(dtype) ? 20 : opw_epsilon(dtype) > DBL_EPSILON ? 7 : 15;
  const char *part = !complex ? "" : s->at & 1 ? "the imaginary part of " : "the real part of ";
  return (opw_difference){
      output, s->at,
      opw_format(scope, "%s%s", part,
                 opw_element_name(scope, output->name, &output->tensor, s->at >> complex)),
      opw_format(scope, "%.*g", digits, s->got), opw_format(scope, "%.*g", digits, s->expected)};
}

/* Whether the product of two of its finite numbers may be too large for a kernel. */
static bool is_huge(const comparison *c, const opw_tensor *result) {
  if (!result->data || !opw_is_inexact(result->dtype)) return false;
  const double limit =
      sqrt(c->epsilon > DBL_EPSILON ? FLT_MAX : opw_largest(opw_dtypes[result->dtype].acc));
  const opw_doubles numbers = opw_doubles_of(c->scope, result);
  for (int64_t i = 0; i < numbers.count; i++) {
    if (isfinite(numbers.items[i]) && fabs(numbers.items[i]) > limit) return true;
  }
  return false;
}

static void survey(comparison *c, opw_trial_call call, int result_count) {
  for (int i = 0; i < call.op->schema->input_count; i++) {
    const opw_tensor *tensor = NULL;
    for (int64_t item = 0; (tensor = opw_input_tensor(call.args, i, item)); item++)
      survey_input(c, tensor, opw_is_free(call.op->schema, i));
  }
  for (int i = 0; i < result_count && !c->expected.no_excuses; i++)
    c->may_overflow |= is_huge(c, &c->expected.items[i].tensor);
}

static void try_excuses(comparison *c, opw_trial_call call, const opw_outcome *got, opw_nudge least,
                        int rounds) {
  least.keeps_ties = c->expected.at_ties;
  for (int round = 0; c->count && round < rounds; round++) {
    opw_scope inner = opw_inner_scope(c->scope);
    const opw_trial_call near = {call.op, opw_nudged(&inner, call, least, round)};
    const opw_outcome nudged =
        opw_run_trial(&inner, near, (opw_manner){c->expected.fenced, OPW_FENCE_END});
    if (nudged.status == OPW_OK && nudged.count == got->count) excuse(c, got, &nudged);
    opw_scope_release(&inner);
  }
}

/* An offset that is added to a position keeps only the bits that the position leaves it. Moving
 * inputs that far would reorder a long axis, so it excuses only small differences among reals. */
static void try_as_offsets(comparison *c, opw_trial_call call, const opw_outcome *got) {
  const double lost = c->epsilon * c->longest_axis;
  for (const suspect *s = c->suspects; s < c->suspects + c->count; s++) {
    if (s->at == OPW_NO_INDEX || !opw_is_inexact(got->items[s->output].tensor.dtype) ||
        s->excess > STEEPEST * fmax(c->largest_real * c->largest_real, 4) * lost)
      return;
  }
  if (!call.op->schema->chosen) try_excuses(c, call, got, (opw_nudge){0, lost}, ROUNDS);
}

opw_difference opw_compare(opw_scope *scope, opw_trial_call call, const opw_outcome *got,
                           opw_expectation expected) {
  comparison c = {scope, expected, .integer_angles = call.op->schema->definition->integer_angles,
                  .finite = true};
  bool surveyed = false;
  for (int i = 0; i < got->count; i++) {
    const opw_tensor *ours = &got->items[i].tensor;
    const opw_tensor *theirs = &expected.items[i].tensor;
    if (!ours->data || !theirs->data || is_identical(ours, theirs)) continue;
    if (!surveyed) survey(&c, call, got->count);
    surveyed = true;
    if (!opw_same_shape(ours, theirs)) {
      *OPW_PUSH(scope, c.suspects, c.count) =
          (suspect){i, OPW_NO_INDEX, .inexcusable = !call.op->schema->chosen};
    } else {
      (opw_is_inexact(ours->dtype) ? compare_reals : compare_integers)(&c, i, ours, theirs);
    }
  }

  if (!expected.no_excuses) {
    try_excuses(&c, call, got, (opw_nudge){expected.precision}, ROUNDS);
    try_as_offsets(&c, call, got);
  }
  return c.count ? describe(&c, got) : (opw_difference){0};
}

bool opw_are_identical(const opw_output *a, const opw_output *b, int count) {
  for (int i = 0; i < count; i++) {
    if (!a[i].tensor.data != !b[i].tensor.data) return false;
    if (a[i].tensor.data && !is_identical(&a[i].tensor, &b[i].tensor)) return false;
  }
  return true;
}

bool opw_repeats(opw_scope *scope, opw_trial_call call, opw_manner manner, const opw_outcome *got,
                 int runs) {
  bool same = true;
  for (int run = 0; same && run < runs; run++) {
    opw_scope inner = opw_inner_scope(scope);
    const opw_outcome again = opw_run_trial(&inner, call, manner);
    same = again.status == got->status &&
           (again.status ||
            (again.count == got->count && opw_are_identical(again.items, got->items, got->count)));
    opw_scope_release(&inner);
  }
  return same;
}
