#include <string.h>

#include "base/exact.h"
#include "proto/wire.h"
#include "runtime/graph/onnx.h"

enum { IR_VERSION = 9, STANDARD_OPSET = 18, OUR_OPSET = 1 }; /* ONNX Runtime 1.17 reads these */

typedef struct {
  opw_text out;
  opw_subgraphs subgraphs;
  bool is_text; /* the model is a graph's text, which no host reads */
  opw_words domains;
  opw_table seen_domains;
} writer;

/* ONNX lets no subgraph use a name from a graph around it, so such a name is lengthened. */
typedef struct names {
  const struct names *outer;
  opw_table spellings, taken;
} names;

static bool is_taken(const names *in, const char *name) {
  return in && (opw_table_get(&in->taken, name) || is_taken(in->outer, name));
}

static const char *spell(opw_scope *scope, names *in, const char *name) {
  if (!name || !*name) return "";
  const char *spelling = opw_table_get(&in->spellings, name);
  if (spelling) return spelling;
  for (spelling = name; is_taken(in, spelling);) spelling = opw_format(scope, "%s'", spelling);
  opw_table_put(scope, &in->spellings, name, spelling);
  opw_table_put(scope, &in->taken, spelling, spelling);
  return spelling;
}

static void write_type(writer *w, const opw_port *port) {
  opw_text *out = &w->out;
  opw_symbols symbols = {0};
  const opw_tensor tensor = opw_parse_port(out->scope, port, &symbols);
  if (tensor.dtype == OPW_UNKNOWN_TYPE) {
    opw_raise(out->scope, OPW_NOWHERE, "'%s' has the type '%s'; write one as in f32[batch, 4]",
              port->name, port->type);
  }
  const size_t type = opw_put_open(out, ONNX_PORT_TYPE);
  const size_t of_tensor = opw_put_open(out, ONNX_TYPE_TENSOR);
  opw_put_varint(out, ONNX_TYPE_ELEMENT, opw_onnx_type(tensor.dtype));
  const size_t shape = tensor.rank < 0 ? 0 : opw_put_open(out, ONNX_TYPE_SHAPE);
  for (int i = 0; i < tensor.rank; i++) {
    const int64_t size = tensor.shape[i];
    const size_t dim = opw_put_open(out, ONNX_SHAPE_DIM);
    if (size >= 0) opw_put_varint(out, ONNX_DIM_SIZE, (uint64_t)size);
    if (opw_symbol_name(&symbols, size))
      opw_put_text(out, ONNX_DIM_NAME, opw_symbol_name(&symbols, size));
    opw_put_close(out, dim);
  }
  if (shape) opw_put_close(out, shape);
  opw_put_close(out, of_tensor);
  opw_put_close(out, type);
}

static void write_ports(writer *w, names *in, int field, opw_ports ports) {
  for (int i = 0; i < ports.count; i++) {
    const size_t message = opw_put_open(&w->out, field);
    opw_port port = ports.items[i];
    opw_put_text(&w->out, ONNX_PORT_NAME, port.name = spell(w->out.scope, in, port.name));
    if (port.type) write_type(w, &port);
    opw_put_close(&w->out, message);
  }
}

static void write_graph(writer *w, int field, const opw_graph_parts *parts, opw_ports notes,
                        const names *outer);

static opw_onnx_attr_type type_of(const writer *w, const opw_value *value) {
  static const opw_onnx_attr_type types[] = {
      [OPW_TENSOR] = ONNX_TENSOR, [OPW_INT] = ONNX_INT,       [OPW_FLOAT] = ONNX_FLOAT,
      [OPW_FLAG] = ONNX_INT,      [OPW_STRING] = ONNX_STRING, [OPW_INTS] = ONNX_INTS,
      [OPW_FLOATS] = ONNX_FLOATS, [OPW_DTYPE] = ONNX_INT,     [OPW_GRAPH] = ONNX_GRAPH};
  if (value->kind == OPW_GRAPH && w->subgraphs == OPW_SUBGRAPHS_AS_TEXT) return ONNX_STRING;
  return (unsigned)value->kind < OPW_COUNT(types) ? types[value->kind] : 0;
}

