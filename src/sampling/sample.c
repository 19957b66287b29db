/* Draws a draft, solves it, grows it, and has the call path confirm it. */
#include "sampling/sample.h"

#include <math.h>
#include <string.h>

#include "runtime/call/call.h"
#include "sampling/draft.h"
#include "sampling/random.h"
#include "schema/compile/parallel.h"
#include "schema/rules/elements.h"

enum { FRESH_STARTS = 32, SOLVER_STEPS = 200, FILL_TRIES = 24, FLOPS_PER_ELEMENT = 64 };

typedef struct {
  opw_scope *scope;
  const opw_op *op;
  const opw_wish *wish;
  uint64_t random;
  opw_draft draft;
  opw_match match;
  opw_value stand_ins[OPW_MAX_ARGUMENTS];
} sampler;

const char *opw_why_unsampled(const opw_schema *schema) {
  if (schema->definition->no_fillers) return "it has `fillers: false`";
  for (int i = 0; i < schema->attr_count; i++) {
    if (schema->attrs[i].kind == OPW_GRAPH && opw_is_required(&schema->attrs[i]))
      return "no test data can be made for a graph attribute";
  }
  return NULL;
}

bool opw_is_free_axis(const opw_schema *schema, int name) {
  const opw_name_kind kind = schema->names[name].kind;
  return (kind == OPW_NAME_AXIS || kind == OPW_NAME_RUN || kind == OPW_NAME_ITEMS) &&
         !(schema->input_counts & opw_only(name));
}

static opw_name_set free_axes(const opw_draft *draft) {
  const opw_schema *schema = draft->schema;
  opw_name_set axes = 0;
  for (int i = schema->attr_count; i < schema->name_count; i++) {
    const opw_name_kind kind = schema->names[i].kind;
    if (kind == OPW_NAME_AXIS || kind == OPW_NAME_RUN || kind == OPW_NAME_ITEMS)
      axes |= opw_only(i);
  }
  return axes & ~(draft->pinned | opw_absent_axes(draft));
}

static opw_slot *some_axis_of(sampler *s, int name) {
  opw_drawn *drawn = &s->draft.names[name];
  if (!drawn->count) drawn->count = 1;
  return &drawn->items[opw_random_below(&s->random, drawn->count)];
}

/* Gives the name that it set, as a set. */
static opw_name_set set_some_axis(sampler *s, opw_name_set among, int64_t size) {
  if (!among) return 0;
  const int name = opw_random_member(&s->random, among);
  some_axis_of(s, name)->integer = size;
  return opw_only(name);
}

/* Gives the names that make the draft what the wish asked for. */
static opw_name_set start_draft(sampler *s, int start) {
  static const int64_t widths[] = {8,  9,  15, 16, 17,  24,  31,  32,  33,
                                   48, 63, 64, 65, 100, 127, 128, 129, 257};
  const opw_schema *schema = s->op->schema;
  opw_draft *draft = &s->draft;
  /* The later starts give up being plain: first in the inputs, and then altogether. */
  opw_sizing sizing = s->wish->sizing == OPW_PLAIN && s->wish->work ? OPW_ONES : s->wish->sizing;
  if (sizing < OPW_SMALL && start >= FRESH_STARTS / 2) sizing = OPW_SMALL;
  draft->schema = schema;
  draft->variant = s->wish->variant;
  draft->pinned = draft->absent_inputs = 0;
  for (int i = 0; i < schema->name_count; i++) opw_draw_name(draft, i, sizing, &s->random);
  for (int i = 0; (sizing >= OPW_SMALL || start >= 3) && i < schema->input_count; i++)
    draft->absent_inputs |= (uint32_t)(schema->inputs[i].optional && opw_one_in(&s->random, 2))
                            << i;
  for (int i = 0; i < s->wish->pins.count; i++)
    opw_apply_pin(s->scope, draft, s->wish->pins.items[i]);
  for (int i = 0; i < schema->attr_count; i++) {
    if (schema->attrs[i].type_variable == OPW_NO_INDEX) continue;
    draft->names[i] = (opw_drawn){
        1, {{opw_variant_type(schema, draft->variant, schema->attrs[i].type_variable)}}};
    draft->pinned |= opw_only(i);
  }
  if (s->wish->sizing == OPW_EMPTY) return set_some_axis(s, free_axes(draft), 0);
  if (s->wish->sizing != OPW_VECTOR) return 0;
  const opw_name_set axes = free_axes(draft) & ~schema->input_counts;
  if (opw_one_in(&s->random, 3)) set_some_axis(s, axes, widths[opw_random_below(&s->random, 9)]);
  return set_some_axis(s, axes, OPW_RANDOM_ITEM(&s->random, widths));
}

