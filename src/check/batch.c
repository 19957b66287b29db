#include "check/batch.h"

#include <inttypes.h>
#include <math.h>

#include "check/batch_axis.h"
#include "check/compare.h"
#include "check/data.h"
#include "check/gradient.h"
#include "check/worker.h"
#include "sampling/random.h"
#include "schema/compile/parallel.h"
#include "schema/rules/elements.h"

enum { MOST_PARTS = 2, MOST_SUSPECTS = 32 };

/* The first two are told apart by further calls, and the rest by the trial that found them. */
typedef enum { OTHER_ITEMS, POSITION, SIZE, SHAPE, ORDER, NO_SUM } cause;

static const struct {
  const char *claim, *remedy;
} causes[] = {
    [OTHER_ITEMS] = {"an item's results depend on other items along", ""},
    [POSITION] = {"an item's results depend on its position along",
                  ", or take what the position stands for as an input"},
    [SIZE] = {"the results depend on the size of", ", or take that number as an attribute"},
    [SHAPE] = {"the results depend on the shape of", ""},
    [ORDER] = {"a result that the items share depends on their order along", ""},
    [NO_SUM] = {"a result that the items share is not the total of its parts along",
                ", or leave what is done once, such as dividing by a size, to the caller"},
};

/* A call, and what it gave. */
typedef struct {
  opw_trial_call call;
  opw_outcome outcome;
  opw_items items; /* of the case's own call */
} batch;

typedef struct {
  opw_scope *scope;
  opw_match *match;
  batch whole;
  int position;     /* under `batch:` of the name on trial */
  const char *name; /* its text */
  opw_batch_axis axis;
} inquiry;

/* Another way to make the whole call. */
typedef struct {
  const char *how;
  cause in_items, in_shared; /* of a difference in a result that has the axis, or lacks it */
  batch parts[MOST_PARTS];
  int count;
  bool repeats; /* some items, so that what they share cannot be compared */
} arrangement;

static _Noreturn void report(const inquiry *q, cause why, const char *evidence) {
  opw_own_verdict()->variety = (int)why;
  opw_set_stage("%s", "");
  opw_rule(OPW_BATCH, "%s %s: %s; %s%s", causes[why].claim, q->name, evidence,
           opw_retract_batch(q->scope, q->whole.call.op->schema, q->position), causes[why].remedy);
}

static const char *evidence_of(const inquiry *q, opw_difference difference, const char *how) {
  return opw_format(q->scope, "%s is %s, but %s when %s", difference.subject, difference.got,
                    difference.expected, how);
}

static batch run_items(const inquiry *q, opw_trial_call call, opw_items items) {
  batch made = {opw_call_on_items(q->scope, call, q->axis, items), .items = items};
  made.outcome = opw_run_trial(q->scope, made.call, (opw_manner){0});
  return made;
}

/* The selected items of the results that have the axis. The others have no data. */
static opw_output *gather_results(const inquiry *q, const opw_outcome *from, opw_items items) {
  opw_output *results = OPW_NEW(q->scope, opw_output, from->count);
  for (int i = 0; i < from->count; i++) {
    const int at = opw_axis_in_result(q->axis, &from->items[i]);
    if (at != OPW_NO_INDEX)
      results[i].tensor = opw_gather(q->scope, &from->items[i].tensor, at, items);
  }
  return results;
}