static void write_subgraph(writer *w, int field, const opw_graph *graph, const names *in) {
  if (w->subgraphs == OPW_SUBGRAPHS_AS_GRAPHS) {
    write_graph(w, field, &graph->parts, graph->notes, in);
    return;
  }
  /* Only the outermost is text, or each level would double the size. */
  const opw_bytes model = opw_write_subgraph(w->out.scope, graph);
  char *digits = OPW_NEW(w->out.scope, char, 2 * model.size);
  opw_write_hex(model, digits);
  opw_put_bytes(&w->out, field, (opw_bytes){digits, 2 * model.size});
}

static const char *exact_digits(opw_scope *scope, const opw_value *value) {
  if (value->kind == OPW_FLOAT) return opw_exact_digits(scope, &value->real, 1);
  return value->kind == OPW_FLOATS ? opw_exact_digits(scope, value->list.floats, value->list.count)
                                   : NULL;
}

static void write_attr(writer *w, const names *in, const opw_named *attr) {
  opw_text *out = &w->out;
  const opw_value *value = &attr->value;
  const opw_onnx_attr_type type = type_of(w, value);
  if (!type || !attr->name || (value->kind == OPW_GRAPH && !value->graph)) {
    opw_raise(out->scope, OPW_NOWHERE, "attribute '%s' is a %s that no operator takes",
              attr->name ? attr->name : "", opw_kind_name(value->kind));
  }
  const int field = (int)type + 1;
  const size_t message = opw_put_open(out, ONNX_NODE_ATTR);
  opw_put_text(out, ONNX_ATTR_NAME, attr->name);
  switch (value->kind) {
    case OPW_TENSOR: opw_write_onnx_tensor(out, field, attr->name, value); break;
    case OPW_GRAPH: write_subgraph(w, field, value->graph, in); break;
    case OPW_FLOAT: opw_put_float(out, field, (float)value->real); break;
    case OPW_DTYPE: opw_put_varint(out, field, opw_onnx_type((opw_dtype)value->integer)); break;
    case OPW_STRING:
      opw_put_bytes(out, field, (opw_bytes){value->list.text, (size_t)value->list.count});
      break;
    case OPW_INTS:
      for (int64_t i = 0; i < value->list.count; i++)
        opw_put_varint(out, field, (uint64_t)value->list.ints[i]);
      break;
    case OPW_FLOATS:
      for (int64_t i = 0; i < value->list.count; i++)
        opw_put_float(out, field, (float)value->list.floats[i]);
      break;
    default: opw_put_varint(out, field, (uint64_t)value->integer);
  }
  /* A text may go to a library of any release, and some refuse an attribute that they do not know.
   * So there the digits are the float's own doc string. */
  const char *digits = exact_digits(out->scope, value);
  if (digits && w->is_text) opw_put_text(out, ONNX_ATTR_DOC, opw_exact_name(out->scope, digits));
  opw_put_varint(out, ONNX_ATTR_TYPE, type);
  opw_put_close(out, message);
  if (digits && !w->is_text)
    write_attr(w, in, &(opw_named){opw_exact_name(out->scope, attr->name), opw_string(digits)});
}

void opw_write_onnx_attr(opw_text *out, const opw_named *attr) {
  writer w = {*out, OPW_SUBGRAPHS_AS_TEXT};
  write_attr(&w, NULL, attr);
  *out = w.out;
}

