#include "reports/model_report.h"

#include <inttypes.h>

#include "support/formats/json.h"

enum { MOST_SHOWN = 16, LONGEST_TEXT = 80 };

typedef struct {
  opw_scope *scope;
  const opw_graph *graph;
  const opw_analysis *analysis; /* NULL in a subgraph, whose shapes depend on its caller */
} report;

/* NULL if nothing is known. What the model declares stands for types that kernels cannot take. */
static const char *type_of(const report *r, int value, const char *declared) {
  const char *type = r->analysis && value != OPW_NO_INDEX
                         ? opw_port_type(r->scope, &r->analysis->values[value], &r->graph->symbols)
                         : NULL;
  return type ? type : declared;
}

static opw_port input_at(const report *r, int i) {
  const opw_port *port = &r->graph->parts.inputs.items[i];
  return (opw_port){port->name, type_of(r, i, port->type)};
}

static opw_port constant_at(const report *r, int i) {
  const opw_named *constant = &r->graph->parts.constants.items[i];
  return (opw_port){constant->name,
                    opw_port_type(r->scope, &constant->value.tensor, &r->graph->symbols)};
}

static opw_port output_at(const report *r, int i) {
  const opw_port *port = &r->graph->parts.outputs.items[i];
  return (opw_port){port->name,
                    type_of(r, r->analysis ? r->graph->outputs[i] : OPW_NO_INDEX, port->type)};
}

static opw_port result_at(const report *r, int node, int i) {
  const int value = r->analysis ? r->graph->nodes[node].outputs[i] : OPW_NO_INDEX;
  return (opw_port){r->graph->parts.nodes.items[node].outputs.items[i], type_of(r, value, NULL)};
}

/* Printable ASCII, since a model's bytes may be anything. */
static void add_quoted(opw_text *text, const opw_value *value) {
  opw_text_add(text, "\"");
  for (int64_t i = 0; i < value->list.count && i < LONGEST_TEXT; i++) {
    const unsigned char c = (unsigned char)value->list.text[i];
    opw_text_add(text, c < ' ' || c > '~' || c == '"' || c == '\\' ? "\\x%02x" : "%c", c);
  }
  opw_text_add(text, value->list.count > LONGEST_TEXT ? "...\"" : "\"");
}

static void add_value(const report *r, opw_text *text, const opw_value *value) {
  const char *type = NULL;
  switch (value->kind) {
    case OPW_INT: opw_text_add(text, "%" PRId64, value->integer); return;
    case OPW_FLOAT: opw_text_add(text, "%.7g", value->real); return;
    case OPW_DTYPE: opw_text_add(text, "%s", opw_dtype_name((opw_dtype)value->integer)); return;
    case OPW_STRING: add_quoted(text, value); return;
    case OPW_GRAPH: opw_text_add(text, "graph"); return;
    case OPW_TENSOR:
      type = opw_port_type(r->scope, &value->tensor, &r->graph->symbols);
      opw_text_add(text, "%s", type ? type : "tensor");
      return;
    default: break;
  }
  opw_text_add(text, "[");
  for (int64_t i = 0; i < value->list.count && i < MOST_SHOWN; i++) {
    const opw_value item = value->kind == OPW_INTS     ? opw_int(value->list.ints[i])
                           : value->kind == OPW_FLOATS ? opw_float(value->list.floats[i])
                                                       : value->list.values[i];
    if (i) opw_text_add(text, ", ");
    add_value(r, text, &item);
  }
  opw_text_add(text, value->list.count > MOST_SHOWN ? ", ...]" : "]");
}

/* Returns how many nodes have none. */
static int add_up_costs(const report *r, opw_cost *out_total) {
  int unknown = 0;
  for (int i = 0; i < r->graph->parts.nodes.count; i++) {
    unknown += !r->analysis->costs[i] || !opw_add_cost(out_total, r->analysis->costs[i]);
  }
  return unknown;
}

static void add_cost(opw_text *text, const opw_cost *cost) {
  opw_text_add(text, "%" PRIu64 " flops, %" PRIu64 " bytes read, %" PRIu64 " written", cost->flops,
               cost->bytes_read, cost->bytes_written);
  if (cost->parameter_bytes)
    opw_text_add(text, ", %" PRIu64 " of parameters", cost->parameter_bytes);
}

static void add_port(opw_text *text, int indent, const char *label, opw_port port) {
  opw_text_add(text, "%*s%-10s%s: %s\n", indent, "", label, port.name, port.type ? port.type : "?");
}

static void list_graph(const report *r, opw_text *text, int indent);

static void list_node(const report *r, opw_text *text, int indent, int index) {
  const opw_node *node = &r->graph->parts.nodes.items[index];
  opw_text_add(
      text, "%*snode %-5d%s(%s", indent, "", index, node->op,
      opw_words_join(r->scope, (opw_words){(const char **)node->inputs.items, node->inputs.count},
                     ", "));
  for (int i = 0; i < node->attrs.count; i++) {
    opw_text_add(text, "%s%s=", i || node->inputs.count ? ", " : "", node->attrs.items[i].name);
    add_value(r, text, &node->attrs.items[i].value);
  }
  opw_text_add(text, ")\n");
  for (int i = 0; i < node->attrs.count; i++) {
    const opw_named *attr = &node->attrs.items[i];
    if (attr->value.kind != OPW_GRAPH) continue;
    opw_text_add(text, "%*s%s:\n", indent + 10, "", attr->name);
    list_graph(&(report){r->scope, attr->value.graph}, text, indent + 12);
  }
  for (int i = 0; i < node->outputs.count; i++) {
    const opw_port result = result_at(r, index, i);
    opw_text_add(text, "%*s-> %s%s%s\n", indent + 10, "", result.name, result.type ? ": " : "",
                 result.type ? result.type : "");
  }
  if (!r->analysis || !r->analysis->costs[index]) return;
  opw_text_add(text, "%*s", indent + 10, "");
  add_cost(text, r->analysis->costs[index]);
  opw_text_add(text, "\n");
}