/* Among copies of one item, only its position is left to make a difference. */
static void try_copies(const inquiry *q, const batch *b, int64_t item, cause suspected) {
  const int64_t size = b->items.count;
  const batch copies = run_items(q, b->call, opw_items_from(q->scope, item, size, 0));
  if (!opw_has_same_shapes(&copies.outcome, &b->outcome)) return;
  const batch *judged = suspected == POSITION ? &copies : b;
  const opw_items one = opw_items_from(q->scope, item, 1, 0);
  const opw_output *own = gather_results(q, &copies.outcome, one);
  const opw_output *expected =
      gather_results(q, &judged->outcome,
                     suspected == POSITION ? copies.items : opw_items_from(q->scope, 0, size, 1));
  for (int i = 0; i < b->outcome.count; i++) {
    if (!own[i].tensor.data) continue;
    opw_scatter(&expected[i].tensor, &own[i].tensor,
                opw_axis_in_result(q->axis, &b->outcome.items[i]), one);
  }
  const opw_difference difference =
      opw_compare(q->scope, judged->call, &judged->outcome, (opw_expectation){expected});
  if (!difference.output) return;
  if (suspected == OTHER_ITEMS)
    report(q, suspected, evidence_of(q, difference, "only the other items change"));
  report(q, suspected,
         opw_format(q->scope, "%s is %s, but %s for the same item at position %" PRId64,
                    difference.subject, difference.got, difference.expected, item));
}

/* Ends the worker if other items or a position explain what the arrangement showed. */
static void diagnose(const inquiry *q, const arrangement *other, int64_t first_suspect) {
  for (cause suspected = OTHER_ITEMS; suspected <= POSITION; suspected++) {
    for (int part = -1; part < other->count; part++) {
      const batch *b = part < 0 ? &q->whole : &other->parts[part];
      for (int64_t i = 0; i < b->items.count && i < MOST_SUSPECTS; i++)
        try_copies(q, b, (first_suspect + i) % b->items.count, suspected);
    }
  }
}

static opw_tensor total_of_integers(const inquiry *q, const arrangement *other, int result) {
  const opw_tensor *whole = &q->whole.outcome.items[result].tensor;
  const opw_tensor total = opw_tensor_like(q->scope, whole, whole->dtype, NULL);
  for (int64_t at = 0, count = opw_elements(whole); at < count; at++) {
    uint64_t sum = 0;
    for (int i = 0; i < other->count; i++) {
      opw_tensor part = other->parts[i].outcome.items[result].tensor;
      opw_slot term;
      if (part.dtype == OPW_U64) part.dtype = OPW_I64; /* which is read with all its bits */
      opw_read_elements(&part, at, 1, &term);
      sum += (uint64_t)term.integer;
    }
    opw_write_element(&total, at, (opw_slot){whole->dtype == OPW_BOOL ? sum != 0 : (int64_t)sum});
  }
  return total;
}

/* Each part has been rounded to the result's type, or has overflowed it, and they may cancel. */
static opw_tensor total_of_reals(const inquiry *q, const arrangement *other, int result) {
  const opw_tensor *whole = &q->whole.outcome.items[result].tensor;
  const opw_doubles numbers = opw_doubles_of(q->scope, whole);
  for (int64_t at = 0; at < numbers.count; at++) {
    double sum = 0;
    double rounding = 0;
    for (int i = 0; i < other->count; i++) {
      const double term = opw_number_at(&other->parts[i].outcome.items[result].tensor, at);
      sum += term;
      rounding += opw_epsilon(whole->dtype) * fabs(term) + opw_dtypes[whole->dtype].least;
      if (fabs(term) >= opw_largest(whole->dtype)) rounding = INFINITY; /* it may have saturated */
    }
    if (isfinite(sum) && fabs(sum - numbers.items[at]) > rounding) numbers.items[at] = sum;
  }
  return opw_tensor_like(q->scope, whole, opw_dtype_is_complex(whole->dtype) ? OPW_C128 : OPW_F64,
                         numbers.items);
}