static void write_node(writer *w, names *in, const opw_node *node) {
  opw_text *out = &w->out;
  const char *op = node->op ? node->op : "";
  const char *type = opw_short_name(op);
  const char *domain =
      type == op ? OPW_BARE_DOMAIN : opw_copy(out->scope, op, (size_t)(type - op) - strlen("::"));
  if (!opw_table_get(&w->seen_domains, domain)) {
    opw_table_put(out->scope, &w->seen_domains, domain, domain);
    opw_words_add(out->scope, &w->domains, domain);
  }
  const size_t message = opw_put_open(out, ONNX_GRAPH_NODE);
  for (int i = 0; i < node->inputs.count; i++)
    opw_put_text(out, ONNX_NODE_INPUT, spell(out->scope, in, node->inputs.items[i]));
  for (int i = 0; i < node->outputs.count; i++)
    opw_put_text(out, ONNX_NODE_OUTPUT, spell(out->scope, in, node->outputs.items[i]));
  if (node->name) opw_put_text(out, ONNX_NODE_NAME, node->name);
  opw_put_text(out, ONNX_NODE_TYPE, type);
  for (int i = 0; i < node->attrs.count; i++) {
    if (node->attrs.items[i].value.kind != OPW_NONE) write_attr(w, in, &node->attrs.items[i]);
  }
  if (strcmp(domain, OPW_ONNX_DOMAIN) != 0) opw_put_text(out, ONNX_NODE_DOMAIN, domain);
  opw_put_close(out, message);
}

static void write_graph(writer *w, int field, const opw_graph_parts *parts, opw_ports notes,
                        const names *outer) {
  opw_scope *scope = w->out.scope;
  names in = {outer};
  const size_t message = opw_put_open(&w->out, field);
  opw_put_text(&w->out, ONNX_GRAPH_NAME, outer ? "body" : "main");
  write_ports(w, &in, ONNX_GRAPH_INPUT, parts->inputs);
  for (int i = 0; i < parts->constants.count; i++) {
    const opw_named *constant = &parts->constants.items[i];
    opw_write_onnx_tensor(&w->out, ONNX_GRAPH_CONSTANT, spell(scope, &in, constant->name),
                          &constant->value);
  }
  for (int i = 0; i < parts->nodes.count; i++) { /* all are taken before any subgraph is written */
    const opw_names outputs = parts->nodes.items[i].outputs;
    for (int j = 0; j < outputs.count; j++) spell(scope, &in, outputs.items[j]);
  }
  for (int i = 0; i < parts->nodes.count; i++) write_node(w, &in, &parts->nodes.items[i]);
  write_ports(w, &in, ONNX_GRAPH_OUTPUT, parts->outputs);
  write_ports(w, &in, ONNX_GRAPH_NOTE, notes);
  opw_put_close(&w->out, message);
}

static void write_opset(writer *w, const char *domain, int version) {
  const size_t message = opw_put_open(&w->out, ONNX_MODEL_OPSET);
  opw_put_text(&w->out, ONNX_OPSET_DOMAIN, domain);
  opw_put_varint(&w->out, ONNX_OPSET_VERSION, (uint64_t)version);
  opw_put_close(&w->out, message);
}

static opw_bytes write_model(writer w, const opw_graph_parts *parts, opw_ports notes) {
  opw_put_varint(&w.out, ONNX_MODEL_IR, IR_VERSION);
  opw_put_text(&w.out, ONNX_MODEL_PRODUCER, "opwright");
  write_graph(&w, ONNX_MODEL_GRAPH, parts, notes, NULL);
  write_opset(&w, "", STANDARD_OPSET);
  for (int i = 0; i < w.domains.count; i++) {
    if (strcmp(w.domains.items[i], OPW_ONNX_DOMAIN) != 0)
      write_opset(&w, w.domains.items[i], OUR_OPSET);
  }
  if (w.out.length > OPW_MAX_MODEL_BYTES)
    opw_raise(w.out.scope, OPW_NOWHERE, "the graph is larger than ONNX's limit of 2 GiB");
  return opw_text_bytes(w.out);
}

opw_bytes opw_write_onnx(opw_scope *scope, const opw_graph_parts *parts, opw_ports notes,
                         opw_subgraphs subgraphs) {
  return write_model((writer){opw_text_new(scope), subgraphs}, parts, notes);
}

opw_bytes opw_write_subgraph(opw_scope *scope, const opw_graph *graph) {
  const writer w = {opw_text_new(scope), OPW_SUBGRAPHS_AS_GRAPHS, .is_text = true};
  return write_model(w, &graph->parts, graph->notes);
}
