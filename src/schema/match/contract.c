/* Checks an operand's values against `in`, `ascending` and `sum`. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "schema/match/refuse.h"
#include "schema/rules/elements.h"

/* Values are widened a block at a time, so that each check is written once for reals and once for
 * integers, and not once for each type. */
enum { BLOCK = 256 };

typedef struct {
  opw_match *match;
  const opw_operand *operand;
  const opw_tensor *tensor;
  bool real;
  opw_contract limits;
  opw_slot previous;
  int64_t row_length, row_left, total;
} checker;

typedef struct {
  char text[32];
} number;

static number shown(const checker *c, opw_slot value) {
  number n;
  if (c->real) {
    snprintf(n.text, sizeof n.text, "%g", value.real);
  } else {
    snprintf(n.text, sizeof n.text, "%" PRId64, value.integer);
  }
  return n;
}

/* Where the element is that has this place in row-major order. */
static const char *element_at(const opw_tensor *tensor, int64_t flat) {
  int64_t offset = tensor->strides ? 0 : flat;
  for (int axis = tensor->rank - 1; tensor->strides && flat; flat /= tensor->shape[axis--])
    offset += flat % tensor->shape[axis] * tensor->strides[axis];
  return (const char *)tensor->data + offset * opw_dtypes[tensor->dtype].size;
}

/* Widening loses the top of this type's range. */
static uint64_t u64_at(const checker *c, int64_t flat) {
  return *(const uint64_t *)element_at(c->tensor, flat);
}

static void read_view(const opw_tensor *view, int64_t first, int count, opw_slot *out) {
  const int64_t length = view->shape[view->rank - 1];
  const int64_t step = view->strides[view->rank - 1];
  for (int done = 0, more = 0; done < count; done += more) {
    const opw_tensor row = {(void *)element_at(view, first + done), .dtype = view->dtype};
    const int64_t left = length - (first + done) % length;
    more = left < count - done ? (int)left : count - done;
    if (step == 1) opw_read_elements(&row, 0, more, out + done);
    for (int i = 0; step != 1 && i < more; i++)
      opw_read_elements(&row, i * step, 1, out + done + i);
  }
}

/* Begins "op: idx[2, 1] is 9, ". */
static void refuse_value(const checker *c, int64_t flat, opw_slot value) {
  const opw_tensor *tensor = c->tensor;
  int64_t index[OPW_MAX_RANK];
  for (int64_t axis = tensor->rank - 1, rest = flat; axis >= 0; rest /= tensor->shape[axis--]) {
    index[axis] = rest % tensor->shape[axis];
  }
  opw_refuse_operand(c->match, c->operand, "%s", "");
  if (tensor->rank) opw_error_add_sizes(c->match->error, index, tensor->rank);
  if (tensor->dtype == OPW_U64) {
    opw_error_add(c->match->error, " is %" PRIu64 ", ", u64_at(c, flat));
  } else {
    opw_error_add(c->match->error, " is %s, ", shown(c, value).text);
  }
}

/* Indices are checked on every call, so this looks only at signs, which vectorises. It may be false
 * of values that are in a range wider than 2^63. */
static bool surely_in_range(const checker *c, int count, const opw_slot *values) {
  if (c->real || c->limits.high.integer <= c->limits.low.integer) return false;
  const uint64_t low = (uint64_t)c->limits.low.integer;
  const uint64_t last = (uint64_t)c->limits.high.integer - 1;
  const uint64_t other = (uint64_t)c->limits.other.integer;
  uint64_t signs = 0;
  if (c->limits.has_other && other != INT64_MAX) {
    for (int i = 0; i < count; i++) {
      const uint64_t value = (uint64_t)values[i].integer;
      signs |= ((value - low) | (last - value)) & ((value - other) | (other - value));
    }
  } else {
    for (int i = 0; i < count; i++)
      signs |= ((uint64_t)values[i].integer - low) | (last - (uint64_t)values[i].integer);
  }
  return signs >> 63 == 0;
}

static bool is_other(const checker *c, int64_t flat, opw_slot value) {
  const opw_slot other = c->limits.other;
  if (!c->limits.has_other) return false;
  if (c->real) return value.real == other.real || (isnan(value.real) && isnan(other.real));
  if (c->tensor->dtype != OPW_U64) return value.integer == other.integer;
  return u64_at(c, flat) == (uint64_t)other.integer;
}

static opw_status refuse_range(const checker *c, int64_t flat, opw_slot value) {
  const opw_operand *operand = c->operand;
  opw_error *error = c->match->error;
  refuse_value(c, flat, value);
  opw_error_add(error, "but must be in %s..%s", operand->low.text, operand->high.text);
  if (operand->other.expr) opw_error_add(error, " or %s", operand->other.text);
  opw_error_add(error, ": at least %s and less than %s", shown(c, c->limits.low).text,
                shown(c, c->limits.high).text);
  if (c->limits.has_other) {
    opw_error_add(error, ", or %s", shown(c, c->limits.other).text);
  } else if (operand->other.expr && operand->other.expr->reads & c->match->absent) {
    opw_error_add(error, ", since %s is absent", operand->other.text);
  } else if (operand->other.expr) {
    opw_error_add(error, ", since no %s equals %s", opw_dtype_name(c->tensor->dtype),
                  operand->other.text);
  }
  return OPW_INVALID;
}