static double work_of(sampler *s) {
  const opw_schema *schema = s->op->schema;
  opw_match *match = &s->match;
  opw_bind_draft(&s->draft, match, s->stand_ins);
  double work = 0;
  for (int i = 0; i < schema->input_count + schema->output_count; i++) {
    const opw_operand *operand = opw_operand_of(schema, i);
    int64_t count = 0;
    if (!operand->has_shape || (i < schema->input_count && !s->stand_ins[i].kind) ||
        opw_match_count(match, operand, &count))
      continue;
    for (int64_t item = 0; item < count; item++) {
      opw_shape shape;
      opw_select_item(match, operand, item);
      if (opw_match_shape(match, operand, &shape)) return INFINITY;
      double elements = 1;
      for (int axis = 0; axis < shape.rank; axis++) elements *= fmax((double)shape.sizes[axis], 1);
      work += elements;
    }
  }
  opw_slot flops = {.real = 0};
  if (schema->flops.expr && !opw_eval(match, schema->flops.expr, &flops)) return work;
  return fmax(work, flops.real / FLOPS_PER_ELEMENT);
}

/* A plain draft grows evenly. Another has a favourite axis, and comes to odd sizes too. */
static void grow(sampler *s) {
  const bool even = s->wish->sizing < OPW_SMALL;
  opw_name_set open = free_axes(&s->draft) & ~s->op->schema->input_counts;
  const opw_name_set favourite = open && !even ? opw_only(opw_random_member(&s->random, open)) : 0;
  for (int turn = 0; open && turn < 64 * OPW_MAX_NAMES; turn++) {
    const bool favoured = open & favourite && !opw_one_in(&s->random, 3);
    const int name = favoured ? opw_first(favourite)
                     : even   ? OPW_MAX_NAMES - 1 - turn % OPW_MAX_NAMES
                              : opw_random_member(&s->random, open);
    if (!(open & opw_only(name))) continue;
    const opw_draft before = s->draft;
    opw_slot *size = some_axis_of(s, name);
    size->integer = 2 * size->integer + (!even && opw_one_in(&s->random, 3));
    for (int i = 1;
         s->op->schema->names[name].kind == OPW_NAME_ITEMS && even && i < OPW_MOST_DRAWN_ITEMS; i++)
      size[i] = *size;
    if (size->integer <= s->wish->work &&
        opw_solve_draft(&s->draft, opw_only(name), SOLVER_STEPS, &s->random) &&
        work_of(s) <= (double)s->wish->work)
      continue;
    s->draft = before;
    open &= ~opw_only(name);
  }
}

static opw_value tensor_of(opw_scope *scope, opw_dtype dtype, int rank, const int64_t *sizes) {
  int64_t *kept = OPW_NEW(scope, int64_t, rank);
  memcpy(kept, sizes, (size_t)rank * sizeof *kept);
  return opw_dense(dtype, rank, kept, NULL);
}

/* Unless a broadcast input's rank is what tells another input's runs apart. */
static bool may_lose_axes(const opw_schema *schema, opw_name_set run) {
  for (int i = 0; i < schema->input_count; i++) {
    if (schema->inputs[i].runs & run && schema->inputs[i].runs != run) return false;
  }
  return true;
}

/* A draft has only the product of each *s[i], as one axis. Here that becomes up to three, in a way
 * that the product and the item decide, so that all lists agree and the pins bring it back. */
static int factor(int64_t product, uint64_t item, int64_t *out_axes) {
  uint64_t random = (uint64_t)product * OPW_MAX_ITEMS + item;
  if (product == 1 && !opw_one_in(&random, 3)) return 0;
  const int rank = 1 + (int)opw_random_below(&random, 3);
  for (int i = 0; i + 1 < rank; i++) {
    out_axes[i] = 2 + opw_random_below(&random, 3);
    while (product % out_axes[i]) out_axes[i]--;
    product /= out_axes[i];
  }
  out_axes[rank - 1] = product;
  return rank;
}

