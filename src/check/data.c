#include "check/data.h"

#include <math.h>
#include <string.h>

#include "sampling/random.h"
#include "schema/rules/elements.h"

const char *const opw_data_names[] = {"filled", "signed",   "ties", "large",
                                      "limits", "infinite", "nan"};

double opw_epsilon(opw_dtype dtype) { return opw_dtypes[dtype].epsilon; }

double opw_largest(opw_dtype dtype) { return opw_dtypes[dtype].largest; }

static opw_tensor in_parts(const opw_tensor *tensor) {
  opw_tensor parts = *tensor;
  parts.dtype = opw_part_type(parts.dtype);
  return parts;
}

int64_t opw_number_count(const opw_tensor *tensor) {
  return opw_elements(tensor) << opw_dtype_is_complex(tensor->dtype);
}

opw_doubles opw_doubles_of(opw_scope *scope, const opw_tensor *tensor) {
  enum { BLOCK = 256 };
  const opw_tensor parts = in_parts(tensor);
  const opw_doubles numbers = {OPW_NEW(scope, double, opw_number_count(tensor)),
                               opw_number_count(tensor)};
  const bool real = opw_dtype_is_real(parts.dtype);
  for (int64_t first = 0; first < numbers.count; first += BLOCK) {
    const int count = (int)(numbers.count - first < BLOCK ? numbers.count - first : BLOCK);
    opw_slot block[BLOCK];
    opw_read_elements(&parts, first, count, block);
    for (int i = 0; i < count; i++)
      numbers.items[first + i] = real ? block[i].real : (double)block[i].integer;
  }
  return numbers;
}

double opw_number_at(const opw_tensor *tensor, int64_t at) {
  const opw_tensor parts = in_parts(tensor);
  opw_slot value;
  opw_read_elements(&parts, at, 1, &value);
  return opw_dtype_is_real(parts.dtype) ? value.real : (double)value.integer;
}

double opw_magnitude(const opw_tensor *tensor) {
  double most = 0;
  for (int64_t i = 0, count = opw_number_count(tensor); i < count; i++) {
    const double x = opw_number_at(tensor, i);
    if (!isfinite(x)) return INFINITY;
    most = fmax(most, fabs(x));
  }
  return most;
}

void opw_set_number(const opw_tensor *tensor, int64_t at, double value) {
  const opw_tensor parts = in_parts(tensor);
  opw_write_element(&parts, at,
                    opw_dtype_is_real(parts.dtype) ? (opw_slot){.real = value}
                                                   : (opw_slot){opw_whole_limit(value)});
}

opw_tensor opw_tensor_like(opw_scope *scope, const opw_tensor *model, opw_dtype dtype,
                           const double *numbers) {
  opw_tensor tensor = opw_dense_view(
      model, opw_alloc(scope, (size_t)opw_elements(model) + 1, opw_dtype_size(dtype)));
  tensor.dtype = dtype;
  for (int64_t i = 0, count = opw_number_count(&tensor); numbers && i < count; i++)
    opw_set_number(&tensor, i, numbers[i]);
  return tensor;
}

opw_value *opw_copy_arguments(opw_scope *scope, opw_trial_call call) {
  const int count = call.op->schema->input_count + call.op->schema->attr_count;
  opw_value *args = OPW_NEW(scope, opw_value, count);
  for (int i = 0; i < count; i++) {
    args[i] = call.args[i];
    if (args[i].kind != OPW_LIST) continue;
    opw_value *items = OPW_NEW(scope, opw_value, args[i].list.count);
    for (int64_t item = 0; item < args[i].list.count; item++)
      items[item] = args[i].list.values[item];
    args[i].list.values = items;
  }
  return args;
}

static void close_match(void *match) { opw_workspace_close(&((opw_match *)match)->workspace); }

opw_match *opw_match_call(opw_scope *scope, const opw_schema *schema, const opw_value *args) {
  opw_match *match = OPW_NEW(scope, opw_match, 1);
  opw_workspace_open(&match->workspace);
  opw_defer(scope, close_match, match);
  return opw_match_args(match, schema, args, NULL, scope->error) ? NULL : match;
}

