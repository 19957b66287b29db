/* The nodes of a graph or of a function, and what can be told about them. */
#ifndef OPW_MODELS_TENSORFLOW_GRAPH_H
#define OPW_MODELS_TENSORFLOW_GRAPH_H

#include "base/table.h"
#include "models/tensorflow/proto.h"
#include "runtime/mapping/mapping.h"

/* An output as an op declares it, which may be a list of tensors. */
typedef struct {
  const char *name;
  int first, count;
  opw_bytes definition; /* an ArgDef, if the model has one */
} opw_tf_output;

typedef struct {
  opw_tf_output *items;
  int count, tensors;
} opw_tf_outputs;

typedef struct {
  const char *name, *op; /* a function's argument has no op */
  opw_bytes message;
  const opw_bytes *definition; /* its OpDef, if the model has one */
  /* Without a definition they are those that are used, and in a function their order is unknown. */
  opw_tf_outputs outputs;
  const opw_tensor_type **types; /* of each tensor, once asked for */
  const opw_mapped_node *mapped;
  opw_tf_outputs new_outputs;
  opw_words controls; /* the control inputs of the constants that have become its attributes */
} opw_tf_node;

typedef struct {
  opw_scope *scope;
  const opw_table *standard;    /* TensorFlow's ops, each with its heading in ops.txt */
  const opw_table *definitions; /* OpDefs, as opw_bytes */
  bool is_function;
  const opw_table *fed; /* the nodes that the model's signatures take as inputs */
  opw_table by_name;
  opw_tf_node **nodes;
  int count;
} opw_tf_graph;

/* What "node:1" refers to, or in a function "node:output:0". */
typedef struct {
  opw_tf_node *node;
  const char *output; /* NULL outside a function */
  int index;
} opw_tf_port;

/* From a GraphDef or a FunctionDef, whichever the graph says that it is. */
void opw_tf_read_graph(opw_tf_graph *graph, opw_bytes message);

opw_tf_port opw_tf_port_named(const opw_tf_graph *graph, const char *reference);
opw_tf_output *opw_tf_output_named(opw_tf_outputs outputs, const char *name);
/* Its place among the node's tensors, or OPW_NO_INDEX. */
int opw_tf_position(opw_tf_port port);

static inline bool opw_tf_knows_order(const opw_tf_graph *graph, const opw_tf_node *node) {
  return node->definition || !graph->is_function;
}

/* The node's attribute, or else its default, which a SavedModel leaves out. */
opw_tf_items opw_tf_attr(opw_scope *scope, const opw_tf_node *node, const char *name);

/* The node as a plugin sees it. */
opw_source_node opw_tf_source(opw_tf_graph *graph, opw_tf_node *node);

/* Works out `new_outputs` of a mapped node, and raises if it cannot be written. */
void opw_tf_place_outputs(const opw_tf_graph *graph, opw_tf_node *node);
/* Both need the outputs of all the graph's mapped nodes to be placed. */
opw_bytes opw_tf_write_node(opw_tf_graph *graph, opw_tf_node *node);
const char *opw_tf_new_reference(const opw_tf_graph *graph, const char *reference);

#endif