/* Unless a position counts on each being one axis. */
static void spread_item_runs(const opw_match *match, const opw_operand *input, opw_shape *shape) {
  const opw_schema *schema = match->schema;
  for (int i = 0; i < schema->step_count; i++) {
    if (schema->steps[i].kind == OPW_STEP_ANCHOR &&
        schema->inputs[schema->steps[i].owner].runs & schema->items)
      return;
  }
  for (int i = input->dim_count - 1, end = shape->rank; i >= 0 && end > 0; i--) {
    end -= opw_dim_width(match, &input->dims[i]);
    if (input->dims[i].kind != OPW_DIM_ITEM_RUN || shape->rank + 2 > OPW_MAX_RANK) continue;
    int64_t axes[3];
    const int count = factor(shape->sizes[end], (uint64_t)match->item, axes);
    memmove(shape->sizes + end + count, shape->sizes + end + 1,
            (size_t)(shape->rank - end - 1) * sizeof *axes);
    memcpy(shape->sizes + end, axes, (size_t)count * sizeof *axes);
    shape->rank += count - 1;
  }
}

/* What follows depends on the seed and not on the search, so that the pins bring it back. Odd seeds
 * broadcast. */
static opw_value input_tensor(sampler *s, int index, uint64_t *random) {
  const opw_schema *schema = s->op->schema;
  const opw_operand *input = &schema->inputs[index];
  opw_shape shape = {1, {1 + (int64_t)(s->wish->seed % 7)}};
  if (input->any) return tensor_of(s->scope, OPW_F32, 1, shape.sizes);
  if (opw_match_shape(&s->match, input, &shape) || shape.rank < 0) shape.rank = 0;
  spread_item_runs(&s->match, input, &shape);
  int first = 0;
  if (input->broadcast && s->wish->seed & 1 && opw_one_in(random, 2)) {
    const int length = shape.rank - (input->dim_count - 1);
    for (int axis = 0; axis < length; axis++) {
      if (opw_one_in(random, 2)) shape.sizes[axis] = 1;
    }
    if (may_lose_axes(schema, input->runs)) first = (int)opw_random_below(random, length + 1);
  }
  return tensor_of(s->scope, opw_operand_type(schema, s->draft.variant, input), shape.rank - first,
                   shape.sizes + first);
}

static opw_value tensor_attribute(opw_scope *scope, uint64_t *random) {
  static const opw_dtype dtypes[] = {OPW_F32, OPW_F64, OPW_I32, OPW_I64};
  const int64_t count = 1 + opw_random_below(random, 8);
  opw_value value = tensor_of(scope, OPW_RANDOM_ITEM(random, dtypes), 1, &count);
  value.tensor.data = OPW_NEW(scope, opw_slot, count);
  for (int64_t i = 0; i < count; i++)
    opw_write_element(&value.tensor, i,
                      opw_dtype_is_real(value.tensor.dtype)
                          ? (opw_slot){.real = opw_random_between(random, 0, 1)}
                          : (opw_slot){i % 2});
  return value;
}

static opw_value *arguments_of(sampler *s) {
  const opw_schema *schema = s->op->schema;
  opw_value *args = OPW_NEW(s->scope, opw_value, schema->input_count + schema->attr_count);
  uint64_t random = s->wish->seed;
  for (int i = 0; i < schema->input_count; i++) {
    const opw_operand *input = &schema->inputs[i];
    int64_t count = 0;
    if (s->draft.absent_inputs >> i & 1) continue;
    if (opw_match_count(&s->match, input, &count) || count > OPW_MOST_DRAWN_ITEMS) count = 0;
    opw_value *items = input->several ? OPW_NEW(s->scope, opw_value, count) : &args[i];
    for (int64_t item = 0; item < count; item++) {
      opw_select_item(&s->match, input, item);
      items[item] = input_tensor(s, i, &random);
    }
    if (input->several) args[i] = opw_list(items, count);
  }
  for (int i = 0; i < schema->attr_count; i++) {
    opw_value *value = &args[schema->input_count + i];
    *value = opw_drawn_attribute(&s->draft, i);
    if (value->kind == OPW_TENSOR) *value = tensor_attribute(s->scope, &random);
    if (value->kind == OPW_INTS || value->kind == OPW_FLOATS)
      value->list.items = memcpy(OPW_NEW(s->scope, opw_slot, value->list.count), value->list.items,
                                 (size_t)value->list.count * sizeof(opw_slot));
  }
  return args;
}