/* What the parts make of one of the whole call's results. With no data if they cannot say. */
static opw_tensor put_together(const inquiry *q, const arrangement *other, int result) {
  const opw_output *whole = &q->whole.outcome.items[result];
  const int at = opw_axis_in_result(q->axis, whole);
  if (at != OPW_NO_INDEX) {
    const opw_tensor joined = opw_tensor_like(q->scope, &whole->tensor, whole->tensor.dtype, NULL);
    for (const batch *part = other->parts; part < other->parts + other->count; part++)
      opw_scatter(&joined, &part->outcome.items[result].tensor, at, part->items);
    return joined;
  }
  if (!whole->tensor.data || other->repeats) return (opw_tensor){0};
  if (!opw_result_operand(q->match->schema, whole->operand)->summed)
    return other->parts[other->count - 1].outcome.items[result].tensor;
  return (opw_is_inexact(whole->tensor.dtype) ? total_of_reals : total_of_integers)(q, other,
                                                                                    result);
}

/* A `mut` input that lacks the axis goes from each part to the next. Gives whether there is one. */
static bool hand_on(const inquiry *q, const opw_outcome *from, opw_trial_call *next) {
  const opw_schema *schema = q->match->schema;
  bool any = false;
  next->args = opw_copy_arguments(q->scope, *next);
  for (int i = 0; i < from->count; i++) {
    const opw_output *result = &from->items[i];
    const opw_operand *operand = opw_result_operand(schema, result->operand);
    if (!operand->mut || !result->tensor.data || opw_axis_in_result(q->axis, result) >= 0) continue;
    *opw_input_tensor(next->args, (int)(operand - schema->inputs), result->item) = result->tensor;
    any = true;
  }
  return any;
}

/* The item to which an element of a result that has the axis belongs. */
static int64_t item_at(const opw_tensor *tensor, int axis, int64_t number) {
  int64_t at = number >> opw_dtype_is_complex(tensor->dtype);
  for (int i = tensor->rank - 1; i > axis; i--) at /= tensor->shape[i];
  return at % tensor->shape[axis];
}

/* False if nothing could be compared, since the rule does not allow such calls. */
static bool try_arrangement(const inquiry *q, arrangement other) {
  const opw_outcome *base = &q->whole.outcome;
  opw_set_stage("when %s along %s", other.how, q->name);
  opw_trial_call call = q->whole.call;
  for (batch *part = other.parts; part < other.parts + other.count; part++) {
    *part = run_items(q, call, part->items);
    const opw_status status = part->outcome.status;
    if (status == OPW_FAILED && !other.repeats)
      report(q, other.in_items,
             opw_format(q->scope, "the kernel refuses with \"%s\" when %s",
                        part->outcome.refusal.message, other.how));
    if (status || part->outcome.count != base->count) return false;
    if (hand_on(q, &part->outcome, &call) && other.repeats) return false;
  }
  opw_output *expected = OPW_NEW(q->scope, opw_output, base->count);
  for (int i = 0; i < base->count; i++) expected[i].tensor = put_together(q, &other, i);
  const opw_difference difference =
      opw_compare(q->scope, q->whole.call, base, (opw_expectation){expected});
  if (!difference.output) return true;
  const int at = opw_axis_in_result(q->axis, difference.output);
  diagnose(q, &other,
           at == OPW_NO_INDEX ? 0 : item_at(&difference.output->tensor, at, difference.at));
  report(q, at == OPW_NO_INDEX ? other.in_shared : other.in_items,
         evidence_of(q, difference, other.how));
}

/* No item keeps its place. */
static opw_items shuffled(opw_scope *scope, int64_t size, uint64_t *random) {
  const opw_items order = opw_items_from(scope, 0, size, 1);
  for (int64_t i = size - 1; i > 0; i--) {
    const int64_t other = opw_random_below(random, i);
    const int64_t moved = order.items[other];
    order.items[other] = order.items[i];
    order.items[i] = moved;
  }
  return order;
}

static bool try_cut(const inquiry *q, int64_t first) {
  const int64_t size = q->whole.items.count;
  return try_arrangement(
      q, (arrangement){"the call is cut in two",
                       SIZE,
                       NO_SUM,
                       {{.items = opw_items_from(q->scope, 0, first, 1)},
                        {.items = opw_items_from(q->scope, first, size - first, 1)}},
                       2});
}

