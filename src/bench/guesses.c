#include "bench/guesses.h"

#include "schema/rules/gradient.h"

/* Sets of names, by where the rule has them. */
typedef struct {
  opw_name_set once, again; /* bare in an input; and in another, or in an output */
  opw_name_set in_outputs, added, subtracted, divisors;
  opw_name_set last, last_of_four; /* in the last axis of a matrix; of a tensor with four or more */
  opw_name_set factors;            /* of an input's axis, as in heads * head_size */
  opw_name_set bounds, segments;   /* the N of `in 0..N`; the axes of lengths and offsets */
  opw_name_set batch, heads;       /* the first axis of the data, and the second of four */
  bool linear;                     /* one operand has all the axes that the work depends on */
} usage;

static void scan(const opw_expr *expr, usage *u) {
  if (!expr) return;
  if (expr->op == OPW_ADD) u->added |= expr->right->reads;
  if (expr->op == OPW_SUB) u->subtracted |= expr->right->reads;
  if (expr->op == OPW_DIV || expr->op == OPW_CDIV) u->divisors |= expr->right->reads;
  scan(expr->left, u);
  scan(expr->right, u);
}

static opw_name_set bare(const opw_dim *dim) {
  return dim->kind == OPW_DIM_FORMULA ? 0 : opw_only(dim->name);
}

/* Its dims, but for runs that have no axes. */
static int list_dims(const opw_draft *draft, const opw_operand *operand, const opw_dim **out) {
  int count = 0;
  for (int i = 0; i < operand->dim_count && count < OPW_MAX_RANK; i++) {
    const opw_dim *dim = &operand->dims[i];
    if (dim->kind != OPW_DIM_RUN || draft->names[dim->name].count) out[count++] = dim;
  }
  return count;
}

static void scan_input(const opw_draft *draft, const opw_operand *input, bool first, usage *u) {
  const opw_dim *dims[OPW_MAX_RANK];
  const int rank = list_dims(draft, input, dims);
  if (input->high.expr) u->bounds |= input->high.expr->reads;
  if (input->total.expr) u->bounds |= input->total.expr->reads;
  if (!rank) return;
  for (int i = 0; i < rank; i++) {
    const opw_expr *size = dims[i]->size.expr;
    u->again |= first ? size->reads : bare(dims[i]) & u->once;
    u->once |= bare(dims[i]);
    if (size->op == OPW_MUL && size->left->reads && size->right->reads) u->factors |= size->reads;
  }
  const opw_name_set last = dims[rank - 1]->size.expr->reads;
  if (input->ascending || input->total.expr) u->segments |= last;
  if (rank > 1 && !input->has_contract) *(rank < 4 ? &u->last : &u->last_of_four) |= last;
  if (rank > 2 && first) u->batch = bare(dims[0]);
  if (rank > 3 && first) u->heads = bare(dims[1]);
}

static usage usage_of(const opw_draft *draft) {
  const opw_schema *schema = draft->schema;
  usage u = {0};
  int data = 0; /* the first input that is no gradient */
  while (data < schema->input_count && opw_gradient_of(&schema->inputs[data])) data++;
  for (int i = 0; i < schema->input_count; i++) {
    if (!(draft->absent_inputs >> i & 1))
      scan_input(draft, &schema->inputs[i], i == data % schema->input_count, &u);
  }
  for (const opw_operand *output = schema->outputs; output < schema->outputs + schema->output_count;
       output++) {
    for (int i = 0; i < output->dim_count && !opw_gradient_of(output); i++) {
      u.again |= bare(&output->dims[i]);
      u.in_outputs |= output->dims[i].size.expr->reads;
      scan(output->dims[i].size.expr, &u);
    }
  }
  for (int i = schema->name_count - 1; i >= 0; i--) {
    const opw_expr *let = schema->lets & opw_only(i) ? schema->names[i].formula.expr : NULL;
    scan(let, &u);
    if (let && u.in_outputs & opw_only(i)) u.in_outputs |= let->reads;
  }
  return u;
}

/* A window's axes shorten an output. Failing that, they end one later input and are nowhere else.
 */
