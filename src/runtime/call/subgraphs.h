/* What the call path asks of graphs. They are built on it, so whoever registers an operator lends
 * it these. */
#ifndef OPW_RUNTIME_CALL_SUBGRAPHS_H
#define OPW_RUNTIME_CALL_SUBGRAPHS_H

#include "runtime/call/call.h"

typedef struct {
  const opw_allocator *allocator;
  opw_pool pool;
  opw_trace *trace; /* if not NULL, it infers and runs nothing */
  bool wants_cost;
  bool has_cost; /* set with `cost`, if every node has one */
  opw_cost cost;
  /* Sees each node's results, among the values. With it, the graph's own symbols are in use, and
   * its declared types fill in what is not inferred. `cost` is NULL if it is unknown. */
  opw_status (*visit)(void *self, int node, const opw_value *values, const opw_cost *cost);
  void *self;
} opw_evaluation;

typedef opw_status opw_graph_evaluator(const opw_graph *graph, const opw_value *inputs,
                                       int64_t count, opw_evaluation *how, opw_results *out_results,
                                       opw_error *error);

struct opw_subgraph_services {
  opw_graph_evaluator *evaluate;
  /* A graph or tensor attribute that came as text. It lasts as long as the scope. */
  opw_value (*read_text)(opw_scope *scope, const opw_op *op, opw_kind kind, opw_bytes text);
};

#endif
