/* Finds a graph's nodes, and how they are joined. */
#include "models/tensorflow/graph.h"

#include <stdlib.h>
#include <string.h>

enum { ARG_ATTRS_ATTR = 1 };

opw_tf_items opw_tf_attr(opw_scope *scope, const opw_tf_node *node, const char *name) {
  opw_bytes value = opw_tf_find_entry(scope, node->message, TF_NODE_ATTR, name, TF_ENTRY_VALUE);
  if (!value.data && node->definition)
    value = opw_tf_find_entry(scope, *node->definition, TF_OP_ATTR, name, TF_ATTR_DEFAULT);
  return opw_tf_read_items(scope, value);
}

opw_tf_port opw_tf_port_named(const opw_tf_graph *graph, const char *reference) {
  opw_scope *scope = graph->scope;
  const char *name = reference + (*reference == '^');
  const char *first = strchr(name, ':');
  const char *last = strrchr(name, ':');
  opw_tf_port port = {
      opw_table_get(&graph->by_name, first ? opw_copy(scope, name, (size_t)(first - name)) : name)};
  if (!port.node)
    opw_raise(scope, OPW_NOWHERE, "no node makes '%s': the model is cut short or damaged",
              reference);
  if (!first) return port;
  char *end = NULL;
  const long index = strtol(last + 1, &end, 10);
  if (graph->is_function && (first != last || *end)) {
    port.output = opw_copy(scope, first + 1, strcspn(first + 1, ":"));
    if (first == last) return port;
  }
  if (*end || index < 0 || index >= OPW_MAX_ITEMS)
    opw_raise(scope, OPW_NOWHERE, "'%s' must end with an output's number, below %d", reference,
              OPW_MAX_ITEMS);
  port.index = (int)index;
  return port;
}

opw_tf_output *opw_tf_output_named(opw_tf_outputs outputs, const char *name) {
  for (int i = 0; i < outputs.count; i++) {
    if (strcmp(outputs.items[i].name, name) == 0) return &outputs.items[i];
  }
  return NULL;
}

int opw_tf_position(opw_tf_port port) {
  if (!port.output) return port.index < port.node->outputs.tensors ? port.index : OPW_NO_INDEX;
  const opw_tf_output *output = opw_tf_output_named(port.node->outputs, port.output);
  return output && port.index < output->count ? output->first + port.index : OPW_NO_INDEX;
}

static void declare_outputs(opw_scope *scope, opw_tf_node *node) {
  opw_tf_outputs *outputs = &node->outputs;
  OPW_WIRE_EACH(arg, scope, *node->definition, TF_OP_OUTPUT) {
    const char *counter = opw_wire_find_text(scope, opw_wire_bytes(&arg), TF_ARG_COUNT_ATTR);
    const char *types = opw_wire_find_text(scope, arg.bytes, TF_ARG_TYPES_ATTR);
    uint64_t count = *types ? (uint64_t)opw_tf_attr(scope, node, types).count : 1;
    if (*counter) {
      const opw_repeated given = opw_tf_attr(scope, node, counter).numbers;
      count = given.count ? *given.items : 0;
    }
    if (count > (uint64_t)(OPW_MAX_ITEMS - outputs->tensors))
      opw_raise(scope, OPW_NOWHERE, "node '%s' has more than %d outputs", node->name,
                OPW_MAX_ITEMS);
    *OPW_PUSH(scope, outputs->items, outputs->count) = (opw_tf_output){
        opw_wire_find_text(scope, arg.bytes, TF_NAME), outputs->tensors, (int)count, arg.bytes};
    outputs->tensors += (int)count;
  }
}

static void note_use(const opw_tf_graph *graph, const char *reference) {
  const opw_tf_port port = opw_tf_port_named(graph, reference);
  opw_tf_outputs *outputs = &port.node->outputs;
  if (*reference == '^' || port.node->definition || !port.node->op) return;
  if (!port.output) {
    if (port.index >= outputs->tensors) outputs->tensors = port.index + 1;
    return;
  }
  opw_tf_output *output = opw_tf_output_named(*outputs, port.output);
  if (!output) {
    if (outputs->count == OPW_MAX_NAMES)
      opw_raise(graph->scope, OPW_NOWHERE, "node '%s' has more than %d named outputs",
                port.node->name, OPW_MAX_NAMES);
    output = OPW_PUSH(graph->scope, outputs->items, outputs->count);
    output->name = port.output;
  }
  if (port.index >= output->count) output->count = port.index + 1;
}

