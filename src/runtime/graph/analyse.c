/* What can be inferred from a graph's own types. */
#include <string.h>

#include "runtime/graph/graph.h"

typedef struct {
  opw_scope *scope;
  const opw_graph *graph;
  opw_analysis analysis;
} analyser;

static void *copy_of(opw_scope *scope, const void *from, size_t bytes) {
  void *copy = opw_arena_add(&scope->arena, bytes, sizeof(void *));
  return copy && bytes ? memcpy(copy, from, bytes) : copy;
}

/* It is called from within an evaluation, so it must not raise. */
static opw_status keep_node(void *self, int node, const opw_value *values, const opw_cost *cost) {
  const analyser *a = self;
  for (int i = 0; i < a->graph->parts.nodes.items[node].outputs.count; i++) {
    const int value = a->graph->nodes[node].outputs[i];
    if (value == OPW_NO_INDEX) continue;
    opw_tensor *kept = &a->analysis.values[value];
    *kept = opw_dense_view(&values[value].tensor, NULL);
    if (kept->rank <= 0) continue;
    kept->shape = copy_of(a->scope, kept->shape, (size_t)kept->rank * sizeof(int64_t));
    if (!kept->shape) return opw_no_memory(a->scope->error);
  }
  a->analysis.costs[node] = cost ? copy_of(a->scope, cost, sizeof *cost) : NULL;
  return cost && !a->analysis.costs[node] ? opw_no_memory(a->scope->error) : OPW_OK;
}

static opw_tensor with_sizes(opw_scope *scope, opw_tensor tensor, const int64_t *sizes) {
  if (!sizes || tensor.rank <= 0) return tensor;
  int64_t *shape = OPW_NEW(scope, int64_t, tensor.rank);
  for (int i = 0; i < tensor.rank; i++) {
    const int64_t size = tensor.shape[i];
    shape[i] = size < 0 && size != OPW_UNKNOWN ? sizes[size - opw_symbol(0)] : size;
  }
  tensor.shape = shape;
  return tensor;
}

opw_analysis opw_analyse(opw_scope *scope, const opw_graph *graph, const int64_t *sizes,
                         bool with_costs) {
  const opw_graph_parts *parts = &graph->parts;
  analyser a = {scope,
                graph,
                {OPW_NEW(scope, opw_tensor, graph->value_count),
                 OPW_NEW(scope, const opw_cost *, parts->nodes.count)}};
  opw_value *inputs = OPW_NEW(scope, opw_value, parts->inputs.count);
  for (int i = 0; i < parts->inputs.count; i++) {
    inputs[i] =
        opw_tensor_value(a.analysis.values[i] = with_sizes(scope, graph->declared[i], sizes));
  }
  for (int i = 0; i < parts->constants.count; i++)
    a.analysis.values[parts->inputs.count + i] = parts->constants.items[i].value.tensor;
  opw_trace trace = {.given = graph->symbols.names.count};
  opw_evaluation how = {.trace = &trace, .wants_cost = with_costs, .visit = keep_node, .self = &a};
  opw_results results;
  opw_scope_check(scope,
                  opw_evaluate(graph, inputs, parts->inputs.count, &how, &results, scope->error));
  opw_release(results.owner);
  return a.analysis;
}
