/* The call path. Each byte of the input is a choice, and small numbers follow the operator's rules,
 * so that most calls get as far as the kernel. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "opwright/execute.h"
#include "runtime/call/layout.h"

enum { MOST_RUN = 3, MOST_ITEMS = 4, MOST_ELEMENTS = 1 << 16 };

typedef struct {
  opw_scope *scope;
  const opw_schema *schema;
  opw_bytes choices;
  int64_t sizes[OPW_MAX_NAMES][MOST_RUN]; /* by name; only a run uses more than the first */
  int ranks[OPW_MAX_NAMES];
  opw_dtype types[OPW_MAX_TYPE_VARIABLES];
  int items;
} chooser;

static int choose(chooser *c, int count) {
  if (!c->choices.size) return 0;
  c->choices.size--;
  return (unsigned char)*c->choices.data++ % count;
}

static bool seldom(chooser *c) { return choose(c, 256) >= 248; }

static int64_t choose_number(chooser *c) {
  static const int64_t usual[] = {2, 1, 3, 0, 4, 5, 6, 8};
  static const int64_t odd[] = {-1,          -2,        7,         33,        255,
                                4099,        65537,     INT32_MAX, 1LL << 31, 1LL << 32,
                                3037000500,  1LL << 62, INT64_MAX, INT64_MIN, INT64_MIN + 1,
                                -(1LL << 32)};
  const int choice = choose(c, 256);
  return choice < 224 ? usual[choice % OPW_COUNT(usual)] : odd[choice % OPW_COUNT(odd)];
}

static double choose_real(chooser *c) {
  static const double odd[] = {NAN, INFINITY, -INFINITY, 1e308, 5e-324, -0.0, 0x1p63, 0.5};
  return seldom(c) ? odd[choose(c, OPW_COUNT(odd))] : (double)choose_number(c);
}

/* `input` may be NULL. */
static opw_value choose_tensor(chooser *c, const opw_operand *input) {
  enum { ROOM = OPW_MAX_RANK * MOST_RUN };
  int64_t *shape = OPW_NEW(c->scope, int64_t, ROOM);
  const bool ruled = input && !input->any && !seldom(c);
  int rank = 0;
  for (int i = 0; ruled && i < input->dim_count; i++) {
    const opw_dim *dim = &input->dims[i];
    const bool named = dim->kind == OPW_DIM_NAME || dim->kind == OPW_DIM_RUN;
    for (int j = 0; j < (dim->kind == OPW_DIM_RUN ? c->ranks[dim->name] : 1); j++) {
      shape[rank] = named && !seldom(c) ? c->sizes[dim->name][j] : choose_number(c);
      if (dim->kind == OPW_DIM_FORMULA && dim->size.expr->op == OPW_CONSTANT)
        shape[rank] = dim->size.expr->constant.integer;
      if (input->broadcast && choose(c, 3) == 1) shape[rank] = 1;
      rank++;
    }
  }
  if (ruled)
    return opw_dense(
        input->type_variable == OPW_NO_INDEX ? input->dtype : c->types[input->type_variable], rank,
        shape, NULL);
  rank = seldom(c) ? choose(c, OPW_MAX_RANK + 4) - 2 : choose(c, 4);
  for (int i = 0; i < rank; i++) shape[i] = i < 6 ? choose_number(c) : 1;
  return opw_dense((opw_dtype)choose(c, OPW_DTYPE_COUNT + 1), rank, shape, NULL);
}

static opw_value choose_value(chooser *c, opw_kind kind, int depth) {
  static const char *const texts[] = {"", "text", "0801", "\xff"};
  static const float table[] = {1, 2};
  static const int64_t table_size = OPW_COUNT(table);
  const int count =
      kind >= OPW_STRING && kind <= OPW_LIST ? (2 + choose(c, MOST_ITEMS)) % (MOST_ITEMS + 1) : 0;
  int64_t *ints = OPW_NEW(c->scope, int64_t, count);
  double *floats = OPW_NEW(c->scope, double, count);
  opw_value *items = OPW_NEW(c->scope, opw_value, count);
  for (int i = 0; i < count; i++) {
    if (kind == OPW_INTS) ints[i] = choose_number(c);
    if (kind == OPW_FLOATS) floats[i] = choose_real(c);
    if (kind == OPW_LIST && depth <= OPW_MAX_LIST_DEPTH)
      items[i] = choose_value(c, (opw_kind)choose(c, OPW_GRAPH), depth + 1);
  }
  switch (kind) {
    case OPW_TENSOR:
      return depth ? choose_tensor(c, NULL) : opw_dense(OPW_F32, 1, &table_size, table);
    case OPW_INT: return opw_int(choose_number(c));
    case OPW_FLOAT: return opw_float(choose_real(c));
    case OPW_FLAG: return opw_flag(choose(c, 2));
    case OPW_STRING: return opw_string(texts[count % OPW_COUNT(texts)]);
    case OPW_INTS: return opw_ints(ints, count);
    case OPW_FLOATS: return opw_floats(floats, count);
    case OPW_LIST: return opw_list(items, count);
    case OPW_DTYPE: return (opw_value){OPW_DTYPE, .integer = choose_number(c)};
    default: return (opw_value){OPW_NONE};
  }
}