opw_tensor *opw_input_tensor(const opw_value *args, int input, int64_t item) {
  if (item >= opw_item_count(&args[input])) return NULL;
  const opw_value *value = opw_item(&args[input], item);
  return value->kind == OPW_TENSOR ? (opw_tensor *)&value->tensor : NULL;
}

/* 64-bit integers stop a little past 32 bits, where a reference that goes through doubles is still
 * exact. */
static double near_a_limit(int64_t least, int64_t most, uint64_t *random) {
  const double low = fmax((double)least, -0x1p33);
  const double high = fmin((double)most, 0x1p33);
  const double inwards = fmin((double)opw_random_below(random, 3), high - low);
  switch (opw_random_below(random, 4)) {
    case 0: return low + inwards;
    case 1: return high - inwards;
    case 2: return fmax(low, inwards - 1);
    default: return floor(opw_random_between(random, low, high));
  }
}

static double free_number(opw_dtype dtype, opw_data_style style, uint64_t *random) {
  if (opw_is_inexact(dtype)) {
    if (style == OPW_TIES) return (double)opw_random_below(random, 5) - 2;
    return opw_random_between(random, -2, 2) * (style == OPW_LARGE ? 50 : 1);
  }
  int64_t least = 0;
  int64_t most = 0;
  opw_integer_limits(dtype, &least, &most);
  if (style == OPW_LIMITS) return near_a_limit(least, most, random);
  const double reach = style == OPW_TIES ? 2 : style == OPW_LARGE ? 1000 : 20;
  return floor(
      opw_random_between(random, fmax((double)least, -reach), fmin((double)most, reach) + 1));
}

/* Ties among values that must keep to a range; and for lengths, empty ones. */
static void repeat_values(opw_scope *scope, const opw_operand *input, const opw_tensor *tensor,
                          uint64_t *random) {
  const opw_doubles numbers = opw_doubles_of(scope, tensor);
  if (input->ascending || (input->total.expr && (input->low.expr || input->fill_low.expr))) return;
  for (int64_t i = 0; i < numbers.count; i++) {
    const int64_t other = opw_random_below(random, numbers.count);
    if (other == i || opw_one_in(random, 2)) continue;
    if (input->total.expr) numbers.items[other] += numbers.items[i];
    numbers.items[i] = input->total.expr ? 0 : numbers.items[other];
  }
  for (int64_t i = 0; i < numbers.count; i++) opw_set_number(tensor, i, numbers.items[i]);
}

/* Usually a few, so that most results still say something. */
static void sprinkle(const opw_tensor *tensor, opw_data_style style, uint64_t *random) {
  const int64_t count = opw_number_count(tensor);
  const bool all = opw_one_in(random, 5);
  const double infinity = opw_one_in(random, 2) ? INFINITY : -INFINITY;
  for (int64_t i = 0; i < (all ? count : (count + 15) / 16); i++)
    opw_set_number(tensor, all ? i : opw_random_below(random, count),
                   style == OPW_NAN                ? NAN
                   : !all && opw_one_in(random, 4) ? -infinity
                                                   : infinity);
}

bool opw_is_free(const opw_schema *schema, int input) {
  return !schema->definition->callbacks.fill && !schema->inputs[input].has_contract &&
         !schema->inputs[input].fill_low.expr;
}

bool opw_restyle(opw_scope *scope, opw_trial_call call, opw_data_style style, uint64_t seed) {
  const opw_schema *schema = call.op->schema;
  const bool by_callback = schema->definition->callbacks.fill;
  uint64_t random = ~seed;
  bool as_asked = true;
  bool sprinkled = false;
  for (int turn = 0; style != OPW_FILLED && turn < schema->input_count; turn++) {
    const int i = (int)((seed / 2 + (uint64_t)turn) % (uint64_t)schema->input_count);
    const opw_operand *input = &schema->inputs[i];
    const bool free = opw_is_free(schema, i);
    const opw_tensor *tensor = NULL;
    for (int64_t item = 0; (tensor = opw_input_tensor(call.args, i, item)); item++) {
      for (int64_t at = 0, count = opw_number_count(tensor); free && at < count; at++)
        opw_set_number(tensor, at, free_number(tensor->dtype, style, &random));
      if (!free && !by_callback && style == OPW_TIES) repeat_values(scope, input, tensor, &random);
      if (style < OPW_INFINITE || input->has_contract || !opw_is_inexact(tensor->dtype) ||
          (sprinkled && !opw_one_in(&random, 4)))
        continue;
      sprinkle(tensor, style, &random);
      sprinkled = true;
      as_asked &= free;
    }
  }
  return as_asked;
}