/* Gives whether the call could be cut. */
static bool try_axis(inquiry *q, int64_t size, bool thorough, uint64_t *random) {
  opw_scope *scope = q->scope;
  q->whole.items = opw_items_from(scope, 0, size, 1);
  if (thorough) {
    try_arrangement(q, (arrangement){"the items are shuffled",
                                     POSITION,
                                     ORDER,
                                     {{.items = shuffled(scope, size, random)}},
                                     1});
  }
  /* A rule that wants round numbers may still allow halves. */
  const bool cut = try_cut(q, 1 + opw_random_below(random, size - 1)) || try_cut(q, size / 2);
  if (thorough) {
    const opw_items twice = opw_items_from(scope, 0, 2 * size, 1);
    for (int64_t i = 0; i < size; i++) twice.items[size + i] = i;
    try_arrangement(q, (arrangement){"the call is joined with a copy", SIZE,
                                     .parts = {{.items = twice}}, 1, .repeats = true});
  }
  return cut;
}

static void try_reshaping(const inquiry *q) {
  const opw_outcome *base = &q->whole.outcome;
  const opw_trial_call call = opw_call_reshaped(q->scope, q->whole.call, q->match, q->position);
  if (!call.args) return;
  opw_set_stage("when %s has another shape", q->name);
  const opw_outcome other = opw_run_trial(q->scope, call, (opw_manner){0});
  if (other.status || other.count != base->count) return;
  for (int i = 0; i < base->count; i++) {
    opw_tensor *tensor = &other.items[i].tensor;
    if (!tensor->data || opw_elements(tensor) != opw_elements(&base->items[i].tensor)) continue;
    *tensor = opw_dense_view(&base->items[i].tensor, tensor->data);
  }
  const opw_difference difference =
      opw_compare(q->scope, q->whole.call, base, (opw_expectation){other.items});
  if (difference.output)
    report(q, SHAPE, evidence_of(q, difference, "the same items have other axes"));
}

/* Gives whether the call could be cut along it. */
static bool try_name(inquiry *q, bool thorough, uint64_t *random) {
  opw_match *match = q->match;
  const opw_name *name = &match->schema->names[match->schema->parallel[q->position]];
  const bool is_run = name->kind == OPW_NAME_RUN;
  const int64_t *sizes =
      is_run ? match->slots[name->list_slot].pointer : &match->slots[name->slot].integer;
  const int first = opw_batch_axes_before(match, q->position);
  const int count = opw_batch_axes_before(match, q->position + 1) - first;
  bool cut = false;
  q->name = name->text;
  for (int i = 0; i < count && (thorough || !cut); i++) {
    q->axis = (opw_batch_axis){match, first + i};
    if (sizes[i] > 1) cut |= try_axis(q, sizes[i], thorough, random);
  }
  if (is_run && thorough) try_reshaping(q);
  return cut;
}

void opw_check_batch(opw_scope *scope, const opw_promise *promise, opw_trial_call call,
                     const opw_outcome *base, uint64_t seed, bool thorough) {
  opw_verdict *verdict = opw_own_verdict();
  bool has_results = false;
  for (const opw_output *result = base->items; result < base->items + base->count; result++)
    has_results |= result->tensor.data && opw_elements(&result->tensor);
  if (!promise->count || !has_results) return;
  opw_scope inner = opw_inner_scope(scope);
  inquiry q = {&inner, opw_match_call(&inner, promise->schema, call.args), {call, *base}};
  /* An index into the other items may well lead out of a part of them. */
  verdict->excused = true;
  verdict->excuse = OPW_BATCH;
  for (; q.match && q.position < promise->count; q.position++) {
    verdict->batch.position = q.position;
    if (try_name(&q, thorough, &seed)) verdict->batch.cut |= opw_only(q.position);
  }
  verdict->excused = false;
  opw_set_stage("%s", "");
  opw_scope_release(&inner);
}