static void count_used_outputs(opw_scope *scope, opw_tf_node *node) {
  int named = 0;
  for (int i = 0; i < node->outputs.count; i++) {
    node->outputs.items[i].first = named;
    named += node->outputs.items[i].count;
  }
  const int64_t shapes = opw_tf_attr(scope, node, "_output_shapes").count;
  int *tensors = &node->outputs.tensors;
  if (named > *tensors) *tensors = named;
  if (shapes > *tensors) *tensors = (int)shapes;
  if (!*tensors) *tensors = 1;
}

static opw_tf_node *add_node(opw_tf_graph *graph, const char *name) {
  if (opw_table_get(&graph->by_name, name))
    opw_raise(graph->scope, OPW_NOWHERE, "two nodes are named '%s'", name);
  opw_tf_node *node = OPW_NEW(graph->scope, opw_tf_node, 1);
  node->name = name;
  opw_table_put(graph->scope, &graph->by_name, name, node);
  return node;
}

static void add_arguments(opw_tf_graph *graph, opw_bytes function) {
  opw_scope *scope = graph->scope;
  const opw_bytes signature = opw_wire_find(scope, function, TF_FUNCTION_SIGNATURE);
  uint64_t count = 0;
  OPW_WIRE_EACH(arg, scope, signature, TF_OP_INPUT) count++;
  opw_tf_items *shapes = OPW_NEW(scope, opw_tf_items, count);
  OPW_WIRE_EACH(entry, scope, function, TF_FUNCTION_ARG) {
    const uint64_t index = opw_wire_find_number(scope, opw_wire_bytes(&entry), TF_ENTRY_KEY);
    const opw_bytes attrs = opw_wire_find(scope, entry.bytes, TF_ENTRY_VALUE);
    if (index < count)
      shapes[index] = opw_tf_read_items(
          scope, opw_tf_find_entry(scope, attrs, ARG_ATTRS_ATTR, "_output_shapes", TF_ENTRY_VALUE));
  }
  OPW_WIRE_EACH(arg, scope, signature, TF_OP_INPUT) {
    opw_tf_node *node = add_node(graph, opw_wire_find_text(scope, opw_wire_bytes(&arg), TF_NAME));
    node->outputs.tensors = 1;
    node->types = OPW_NEW(scope, const opw_tensor_type *, 1);
    *node->types = opw_tf_tensor_type(scope, opw_wire_find_number(scope, arg.bytes, TF_ARG_TYPE),
                                      shapes->field == TF_SHAPE ? shapes->messages : NULL);
    shapes++;
  }
}

static void read_node(opw_tf_graph *graph, opw_bytes message) {
  opw_scope *scope = graph->scope;
  opw_tf_node *node = add_node(graph, opw_wire_find_text(scope, message, TF_NODE_NAME));
  node->op = opw_wire_find_text(scope, message, TF_NODE_OP);
  if (!*node->name || !*node->op)
    opw_raise(scope, OPW_NOWHERE,
              "a node has no name or no op: this is not a model, or it is damaged");
  node->message = message;
  node->definition = opw_table_get(graph->definitions, node->op);
  if (node->definition) declare_outputs(scope, node);
  *OPW_PUSH(scope, graph->nodes, graph->count) = node;
}

void opw_tf_read_graph(opw_tf_graph *graph, opw_bytes message) {
  opw_scope *scope = graph->scope;
  if (graph->is_function) add_arguments(graph, message);
  OPW_WIRE_EACH(node, scope, message, graph->is_function ? TF_FUNCTION_NODE : TF_GRAPH_NODE)
    read_node(graph, opw_wire_bytes(&node));
  for (int i = 0; i < graph->count; i++) {
    OPW_WIRE_EACH(input, scope, graph->nodes[i]->message, TF_NODE_INPUT)
      note_use(graph, opw_wire_text(&input));
  }
  if (graph->is_function) {
    OPW_WIRE_EACH(ret, scope, message, TF_FUNCTION_RET)
      note_use(graph, opw_wire_find_text(scope, opw_wire_bytes(&ret), TF_ENTRY_VALUE));
  }
  for (int i = 0; i < graph->count; i++) {
    if (!graph->nodes[i]->definition) count_used_outputs(scope, graph->nodes[i]);
  }
}
