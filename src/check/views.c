#include "check/views.h"

#include <inttypes.h>
#include <string.h>

#include "check/compare.h"
#include "check/data.h"
#include "check/worker.h"
#include "runtime/call/layout.h"
#include "sampling/random.h"
#include "schema/compile/parallel.h"

typedef enum { GAPS, STEPPED, TRANSPOSED, REVERSED, REPEATED, LAYOUT_COUNT } layout;

static const char *const layout_names[LAYOUT_COUNT] = {[GAPS] = "has gaps between its rows",
                                                       [STEPPED] = "has gaps between its elements",
                                                       [TRANSPOSED] = "is transposed",
                                                       [REVERSED] = "has a negative step",
                                                       [REPEATED] = "has a step of 0"};

enum { EVERY_INPUT = -1 };

/* A tensor's axes as its rule has them, in which a run is one. */
typedef struct {
  int count;
  int64_t *sizes, *steps;
  int longer[OPW_MAX_RANK]; /* those with a second element, whose steps matter */
  int longer_count;
} rule_axes;

typedef struct {
  opw_scope *scope;
  const opw_match *match;
  opw_trial_call call;
  const opw_outcome *base;
  opw_manner manner;
} inquiry;

/* Where a dim's axes start. A `broadcast` input may lack some. */
static int start_of(const opw_match *match, const opw_operand *input, int dim, int end) {
  const int start = end - opw_dim_width(match, &input->dims[dim]);
  return start < 0 ? 0 : start;
}

static rule_axes dense_axes(const inquiry *q, const opw_operand *input, const opw_tensor *tensor) {
  rule_axes axes = {input->dim_count, OPW_NEW(q->scope, int64_t, input->dim_count),
                    OPW_NEW(q->scope, int64_t, input->dim_count)};
  for (int dim = axes.count - 1, axis = tensor->rank; dim >= 0; dim--) {
    axes.sizes[dim] = 1;
    for (const int start = start_of(q->match, input, dim, axis); axis > start;)
      axes.sizes[dim] *= tensor->shape[--axis];
  }
  opw_dense_strides(axes.count, axes.sizes, axes.steps);
  for (int dim = 0; dim < axes.count; dim++) {
    if (axes.sizes[dim] > 1) axes.longer[axes.longer_count++] = dim;
  }
  return axes;
}

/* False if the tensor is too small to lie so. */
static bool lay_out(rule_axes *axes, layout how, uint64_t random) {
  /* The last of the longer axes has rows only if the rule has more axes after it. */
  const int count = axes->longer_count;
  const int choices = count - (how == GAPS && count && axes->longer[count - 1] == axes->count - 1);
  if (choices < 1 + (how == TRANSPOSED)) return false;
  const int64_t chosen = 1 + opw_random_below(&random, ((int64_t)1 << choices) - 1);
  int *order = axes->longer;
  for (int i = count - 1; how == TRANSPOSED && i > 0; i--) {
    /* Often the last axis stays last, which is all that some kernels look at. */
    if (i == count - 1 && count > 2 && opw_one_in(&random, 2)) continue;
    const int other = (int)opw_random_below(&random, i);
    const int moved = order[other];
    order[other] = order[i];
    order[i] = moved;
  }
  int64_t step = how == STEPPED ? 2 + opw_random_below(&random, 2) : 1;
  for (int i = count - 1; i >= 0; i--) {
    const bool special = chosen >> i & 1;
    if (special && how == GAPS) step += opw_one_in(&random, 2) ? step : 1;
    axes->steps[order[i]] = special && how == REVERSED   ? -step
                            : special && how == REPEATED ? 0
                                                         : step;
    if (axes->steps[order[i]]) step *= axes->sizes[order[i]];
  }
  return true;
}