static opw_status check_range(const checker *c, int64_t first, int count, const opw_slot *values) {
  if (surely_in_range(c, count, values)) return OPW_OK;
  for (int i = 0; i < count; i++) {
    const opw_slot v = values[i];
    if (c->real ? v.real >= c->limits.low.real && v.real < c->limits.high.real
                : v.integer >= c->limits.low.integer && v.integer < c->limits.high.integer) {
      continue;
    }
    if (!is_other(c, first + i, v)) return refuse_range(c, first + i, v);
  }
  return OPW_OK;
}

static bool in_order(const checker *c, int64_t flat, opw_slot value) {
  if (c->tensor->dtype == OPW_U64) return u64_at(c, flat) >= u64_at(c, flat - 1);
  return c->real ? value.real >= c->previous.real : value.integer >= c->previous.integer;
}

static opw_status check_order(checker *c, int64_t first, int count, const opw_slot *values) {
  for (int i = 0; i < count; i++, c->row_left--) {
    if (c->row_left == 0) {
      c->row_left = c->row_length;
    } else if (!in_order(c, first + i, values[i])) {
      refuse_value(c, first + i, values[i]);
      opw_error_add(c->match->error, "after %s, but the values must be ascending",
                    shown(c, c->previous).text);
      return OPW_INVALID;
    }
    c->previous = values[i];
  }
  return OPW_OK;
}

static opw_status add_lengths(checker *c, int64_t first, int count, const opw_slot *values) {
  for (int i = 0; i < count; i++) {
    const int64_t length = values[i].integer;
    if (length >= 0 && !__builtin_add_overflow(c->total, length, &c->total)) continue;
    refuse_value(c, first + i, values[i]);
    opw_error_add(c->match->error, "but values with the sum %s lie between 0 and that sum",
                  c->operand->total.text);
    return OPW_INVALID;
  }
  return OPW_OK;
}

static opw_status eval_limit(opw_match *match, opw_formula limit, bool real, opw_slot *out) {
  if (!opw_eval(match, limit.expr, out)) return opw_refuse_formula(match, limit);
  /* The type variable may also have real types. */
  if (limit.expr->type == OPW_FLOAT && !real) out->integer = opw_whole_limit(out->real);
  return OPW_OK;
}

/* A real type has the value as it would store it. An integer type has it exactly, or not at all: a
 * kernel that looks for -1 would take the largest u32 for an index. */
static opw_status eval_other(opw_match *match, opw_formula other, opw_dtype dtype,
                             opw_contract *out) {
  const bool real = opw_dtype_is_real(dtype);
  const opw_expr *expr = !real && other.expr->op == OPW_TO_FLOAT ? other.expr->left : other.expr;
  opw_slot value;
  if (!opw_eval(match, expr, &value)) return opw_refuse_formula(match, other);
  if (real) {
    opw_slot room;
    const opw_tensor stored = {&room, .dtype = dtype};
    opw_write_element(&stored, 0, value);
    opw_read_elements(&stored, 0, 1, &out->other);
    out->has_other = true;
    return OPW_OK;
  }
  int64_t least = 0;
  int64_t most = 0;
  opw_integer_limits(dtype, &least, &most);
  const bool from_real = expr->type == OPW_FLOAT;
  const int64_t whole = from_real ? opw_whole_limit(value.real) : value.integer;
  out->other.integer = whole;
  out->has_other = whole >= least && whole <= most && (!from_real || (double)whole == value.real);
  return OPW_OK;
}

opw_status opw_eval_contract(opw_match *match, const opw_operand *operand, opw_dtype dtype,
                             opw_contract *out) {
  const bool real = opw_dtype_is_real(dtype);
  *out = (opw_contract){
      .ranged = operand->low.expr &&
                !((operand->low.expr->reads | operand->high.expr->reads) & match->absent),
      .summed = operand->total.expr && !(operand->total.expr->reads & match->absent)};
  if (out->ranged) {
    OPW_TRY(eval_limit(match, operand->low, real, &out->low));
    OPW_TRY(eval_limit(match, operand->high, real, &out->high));
    if (operand->other.expr && !(operand->other.expr->reads & match->absent))
      OPW_TRY(eval_other(match, operand->other, dtype, out));
  }
  return out->summed ? eval_limit(match, operand->total, real, &out->total) : OPW_OK;
}

static opw_status check_total(const checker *c) {
  const opw_formula total = c->operand->total;
  if (c->limits.total.integer == c->total) return OPW_OK;
  return opw_refuse(c->match, total.expr->reads, "%s sums to %" PRId64 ", but must sum to %s",
                    c->operand->entry->name, c->total, total.text);
}

opw_status opw_check_values(opw_match *match, const opw_operand *operand,
                            const opw_tensor *tensor) {
  checker c = {.match = match, .operand = operand, .tensor = tensor};
  c.real = opw_dtype_is_real(tensor->dtype);
  c.row_length = tensor->rank ? tensor->shape[tensor->rank - 1] : 1;
  OPW_TRY(opw_eval_contract(match, operand, tensor->dtype, &c.limits));
  int64_t elements = 0;
  opw_dense_bytes(OPW_U8, tensor->rank, tensor->shape, &elements);
  for (int64_t first = 0; first < elements; first += BLOCK) {
    const int count = (int)(elements - first < BLOCK ? elements - first : BLOCK);
    opw_slot values[BLOCK];
    (tensor->strides && tensor->rank ? read_view : opw_read_elements)(tensor, first, count, values);
    if (c.limits.ranged) OPW_TRY(check_range(&c, first, count, values));
    if (operand->ascending) OPW_TRY(check_order(&c, first, count, values));
    if (operand->total.expr) OPW_TRY(add_lengths(&c, first, count, values));
  }
  return c.limits.summed ? check_total(&c) : OPW_OK;
}
