#include "runtime/api/fillers.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "schema/match/refuse.h"
#include "schema/rules/elements.h"

enum { MOST_DRAWS = 64, OTHER_ONE_IN = 4 };

typedef struct {
  opw_match *match;
  const opw_operand *input;
  opw_tensor tensor;
  uint64_t *state;
  int64_t count;
  bool real;
  bool ranged;        /* by the rule, and not by default */
  opw_slot low, high; /* doubles, with `high` left out; or integers, with it taken in */
  opw_contract rule;
} filler;

static uint64_t next_bits(const filler *f) { return opw_random_bits(f->state); }

static double next_unit(const filler *f) { return (double)(next_bits(f) >> 11) * 0x1p-53; }

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }

static opw_status narrow_range(filler *f, opw_formula low, opw_formula high) {
  if (!low.expr || (low.expr->reads | high.expr->reads) & f->match->absent) return OPW_OK;
  opw_slot from;
  opw_slot to;
  if (!opw_eval(f->match, low.expr, &from)) return opw_refuse_formula(f->match, low);
  if (!opw_eval(f->match, high.expr, &to)) return opw_refuse_formula(f->match, high);
  f->ranged = true;
  if (f->real) {
    f->low.real = fmax(f->low.real, from.real);
    f->high.real = fmin(f->high.real, to.real);
    return OPW_OK;
  }
  const bool whole = low.expr->type != OPW_FLOAT;
  f->low.integer = most(f->low.integer, whole ? from.integer : opw_whole_limit(from.real));
  f->high.integer = least(f->high.integer,
                          most(whole ? to.integer : opw_whole_limit(to.real), INT64_MIN + 1) - 1);
  return OPW_OK;
}

static opw_status find_range(filler *f) {
  if (f->real) {
    f->high.real = fmin(opw_dtypes[f->tensor.dtype].largest, 0x1p1022); /* the span is finite */
    f->low.real = -f->high.real;
  } else {
    opw_integer_limits(f->tensor.dtype, &f->low.integer, &f->high.integer);
  }
  OPW_TRY(narrow_range(f, f->input->low, f->input->high));
  OPW_TRY(narrow_range(f, f->input->fill_low, f->input->fill_high));
  if (!f->ranged && !f->input->total.expr) {
    f->low = f->real ? (opw_slot){.real = 0} : (opw_slot){0};
    f->high = f->real ? (opw_slot){.real = 1} : (opw_slot){1};
  }
  return OPW_OK;
}

/* The value after `or`, which is all that there is when the range is empty. */
static opw_status draw_other(const filler *f, int64_t at) {
  if (f->rule.has_other) {
    opw_write_element(&f->tensor, at, f->rule.other);
    return OPW_OK;
  }
  return opw_refuse_operand(f->match, f->input, " cannot be filled: no %s lies in its range",
                            opw_dtype_name(f->tensor.dtype));
}

/* Rounding to the type may leave the range, and then it draws again. The last try is the low end.
 */
static opw_status draw_real(const filler *f, int64_t at) {
  for (int draw = 0; draw <= MOST_DRAWS; draw++) {
    opw_slot value = {.real = f->low.real + (draw < MOST_DRAWS ? next_unit(f) : 0) *
                                                (f->high.real - f->low.real)};
    opw_write_element(&f->tensor, at, value);
    opw_read_elements(&f->tensor, at, 1, &value);
    if (value.real >= f->low.real && value.real < f->high.real) return OPW_OK;
  }
  return draw_other(f, at);
}

static opw_status draw_integer(const filler *f, int64_t at) {
  if (f->low.integer > f->high.integer) return draw_other(f, at);
  const uint64_t span = (uint64_t)f->high.integer - (uint64_t)f->low.integer + 1;
  const uint64_t step = span ? next_bits(f) % span : next_bits(f);
  opw_write_element(&f->tensor, at, (opw_slot){(int64_t)((uint64_t)f->low.integer + step)});
  return OPW_OK;
}

static opw_status draw_value(const filler *f, int64_t at) {
  if (f->rule.has_other && next_bits(f) % OTHER_ONE_IN == 0) return draw_other(f, at);
  return f->real ? draw_real(f, at) : draw_integer(f, at);
}

/* What `count` lengths of one size add up to, or `limit` if that is less. */
static int64_t capped(int64_t count, int64_t size, int64_t limit) {
  int64_t sum = 0;
  return __builtin_mul_overflow(count, size, &sum) ? limit : least(sum, limit);
}

typedef struct {
  int64_t count, total, shortest, longest;
} lengths;

