/* Runs a graph's nodes in order, or infers their results. */
#include <inttypes.h>
#include <string.h>

#include "runtime/call/layout.h"
#include "runtime/call/results.h"
#include "runtime/graph/graph.h"
#include "schema/match/refuse.h"

typedef struct {
  const opw_graph *graph;
  opw_evaluation *how;
  opw_error *error;
  opw_value *values; /* one that has an owner is this evaluation's to release */
  opw_value *row;    /* the inputs of the node at hand */
  int64_t *sizes;    /* by symbol */
  int node, made;
} evaluator;

static bool known_to_differ(int64_t a, int64_t b) { return a >= 0 && b >= 0 && a != b; }

/* With `sizes`, a name must stand for one size throughout. */
static bool fits(const opw_tensor *declared, const opw_tensor *tensor, int64_t *sizes) {
  if (declared->dtype != OPW_UNKNOWN_TYPE && tensor->dtype != OPW_UNKNOWN_TYPE &&
      declared->dtype != tensor->dtype)
    return false;
  if (known_to_differ(declared->rank, tensor->rank)) return false;
  for (int i = 0; i < declared->rank && i < tensor->rank; i++) {
    int64_t size = declared->shape[i];
    if (sizes && size < 0 && size != OPW_UNKNOWN) {
      int64_t *named = &sizes[size - opw_symbol(0)];
      if (*named < 0) *named = tensor->shape[i];
      size = *named;
    }
    if (known_to_differ(size, tensor->shape[i])) return false;
  }
  return true;
}

static opw_status refuse_port(const evaluator *e, const char *side, const opw_port *port,
                              const opw_tensor *tensor) {
  opw_error_set(e->error, OPW_INVALID, "%s '%.200s' is %s", side, port->name,
                opw_dtype_name(tensor->dtype));
  if (tensor->rank >= 0) opw_error_add_sizes(e->error, tensor->shape, tensor->rank);
  opw_error_add(e->error, ", but the graph declares %s", port->type);
  return OPW_INVALID;
}

static opw_status take_input(const evaluator *e, int input, const opw_value *given) {
  const opw_port *port = &e->graph->parts.inputs.items[input];
  const opw_tensor *declared = &e->graph->declared[input];
  opw_tensor tensor;
  const bool inferring = e->how->trace;
  if (!opw_as_tensor(given, &tensor) || !opw_is_sane(&tensor) ||
      (!inferring && (opw_elements(&tensor) < 0 || tensor.dtype == OPW_UNKNOWN_TYPE ||
                      tensor.device.type || (!tensor.data && opw_elements(&tensor))))) {
    return opw_error_set(e->error, OPW_INVALID,
                         "input '%.200s' must be a number, or a tensor on the CPU, but got %s",
                         port->name,
                         given->kind == OPW_TENSOR ? "another tensor" : opw_kind_name(given->kind));
  }
  if (!fits(declared, &tensor, e->sizes)) {
    refuse_port(e, "input", port, &tensor);
    if (fits(declared, &tensor, NULL))
      opw_error_add(e->error, ", where each name is one size throughout");
    return OPW_INVALID;
  }
  tensor.owner = NULL;
  if (inferring && given->kind != OPW_TENSOR)
    tensor.data = NULL; /* it may stand for an unknown one */
  e->values[input] = opw_tensor_value(tensor);
  return OPW_OK;
}

/* With fewer values than inputs, they are for the inputs that have no default. */
static opw_status take_inputs(const evaluator *e, opw_values given) {
  const opw_graph *graph = e->graph;
  const bool all = given.count == graph->parts.inputs.count;
  for (int i = 0, next = 0; i < graph->parts.inputs.count; i++) {
    const opw_value *fallback = graph->defaults[i];
    const opw_value *value = all || !fallback ? &given.items[next++] : fallback;
    OPW_TRY(take_input(e, i, !value->kind && fallback ? fallback : value));
  }
  return OPW_OK;
}

static opw_status keep_result(void *self, opw_result result, opw_tensor *tensor, opw_error *error) {
  evaluator *e = self;
  e->made++;
  if (result.position >= e->graph->parts.nodes.items[e->node].outputs.count) return OPW_OK;
  const int value = e->graph->nodes[e->node].outputs[result.position];
  if (value == OPW_NO_INDEX) return OPW_OK;
  opw_tensor owned = *tensor;
  OPW_TRY(opw_own_tensor(&owned, !e->how->trace, e->how->allocator, error));
  e->values[value] = opw_tensor_value(owned);
  tensor->data = owned.data;
  return OPW_OK;
}

static opw_status call_node(evaluator *e, opw_inference *inference) {
  const opw_node *node = &e->graph->parts.nodes.items[e->node];
  const opw_planned *planned = &e->graph->nodes[e->node];
  bool typed = true;
  for (int i = 0; i < node->inputs.count; i++) {
    e->row[i] =
        planned->inputs[i] == OPW_NO_INDEX ? (opw_value){OPW_NONE} : e->values[planned->inputs[i]];
    typed &= !e->row[i].kind || e->row[i].tensor.dtype != OPW_UNKNOWN_TYPE;
  }
  if (!planned->op || !typed) return OPW_OK; /* only in an inference: its results stay unknown */
  const opw_schema *schema = planned->op->schema;
  opw_value args[OPW_MAX_ARGUMENTS];
  opw_group_inputs(schema, planned->shares, e->row, args);
  memcpy(args + schema->input_count, planned->attrs, (size_t)schema->attr_count * sizeof *args);
  const opw_host host = {e,
                         keep_result,
                         .kinds = planned->kinds,
                         .pool = e->how->pool,
                         .allocator = e->how->allocator,
                         .functional = true};
  e->made = 0;
  OPW_TRY(inference->trace ? opw_infer_call(planned->op, args, &host, inference, e->error)
                           : opw_call(planned->op, args, &host, e->error));
  return opw_check_results(schema, e->made, node->outputs.count, e->error);
}