static void list_graph(const report *r, opw_text *text, int indent) {
  const opw_graph_parts *parts = &r->graph->parts;
  for (int i = 0; i < parts->inputs.count; i++) add_port(text, indent, "input", input_at(r, i));
  for (int i = 0; i < parts->constants.count; i++)
    add_port(text, indent, "constant", constant_at(r, i));
  for (int i = 0; i < parts->nodes.count; i++) list_node(r, text, indent, i);
  for (int i = 0; i < parts->outputs.count; i++) add_port(text, indent, "output", output_at(r, i));
}

const char *opw_list_model(opw_scope *scope, const opw_graph *graph, const opw_analysis *analysis) {
  const report r = {scope, graph, analysis};
  opw_text text = opw_text_new(scope);
  list_graph(&r, &text, 0);
  opw_cost total = {0};
  const int unknown = add_up_costs(&r, &total);
  opw_text_add(&text, "%-10s", "cost");
  add_cost(&text, &total);
  if (unknown) {
    opw_text_add(&text,
                 ", without %d of %d nodes; a cost needs the library (--lib), flops: and every "
                 "size (--size)",
                 unknown, graph->parts.nodes.count);
  }
  opw_text_add(&text, "\n");
  return text.chars;
}

/* JSON is UTF-8, and a damaged model's names may not be. */
static json_t *text_json(const char *text) {
  json_t *string = text ? json_string(text) : json_null();
  return string ? string : json_string("\xef\xbf\xbd");
}

static json_t *port_json(opw_port port) {
  return json_pack("{so so}", "name", text_json(port.name), "type", text_json(port.type));
}

static json_t *ports_json(const report *r, opw_port port_at(const report *, int), int count) {
  json_t *list = json_array();
  for (int i = 0; i < count; i++) list = opw_json_append(list, port_json(port_at(r, i)));
  return list;
}

static json_t *count_json(uint64_t count) {
  return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

static json_t *cost_json(const opw_cost *cost) {
  if (!cost) return json_null();
  return json_pack("{so so so so}", "flops", count_json(cost->flops), "bytes_read",
                   count_json(cost->bytes_read), "bytes_written", count_json(cost->bytes_written),
                   "parameter_bytes", count_json(cost->parameter_bytes));
}

static json_t *graph_json(const report *r);

static json_t *attr_json(const report *r, const opw_named *attr) {
  const opw_value *value = &attr->value;
  json_t *shown = value->kind == OPW_GRAPH ? graph_json(&(report){r->scope, value->graph})
                                           : opw_json_value(value);
  if (!shown) {
    opw_text text = opw_text_new(r->scope);
    add_value(r, &text, value);
    shown = json_string(text.chars);
  }
  return json_pack("{so ss so}", "name", text_json(attr->name), "kind", opw_kind_name(value->kind),
                   "value", shown);
}

static json_t *node_json(const report *r, int index) {
  const opw_node *node = &r->graph->parts.nodes.items[index];
  json_t *inputs = json_array();
  json_t *outputs = json_array();
  json_t *attrs = json_array();
  for (int i = 0; i < node->inputs.count; i++)
    inputs = opw_json_append(inputs, text_json(node->inputs.items[i]));
  for (int i = 0; i < node->outputs.count; i++)
    outputs = opw_json_append(outputs, port_json(result_at(r, index, i)));
  for (int i = 0; i < node->attrs.count; i++)
    attrs = opw_json_append(attrs, attr_json(r, &node->attrs.items[i]));
  return json_pack("{so so so so so so}", "op", text_json(node->op), "name", text_json(node->name),
                   "inputs", inputs, "attrs", attrs, "outputs", outputs, "cost",
                   cost_json(r->analysis ? r->analysis->costs[index] : NULL));
}

static json_t *graph_json(const report *r) {
  const opw_graph_parts *parts = &r->graph->parts;
  json_t *nodes = json_array();
  for (int i = 0; i < parts->nodes.count; i++) nodes = opw_json_append(nodes, node_json(r, i));
  opw_cost total = {0};
  const bool whole = r->analysis && !add_up_costs(r, &total);
  return json_pack("{so so so so so}", "inputs", ports_json(r, input_at, parts->inputs.count),
                   "constants", ports_json(r, constant_at, parts->constants.count), "nodes", nodes,
                   "outputs", ports_json(r, output_at, parts->outputs.count), "cost",
                   cost_json(whole ? &total : NULL));
}

json_t *opw_describe_model(opw_scope *scope, const opw_graph *graph, const opw_analysis *analysis) {
  return graph_json(&(report){scope, graph, analysis});
}