static bool can_be_drawn(lengths l) {
  return l.total >= 0 && (!l.count || l.shortest <= l.longest) &&
         capped(l.count, l.shortest, INT64_MAX) <= l.total &&
         capped(l.count, l.longest, l.total) >= l.total;
}

/* Takes some of the lengths to be the value after `or`, if that leaves the rest feasible. */
static lengths without_others(const filler *f, lengths all) {
  if (!f->rule.has_other || f->rule.other.integer < 0 || all.total < 0) return all;
  const int64_t wanted = (all.count + (int64_t)(next_bits(f) % OTHER_ONE_IN)) / OTHER_ONE_IN;
  for (int64_t i = 0; i <= all.count; i++) {
    const int64_t taken = i <= wanted ? wanted - i : i;
    lengths rest = all;
    rest.count -= taken;
    rest.total -= capped(taken, f->rule.other.integer, INT64_MAX);
    if (can_be_drawn(rest)) return rest;
  }
  return all;
}

/* It is drawn around the mean of what is left, among those that leave the rest feasible. */
static int64_t take_length(const filler *f, lengths *left) {
  const double mean = (double)left->total / (double)left->count--;
  const int64_t low =
      most(left->shortest, left->total - capped(left->count, left->longest, left->total));
  const int64_t high = least(left->longest, left->total - left->count * left->shortest);
  int64_t length = low - 1;
  for (int draw = 0; draw < MOST_DRAWS && low < high && (length < low || length > high); draw++) {
    const double normal = sqrt(-2 * log(1 - next_unit(f))) * cos(2 * M_PI * next_unit(f));
    length = opw_whole_limit(mean + normal * fmax(1, mean / 2) - 0.5);
  }
  length = least(most(length, low), high);
  left->total -= length;
  return length;
}

static opw_status draw_lengths(const filler *f) {
  opw_slot total = {f->count};
  const opw_formula rule = f->input->total;
  if (!(rule.expr->reads & f->match->absent) && !opw_eval(f->match, rule.expr, &total)) {
    return opw_refuse_formula(f->match, rule);
  }
  const int64_t shortest = f->ranged ? most(f->low.integer, 0) : total.integer > 0;
  const int64_t longest = f->high.integer;
  lengths left = without_others(f, (lengths){f->count, total.integer, shortest, longest});
  if (!can_be_drawn(left)) {
    return opw_refuse_operand(f->match, f->input,
                              " cannot be filled: %" PRId64 " lengths of %" PRId64 " to %" PRId64
                              " do not sum to %" PRId64 "%s",
                              f->count, shortest, least(longest, total.integer), total.integer,
                              f->ranged ? "" : "; 'fill 0..' allows empty ones");
  }
  for (int64_t i = 0; i < f->count; i++) {
    const int64_t places = f->count - i;
    const bool other =
        left.count < places && (int64_t)(next_bits(f) % (uint64_t)places) >= left.count;
    opw_write_element(&f->tensor, i, other ? f->rule.other : (opw_slot){take_length(f, &left)});
  }
  return OPW_OK;
}

static int compare_elements(const void *a, const void *b, void *data) {
  const filler *f = data;
  opw_slot x;
  opw_slot y;
  opw_read_elements(&(opw_tensor){(void *)a, .dtype = f->tensor.dtype}, 0, 1, &x);
  opw_read_elements(&(opw_tensor){(void *)b, .dtype = f->tensor.dtype}, 0, 1, &y);
  return f->real ? (x.real > y.real) - (x.real < y.real)
                 : (x.integer > y.integer) - (x.integer < y.integer);
}

opw_status opw_fill_input(opw_match *match, const opw_operand *input, const opw_tensor *dense,
                          uint64_t *state) {
  filler f = {match, input, *dense, NULL, opw_elements(dense)};
  f.state = state;
  if (opw_dtype_is_complex(dense->dtype)) {
    f.tensor.dtype = opw_part_type(dense->dtype);
    f.count *= 2;
  }
  f.real = opw_dtype_is_real(f.tensor.dtype);
  OPW_TRY(find_range(&f));
  OPW_TRY(opw_eval_contract(match, input, f.tensor.dtype, &f.rule));
  if (input->total.expr) OPW_TRY(draw_lengths(&f));
  for (int64_t i = 0; !input->total.expr && i < f.count; i++) OPW_TRY(draw_value(&f, i));
  const size_t size = opw_dtype_size(dense->dtype);
  const int64_t row = dense->rank ? dense->shape[dense->rank - 1] : 1;
  for (int64_t i = 0; input->ascending && i < f.count; i += row) {
    qsort_r((char *)dense->data + (size_t)i * size, (size_t)row, size, compare_elements, &f);
  }
  return OPW_OK;
}