const char *opw_move_input(opw_scope *scope, opw_trial_call *call, uint64_t seed, double factor,
                           double offset) {
  const opw_schema *schema = call->op->schema;
  opw_name_set movable = 0;
  for (int i = 0; i < schema->input_count; i++) {
    const opw_tensor *first = opw_input_tensor(call->args, i, 0);
    if (first && opw_is_inexact(first->dtype) && opw_is_free(schema, i)) movable |= opw_only(i);
  }
  if (!movable) return NULL;
  const int input = opw_random_member(&seed, movable);
  call->args = opw_copy_arguments(scope, *call);
  opw_tensor *tensor = NULL;
  for (int64_t item = 0; (tensor = opw_input_tensor(call->args, input, item)); item++) {
    const opw_doubles numbers = opw_doubles_of(scope, tensor);
    for (int64_t i = 0; i < numbers.count; i++)
      numbers.items[i] = numbers.items[i] * factor + offset;
    *tensor = opw_tensor_like(scope, tensor, tensor->dtype, numbers.items);
  }
  return schema->inputs[input].entry->name;
}

static bool takes_few_bits(double x) { return 16 * x == floor(16 * x); }

/* From -1 to 1. */
static double direction(double x, opw_nudge how, int round, uint64_t *random) {
  if (!how.keeps_ties) return opw_random_between(random, -1, 1);
  uint64_t own = 0;
  memcpy(&own, &x, sizeof own);
  own += (uint64_t)round;
  return takes_few_bits(x) ? 0 : opw_random_between(&own, -1, 1);
}

static opw_tensor nudged_tensor(opw_scope *scope, const opw_tensor *tensor, opw_nudge least,
                                int round, uint64_t *random) {
  const double epsilon = opw_epsilon(tensor->dtype);
  const double step = fmax(least.relative, epsilon * (epsilon > opw_epsilon(OPW_F32) ? 1 : 4));
  const bool within_range = round & 1;
  const bool keeps_whole_numbers = round & 2;
  const opw_doubles numbers = opw_doubles_of(scope, tensor);
  double low = INFINITY;
  double high = -INFINITY;
  for (int64_t i = 0; within_range && i < numbers.count; i++) {
    low = fmin(low, numbers.items[i]);
    high = fmax(high, numbers.items[i]);
  }
  for (double *x = numbers.items; x < numbers.items + numbers.count; x++) {
    if (!isfinite(*x) || (keeps_whole_numbers && *x == floor(*x))) continue;
    const double reach = fmax((*x == 0 ? 0.25 : fabs(*x)) * step, least.absolute);
    *x += reach * direction(*x, least, round, random);
    if (within_range) *x = fmin(fmax(*x, low), high);
  }
  return opw_tensor_like(scope, tensor, tensor->dtype, numbers.items);
}

const opw_value *opw_nudged(opw_scope *scope, opw_trial_call call, opw_nudge least, int round) {
  const opw_schema *schema = call.op->schema;
  opw_value *args = opw_copy_arguments(scope, call);
  uint64_t random = (uint64_t)round << 32;
  double step = 0;
  for (int i = 0; i < schema->input_count; i++) {
    opw_tensor *tensor = NULL;
    const bool exact = schema->inputs[i].ascending || schema->inputs[i].other.expr;
    for (int64_t item = 0; !exact && (tensor = opw_input_tensor(args, i, item)); item++) {
      step = fmax(step, fmin(opw_epsilon(tensor->dtype), opw_epsilon(OPW_F32)));
      if (opw_is_inexact(tensor->dtype))
        *tensor = nudged_tensor(scope, tensor, least, round, &random);
    }
  }
  step = fmax(4 * step, least.relative);
  for (opw_value *attr = args + schema->input_count;
       attr < args + schema->input_count + schema->attr_count; attr++) {
    if (attr->kind == OPW_FLOAT && !(round & 2))
      attr->real *= 1 + step * direction(attr->real, least, round, &random);
  }
  return args;
}