static void drop(const evaluator *e, int value) {
  if (e->values[value].kind) opw_release(e->values[value].tensor.owner);
  e->values[value].kind = OPW_NONE;
}

static void complete_result(const evaluator *e, int value) {
  opw_value *result = &e->values[value];
  if (!result->kind) *result = opw_dense(OPW_UNKNOWN_TYPE, OPW_UNKNOWN_RANK, NULL, NULL);
  const opw_tensor *declared = &e->graph->declared[value];
  if (!e->how->visit || result->tensor.rank != OPW_UNKNOWN_RANK ||
      declared->dtype == OPW_UNKNOWN_TYPE)
    return;
  if (!fits(declared, &result->tensor, NULL)) return;
  drop(e, value);
  *result = opw_tensor_value(*declared);
}

static opw_status evaluate_node(evaluator *e) {
  const opw_node *node = &e->graph->parts.nodes.items[e->node];
  const opw_planned *planned = &e->graph->nodes[e->node];
  opw_evaluation *how = e->how;
  opw_inference inference = {how->trace, node->outputs.count, how->wants_cost};
  OPW_TRY(call_node(e, &inference));
  for (int i = 0; how->trace && i < node->outputs.count; i++) {
    if (planned->outputs[i] != OPW_NO_INDEX) complete_result(e, planned->outputs[i]);
  }
  how->has_cost &= inference.has_cost && opw_add_cost(&how->cost, &inference.cost);
  if (how->visit)
    OPW_TRY(how->visit(how->self, e->node, e->values, inference.has_cost ? &inference.cost : NULL));
  for (int i = 0; i < node->inputs.count + node->outputs.count; i++) {
    const int value = planned->inputs[i]; /* the outputs follow the inputs */
    if (value != OPW_NO_INDEX && e->graph->last_use[value] == e->node) drop(e, value);
  }
  return OPW_OK;
}

static opw_status give_output(const evaluator *e, int output, opw_collector *collector) {
  const int value = e->graph->outputs[output];
  const opw_tensor *held = &e->values[value].tensor;
  const opw_port *port = &e->graph->parts.outputs.items[output];
  if (!fits(&e->graph->promised[output], held, e->sizes))
    return refuse_port(e, "output", port, held);
  opw_tensor tensor = *held;
  opw_retain(tensor.owner);
  if (!tensor.owner) { /* an input or a constant, which the results may outlive */
    OPW_TRY(opw_own_tensor(&tensor, !e->how->trace, e->how->allocator, e->error));
    if (!e->how->trace) opw_tensor_copy(&tensor, held);
  }
  return opw_collect(collector, (size_t)output, opw_tensor_value(tensor), e->error);
}

static opw_status evaluate(evaluator *e, opw_values inputs, opw_collector *collector) {
  const opw_graph_parts *parts = &e->graph->parts;
  for (int i = 0; i < e->graph->symbols.names.count; i++) e->sizes[i] = OPW_UNKNOWN;
  OPW_TRY(take_inputs(e, inputs));
  for (int i = 0; i < parts->constants.count; i++)
    e->values[parts->inputs.count + i] = parts->constants.items[i].value;
  e->how->has_cost = e->how->wants_cost;
  for (e->node = 0; e->node < parts->nodes.count; e->node++) {
    const opw_status status = evaluate_node(e);
    if (status) return opw_blame_node(e->graph, e->node, status, e->error);
  }
  for (int i = 0; i < parts->outputs.count; i++) OPW_TRY(give_output(e, i, collector));
  return OPW_OK;
}

opw_status opw_evaluate(const opw_graph *graph, const opw_value *inputs, int64_t count,
                        opw_evaluation *how, opw_results *out_results, opw_error *error) {
  *out_results = (opw_results){0};
  if (count != graph->parts.inputs.count &&
      count != graph->parts.inputs.count - graph->default_count) {
    return opw_error_set(error, OPW_INVALID, "got %" PRId64 " inputs, but the graph has %d", count,
                         graph->parts.inputs.count);
  }
  const size_t slots = (size_t)graph->value_count + (size_t)graph->widest;
  opw_arena memory = {0};
  opw_value *values = opw_arena_add(
      &memory, slots * sizeof *values + (size_t)graph->symbols.names.count * sizeof(int64_t),
      sizeof(void *));
  if (!values) return opw_no_memory(error);
  for (int i = 0; i < graph->value_count; i++) values[i].kind = OPW_NONE;
  evaluator e = {
      graph, how, error, values, values + graph->value_count, (int64_t *)(values + slots)};
  opw_collector *collector = opw_collector_new(!how->trace, how->allocator, error);
  const opw_status status =
      collector ? evaluate(&e, (opw_values){inputs, (int)count}, collector) : OPW_NO_MEMORY;
  for (int i = 0; i < graph->value_count; i++) drop(&e, i);
  opw_arena_release(&memory);
  return opw_collector_finish(collector, status, out_results, error);
}