static opw_value choose_input(chooser *c, const opw_operand *input) {
  if (input->any || seldom(c))
    return choose_value(c, (opw_kind)((OPW_TENSOR + choose(c, OPW_GRAPH)) % OPW_GRAPH), 1);
  if (input->optional && choose(c, 2)) return (opw_value){OPW_NONE};
  if (!input->several) return choose_tensor(c, input);
  opw_value *items = OPW_NEW(c->scope, opw_value, c->items);
  for (int i = 0; i < c->items; i++) items[i] = choose_tensor(c, input);
  return opw_list(items, c->items);
}

static opw_request choose_request(chooser *c) {
  const opw_schema *schema = c->schema;
  for (int i = 0; i < schema->type_count; i++)
    c->types[i] = schema->types[i].choices[choose(c, schema->types[i].count)];
  for (int i = schema->attr_count; i < schema->name_count; i++) {
    c->ranks[i] =
        schema->names[i].kind == OPW_NAME_RUN ? (1 + choose(c, MOST_RUN + 1)) % (MOST_RUN + 1) : 1;
    for (int j = 0; j < c->ranks[i]; j++) c->sizes[i][j] = choose_number(c);
  }
  c->items = (2 + choose(c, MOST_ITEMS)) % MOST_ITEMS;
  opw_named *attrs = OPW_NEW(c->scope, opw_named, schema->attr_count);
  for (int i = 0; i < schema->attr_count; i++) {
    const opw_attr *attr = &schema->attrs[i];
    const opw_kind kind = seldom(c) ? (opw_kind)choose(c, OPW_GRAPH) : attr->kind;
    attrs[i].name = attr->entry->name;
    if (opw_is_required(attr) || choose(c, 2)) attrs[i].value = choose_value(c, kind, 0);
    if (attrs[i].value.kind == OPW_STRING && attr->choices.count && !seldom(c))
      attrs[i].value = opw_string(attr->choices.items[choose(c, attr->choices.count)]);
  }
  const int count = schema->input_count + (schema->takes_any ? c->items - 1 : 0);
  opw_value *args = OPW_NEW(c->scope, opw_value, count);
  for (int i = 0; i < count; i++)
    args[i] =
        choose_input(c, &schema->inputs[i < schema->input_count ? i : schema->input_count - 1]);
  return (opw_request){{args, count}, {attrs, schema->attr_count}, .allocator = fuzz_allocator};
}

/* The same elements with gaps, in another order of axes, backwards, or out of alignment. */
static opw_tensor scatter(chooser *c, const opw_tensor *dense) {
  int64_t *strides = OPW_NEW(c->scope, int64_t, dense->rank);
  const int turn = choose(c, OPW_MAX_RANK);
  int64_t span = 1;
  int64_t first = 0;
  for (int i = dense->rank - 1; i >= 0; i--) {
    const int axis = (i + turn) % dense->rank;
    const int64_t steps = opw_elements(dense) ? dense->shape[axis] - 1 : 0;
    strides[axis] = span + choose(c, 3);
    span += strides[axis] * steps;
    if (choose(c, 4) == 1) {
      first += strides[axis] * steps;
      strides[axis] = -strides[axis];
    }
    if (!steps) strides[axis] = choose_number(c); /* it means nothing */
  }
  const int64_t size = opw_dtypes[dense->dtype].size;
  const int offset = choose(c, 2);
  char *memory = OPW_NEW(c->scope, char, span *size + offset);
  const opw_tensor scattered = {memory + offset + first * size, dense->shape, strides, dense->rank,
                                dense->dtype};
  opw_tensor_copy(&scattered, dense);
  return scattered;
}

static const opw_value *scatter_all(chooser *c, const opw_value *values, int64_t count) {
  opw_value *copies = OPW_NEW(c->scope, opw_value, count);
  for (int64_t i = 0; i < count; i++) {
    copies[i] = values[i];
    if (values[i].kind == OPW_TENSOR) copies[i].tensor = scatter(c, &values[i].tensor);
    if (values[i].kind == OPW_LIST)
      copies[i].list.values = scatter_all(c, values[i].list.values, values[i].list.count);
  }
  return copies;
}

static void release(void *owner) { opw_release(owner); }

/* Keeps the results for as long as the scope. */
static bool succeeded(opw_scope *scope, opw_status status, const opw_results *results) {
  opw_defer(scope, release, results->owner);
  return status == OPW_OK;
}