static opw_name_set window_axes(const opw_draft *draft, const usage *u) {
  const opw_schema *schema = draft->schema;
  if (u->subtracted & schema->sizes & ~schema->lets) return u->subtracted;
  opw_name_set axes = u->subtracted;
  for (int i = 0; i < schema->input_count; i++) {
    const opw_operand *input = &schema->inputs[i];
    if (input->has_contract || input->reads & u->bounds) continue;
    for (int at = input->dim_count - 1; at > 0 && bare(&input->dims[at]) & u->once & ~u->again;
         at--)
      axes |= bare(&input->dims[at]);
  }
  return axes;
}

/* Whether the work is a few operations on each element of some operand. */
static bool is_linear(const opw_schema *schema, opw_name_set left_out) {
  if (!schema->flops.expr) return true;
  const opw_name_set axes = schema->flops.expr->reads & schema->sizes & ~left_out;
  for (int i = 0; i < schema->input_count + schema->output_count; i++) {
    if (!(axes & ~opw_operand_of(schema, i)->reads)) return true;
  }
  return false;
}

/* A lone list beside the data, such as taps or coefficients. */
static bool is_short_list(const opw_schema *schema, const usage *u, int name) {
  for (const opw_operand *input = schema->inputs; input < schema->inputs + schema->input_count;
       input++) {
    if (input->dim_count == 1 && bare(input->dims) == opw_only(name) && !input->high.expr)
      return !((u->again | u->bounds | u->in_outputs) & opw_only(name));
  }
  return false;
}

static opw_size_guess guess_for_attribute(const opw_schema *schema, const usage *u, int name) {
  const opw_name_set self = opw_only(name);
  if (u->factors & self) return (opw_size_guess){64, 128};
  if (u->divisors & self) return (opw_size_guess){0, 2};
  if (u->added & self) return (opw_size_guess){0, 1};
  if (!(u->in_outputs & self)) return (opw_size_guess){0};
  return schema->input_count ? (opw_size_guess){0, 8} : (opw_size_guess){1};
}

static opw_size_guess guess_for_axis(const opw_schema *schema, const usage *u, int name) {
  const opw_name_set self = opw_only(name);
  if (u->segments & self) return (opw_size_guess){1.0 / 16};
  if (u->bounds & self && !(u->last & self))
    return (opw_size_guess){0.99}; /* so no row goes unread */
  if (u->factors & self) return (opw_size_guess){1, 32};
  if (u->last_of_four & self) return (opw_size_guess){1, 128};
  if (u->last & self && u->bounds & ~self) return (opw_size_guess){16, 128};
  if (u->last & self && u->linear) return (opw_size_guess){16, 4096};
  if (u->batch & self) return (opw_size_guess){1.0 / 16};
  if (u->heads & self && !u->linear) return (opw_size_guess){1.0 / 4};
  return (opw_size_guess){1, is_short_list(schema, u, name) ? 64 : 0};
}

const opw_size_guess *opw_guess_sizes(opw_scope *scope, const opw_draft *draft) {
  const opw_schema *schema = draft->schema;
  opw_size_guess *guesses = OPW_NEW(scope, opw_size_guess, schema->name_count);
  usage u = usage_of(draft);
  const opw_name_set windows = window_axes(draft, &u);
  const opw_name_set derived =
      schema->lets | schema->chosen | schema->indices | schema->input_counts;
  const opw_name_set fixed = draft->pinned | derived | opw_absent_axes(draft);
  u.linear = is_linear(schema, windows);
  for (int i = 0; i < schema->name_count; i++) {
    const bool attribute = i < schema->attr_count;
    if (fixed & opw_only(i) || draft->names[i].count < 1 || opw_item_kind(schema, i) != OPW_INT)
      continue;
    if (attribute && !opw_is_required(&schema->attrs[i])) continue;
    if (windows & opw_only(i)) {
      guesses[i].usual =
          __builtin_popcountll(windows & schema->sizes) > 1 || draft->names[i].count > 1 ? 3 : 4;
    } else {
      guesses[i] = (attribute ? guess_for_attribute : guess_for_axis)(schema, &u, i);
    }
  }
  return guesses;
}