static const int64_t *strides_of(const inquiry *q, const opw_operand *input,
                                 const opw_tensor *tensor, const rule_axes *axes) {
  int64_t *strides = OPW_NEW(q->scope, int64_t, tensor->rank);
  for (int dim = axes->count - 1, axis = tensor->rank; dim >= 0; dim--) {
    int64_t step = axes->steps[dim];
    for (const int start = start_of(q->match, input, dim, axis); axis > start;) {
      strides[--axis] = step;
      step *= tensor->shape[axis];
    }
  }
  return strides;
}

static const char *steps_text(const inquiry *q, const opw_operand *input, const rule_axes *axes) {
  opw_words steps = {0};
  for (int dim = 0; dim < axes->count; dim++)
    opw_words_add(q->scope, &steps, opw_format(q->scope, "%" PRId64, axes->steps[dim]));
  return opw_format(q->scope, "a->%s_stride = {%s}", input->entry->name,
                    opw_words_join(q->scope, steps, ", "));
}

/* A copy in new memory, with poison in its gaps. Along a step of 0 one value is left. */
static opw_tensor view_of(const inquiry *q, const opw_tensor *dense, const int64_t *strides) {
  opw_tensor view = opw_dense_view(dense, NULL);
  view.strides = strides;
  const opw_span span = opw_span_of(&view);
  char *memory = opw_alloc(q->scope, (size_t)span.length, 1);
  view.data = (char *)memset(memory, q->manner.poison, (size_t)span.length) - span.start;
  opw_tensor_copy(&view, dense);
  return view;
}

static opw_tensor dense_copy(const inquiry *q, const opw_tensor *view) {
  const opw_tensor dense = opw_tensor_like(q->scope, view, view->dtype, NULL);
  opw_tensor_copy(&dense, view);
  return dense;
}

static void check_gaps(const inquiry *q, const char *name, const opw_tensor *view) {
  const opw_tensor untouched = view_of(q, view, view->strides);
  const opw_span span = opw_span_of(view);
  const intptr_t first = span.start - (intptr_t)view->data;
  if (memcmp((char *)view->data + first, (char *)untouched.data + first, (size_t)span.length) == 0)
    return;
  intptr_t at = first;
  while (((char *)view->data)[at] == ((char *)untouched.data)[at]) at++;
  const intptr_t size = (intptr_t)opw_dtype_size(view->dtype);
  opw_rule(OPW_STRIDES, "writes a->%s[%td], which is in a gap and belongs to another tensor", name,
           first / size + (at - first) / size);
}

/* Runs the call as PyTorch does, with each `mut` input written where it lies. */
static opw_outcome run_on_views(const inquiry *q, opw_trial_call call) {
  const opw_schema *schema = call.op->schema;
  opw_tensor *tensor = NULL;
  for (int i = 0; i < schema->input_count; i++) {
    for (int64_t item = 0; schema->inputs[i].mut && (tensor = opw_input_tensor(call.args, i, item));
         item++) {
      if (!tensor->strides) *tensor = dense_copy(q, tensor);
    }
  }
  opw_manner manner = q->manner;
  manner.writes_arguments = true;
  opw_outcome outcome = opw_run_trial(q->scope, call, manner);
  for (int i = 0; i < schema->input_count && !outcome.status; i++) {
    const opw_operand *input = &schema->inputs[i];
    const int64_t count = !input->mut ? 0 : input->several ? opw_item_count(&call.args[i]) : 1;
    for (int64_t item = 0; item < count; item++) {
      opw_output *result = OPW_PUSH(q->scope, outcome.items, outcome.count);
      tensor = opw_input_tensor(call.args, i, item);
      if (tensor && tensor->strides) check_gaps(q, input->entry->name, tensor);
      if (tensor) result->tensor = tensor->strides ? dense_copy(q, tensor) : *tensor;
    }
  }
  return outcome;
}