static void compare(opw_results got, opw_results wanted, bool with_data) {
  fuzz_expect(got.count == wanted.count, "%d results are %d", got.count, wanted.count);
  for (int i = 0; i < got.count; i++) {
    fuzz_expect(got.items[i].kind == wanted.items[i].kind, "result %d keeps its kind", i);
    if (got.items[i].kind != OPW_TENSOR) continue;
    const opw_tensor *a = &got.items[i].tensor;
    const opw_tensor *b = &wanted.items[i].tensor;
    bool same = a->dtype == b->dtype && (b->rank < 0 || a->rank == b->rank);
    for (int axis = 0; same && axis < b->rank; axis++)
      same = b->shape[axis] < 0 || a->shape[axis] == b->shape[axis];
    const size_t bytes = with_data ? (size_t)opw_elements(a) * opw_dtype_size(a->dtype) : 0;
    fuzz_expect(same && (!bytes || memcmp(a->data, b->data, bytes) == 0), "result %d is as %s", i,
                with_data ? "it is for dense inputs" : "inferred");
  }
}

static bool is_small(const opw_value *values, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    if (values[i].kind == OPW_LIST && !is_small(values[i].list.values, values[i].list.count))
      return false;
    if (values[i].kind == OPW_TENSOR && opw_is_sane(&values[i].tensor) &&
        opw_elements(&values[i].tensor) > MOST_ELEMENTS)
      return false;
  }
  return true;
}

static bool call_once(chooser *c, const opw_op *op) {
  opw_scope *scope = c->scope;
  opw_error *error = scope->error;
  opw_request request = choose_request(c);
  opw_results inferred;
  opw_results filled;
  opw_results dense;
  opw_results strided;
  opw_cost cost;
  opw_infer_cost(op, &request, &cost, error);
  const bool infers = succeeded(scope, opw_infer(op, &request, &inferred, error), &inferred);
  if (!is_small(request.args.items, request.args.count) ||
      !is_small(inferred.items, inferred.count))
    return false;
  succeeded(scope, opw_execute(op, &request, &dense, error), &dense); /* with no data */
  if (!succeeded(scope, opw_fill(op, &request, (uint64_t)choose(c, 256), &filled, error), &filled))
    return false;
  request.args = (opw_values){filled.items, filled.count};
  const opw_value *scattered = scatter_all(c, filled.items, filled.count);
  if (!succeeded(scope, opw_execute(op, &request, &dense, error), &dense)) return false;
  fuzz_expect(infers, "what runs can be inferred");
  if (!op->schema->gives_any) compare(dense, inferred, false);
  for (int i = 0; i < 2; i++) { /* the first is a repeat, which takes a shorter path */
    fuzz_expect(succeeded(scope, opw_execute(op, &request, &strided, error), &strided),
                "it runs again: %s", error->message);
    compare(strided, dense, true);
    request.args.items = scattered;
  }
  request.outputs = (opw_values){dense.items, dense.count};
  request.args.items = filled.items;
  if (dense.count && filled.count && choose(c, 2))
    *(opw_value *)filled.items = *dense.items; /* in place */
  opw_execute(op, &request, NULL, error);
  return true;
}

bool fuzz_call_operator(opw_scope *scope, const opw_op *op, opw_bytes choices) {
  chooser c = {scope, op->schema, choices};
  const bool ran = call_once(&c, op);
  return (c.choices.size && call_once(&c, op)) || ran;
}

static const opw_op *ops[256];
static size_t op_count;

static void register_operators(opw_scope *scope, void *data) {
  (void)data;
  const opw_library library = fuzz_operators(scope);
  op_count = opw_list_ops(fuzz_register(scope, &library), ops, OPW_COUNT(ops));
}

static void prepare(opw_scope *scope) {
  static opw_scope lasting;
  if (!op_count)
    opw_scope_check(scope, opw_scope_run(&lasting, register_operators, NULL, scope->error));
}

static bool call_chosen(opw_scope *scope, opw_bytes input) {
  return input.size && fuzz_call_operator(scope, ops[(unsigned char)*input.data % op_count],
                                          (opw_bytes){input.data + 1, input.size - 1});
}

static void run_call(opw_scope *scope, opw_bytes input) {
  prepare(scope);
  if (!call_chosen(scope, input)) opw_raise(scope, OPW_NOWHERE, "no call reached the kernel");
}

/* For each operator, the first choices at random that reach its kernel. */
static void seed_call(opw_scope *scope, fuzz_seeds *seeds) {
  enum { LENGTH = 64, TRIES = 200 };
  prepare(scope);
  unsigned state = 0;
  for (size_t i = 0; i < op_count; i++) {
    char *choices = OPW_NEW(scope, char, LENGTH);
    *choices = (char)i;
    bool ran = false;
    for (int tried = 0; !ran && tried < TRIES; tried++) {
      for (int j = 1; tried && j < LENGTH; j++)
        choices[j] = (char)(rand_r(&state) % (2 + tried % 7));
      ran = call_chosen(scope, (opw_bytes){choices, LENGTH});
    }
    if (ran) fuzz_add_seed(scope, seeds, (opw_bytes){choices, LENGTH});
  }
  fuzz_expect((size_t)seeds->count > op_count * 3 / 4, "most operators run, not %d of %zu",
              seeds->count, op_count);
}

const fuzz_target fuzz_call = {"call", run_call, seed_call};