bool opw_draw_sample(opw_scope *scope, const opw_op *op, const opw_wish *wish, opw_sample *out,
                     opw_error *why) {
  sampler s = {scope, op, wish, wish->seed, .match.error = why};
  for (int start = 0; start < FRESH_STARTS; start++) {
    const opw_name_set special = start_draft(&s, start);
    const opw_name_set attributes = opw_only(op->schema->attr_count % OPW_MAX_NAMES) - 1;
    const opw_name_set kept =
        start % 4 == 2 ? 0 : special | (wish->sizing < OPW_SMALL ? attributes : 0);
    const bool solved = opw_solve_draft(&s.draft, kept, SOLVER_STEPS, &s.random);
    if (!solved && start + 1 < FRESH_STARTS) continue; /* the last goes on, for the reason */
    if (solved && wish->work) grow(&s);
    const double work = work_of(&s);
    opw_value *args = arguments_of(&s);
    if (opw_check_rule(op, args, why)) continue;
    if (!solved || work > 0x1p60) {
      opw_error_set(why, OPW_INVALID, "%s: %s", op->schema->name,
                    solved ? "the tensors are too large"
                           : "no sizes fit the values given and the inputs' ranges");
      continue;
    }
    *out = (opw_sample){op,   s.draft.variant, wish->seed, opw_pins_of(scope, &s.draft),
                        args, (int64_t)work};
    return true;
  }
  return false;
}

opw_request opw_sample_request(opw_scope *scope, const opw_sample *sample) {
  const opw_schema *schema = sample->op->schema;
  opw_value *inputs = NULL;
  opw_named *attrs = NULL;
  opw_request request = {0};
  for (int i = 0; i < schema->input_count; i++) {
    const bool spread = schema->inputs[i].any;
    for (int64_t item = 0; item < (spread ? sample->args[i].list.count : 1); item++)
      *OPW_PUSH(scope, inputs, request.args.count) =
          spread ? sample->args[i].list.values[item] : sample->args[i];
  }
  for (int i = 0; i < schema->attr_count; i++)
    *OPW_PUSH(scope, attrs, request.attrs.count) =
        (opw_named){schema->names[i].text, sample->args[schema->input_count + i]};
  request.args.items = inputs;
  request.attrs.items = attrs;
  return request;
}

static void release(void *owner) { opw_release(owner); }

bool opw_fill_sample(opw_scope *scope, opw_sample *sample, opw_error *why) {
  const opw_schema *schema = sample->op->schema;
  const opw_request request = opw_sample_request(scope, sample);
  opw_results filled;
  if (opw_fill(sample->op, &request, sample->seed, &filled, why)) return false;
  opw_defer(scope, release, filled.owner);
  for (int i = 0; i < schema->input_count; i++)
    sample->args[i] =
        schema->inputs[i].any ? opw_list(filled.items + i, filled.count - i) : filled.items[i];
  return true;
}

opw_sample opw_make_sample(opw_scope *scope, const opw_op *op, const opw_wish *wish) {
  const char *name = opw_short_name(op->schema->name);
  const char *hopeless = opw_why_unsampled(op->schema);
  if (hopeless) opw_raise(scope, OPW_NOWHERE, "%s: %s", name, hopeless);
  opw_wish next = *wish;
  opw_sample sample;
  opw_error why;
  for (int i = 0; i < FILL_TRIES && opw_draw_sample(scope, op, &next, &sample, &why); i++) {
    if (opw_fill_sample(scope, &sample, &why)) return sample;
    next.seed += 2;
    if (i >= 2 && next.sizing < OPW_SMALL) next.sizing = OPW_SMALL;
  }
  opw_raise(scope, OPW_NOWHERE, "no valid call of %s was found; the last try gave: %s", name,
            why.message);
}