static void expect_results(const inquiry *q, opw_trial_call dense, const opw_outcome *expected,
                           const opw_outcome *got) {
  if (got->status) opw_rule(OPW_STRIDES, "refuses with \"%s\"", got->refusal.message);
  if (got->count != expected->count)
    opw_rule(OPW_STRIDES, "gives %d results, but %d on dense inputs", got->count, expected->count);
  const opw_difference difference =
      opw_compare(q->scope, dense, expected, (opw_expectation){got->items});
  if (difference.output)
    opw_rule(OPW_STRIDES,
             "%s is %s, but %s on dense inputs; multiply every index, the last too, by its step",
             difference.subject, difference.expected, difference.got);
}

/* False if no input can lie so. `only` is an input, or EVERY_INPUT. */
static bool try_layout(const inquiry *q, layout how, int only, opw_input_strides *out) {
  const opw_schema *schema = q->call.op->schema;
  const opw_trial_call viewed = {q->call.op, opw_copy_arguments(q->scope, q->call)};
  const opw_trial_call dense = {q->call.op, opw_copy_arguments(q->scope, q->call)};
  opw_words said = {0};
  *out = (opw_input_strides){0};
  for (int i = 0; i < schema->input_count; i++) {
    const opw_operand *input = &schema->inputs[i];
    opw_tensor *tensor = opw_input_tensor(viewed.args, i, 0);
    if (!input->strided || !tensor || !opw_elements(tensor) || (only != EVERY_INPUT && only != i) ||
        (how == REPEATED && input->mut))
      continue;
    rule_axes axes = dense_axes(q, input, tensor);
    if (!lay_out(&axes, how, q->manner.seed * LAYOUT_COUNT + how)) continue;
    *tensor = view_of(q, tensor, strides_of(q, input, tensor, &axes));
    if (how == REPEATED) *opw_input_tensor(dense.args, i, 0) = dense_copy(q, tensor);
    if (how != REPEATED) out->of[i] = tensor->strides;
    opw_words_add(q->scope, &said,
                  opw_format(q->scope, "%s %s: %s", input->entry->name, layout_names[how],
                             steps_text(q, input, &axes)));
  }
  if (said.count < (only == EVERY_INPUT ? 2 : 1)) return false;

  opw_verdict *verdict = opw_own_verdict();
  verdict->excused = true;
  opw_outcome expected = q->base ? *q->base : (opw_outcome){0};
  if (how == REPEATED) {
    verdict->excuse = OPW_NO_CASE; /* these values may not be the test data that was asked for */
    expected = opw_run_trial(q->scope, dense, q->manner);
  }
  if (!expected.status) {
    verdict->excuse = OPW_STRIDES;
    opw_set_stage("when %s", opw_words_join(q->scope, said, ", and "));
    const opw_outcome got = run_on_views(q, viewed);
    if (q->base) expect_results(q, dense, &expected, &got);
  }
  verdict->excused = false;
  opw_set_stage("%s", "");
  return true;
}

opw_input_strides opw_check_views(opw_scope *scope, opw_trial_call call, const opw_outcome *base,
                                  opw_manner manner, bool every_layout) {
  const opw_schema *schema = call.op->schema;
  const inquiry q = {scope, opw_match_call(scope, schema, call.args), call, base, manner};
  /* One at a time shows a step that is taken from another input, and all at once a shortcut for
   * equal steps. */
  int targets[OPW_MAX_OPERANDS + 1];
  int count = 0;
  for (int i = 0; i < schema->input_count; i++) {
    if (schema->inputs[i].strided) targets[count++] = i;
  }
  if (count > 1) targets[count++] = EVERY_INPUT;
  const int ways = q.match ? count * LAYOUT_COUNT : 0;
  opw_input_strides tried = {0};
  for (int way = 0; every_layout && way < ways; way++)
    try_layout(&q, (layout)(way / count), targets[way % count], &tried);
  const int first = ways ? (int)opw_random_below(&manner.seed, ways) : 0;
  for (int i = first; i < first + ways; i++) {
    if (try_layout(&q, (layout)(i % LAYOUT_COUNT), targets[i / LAYOUT_COUNT % count], &tried))
      return tried;
  }
  return (opw_input_strides){0};
}
