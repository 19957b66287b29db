/* A mapped node, as the NodeDef of the op that our library registers. */
#include <string.h>

#include "models/tensorflow/graph.h"
#include "runtime/call/kinds.h"
#include "runtime/mapping/tensorflow.h"

static _Noreturn void refuse(opw_scope *scope, const opw_tf_node *node, const char *why) {
  opw_raise(scope, OPW_NOWHERE, "node '%s' (%s) cannot become %s: %s", node->name, node->op,
            node->mapped->op->schema->name, why);
}

void opw_tf_place_outputs(const opw_tf_graph *graph, opw_tf_node *node) {
  opw_scope *scope = graph->scope;
  const opw_schema *schema = node->mapped->op->schema;
  const int results = schema->output_count + schema->mut_count;
  if (node->mapped->node.outputs.count > node->outputs.tensors) {
    node->outputs.tensors = node->mapped->node.outputs.count;
    node->types = NULL; /* there are too few now */
  }
  const opw_division *division = &node->mapped->division;
  const bool decided = division->output_count >= 0;
  const int spare = node->outputs.tensors - (results - 1);
  opw_tf_outputs *outputs = &node->new_outputs;
  int lists = 0;
  for (int i = 0; i < results; i++) {
    const bool several = opw_result_operand(schema, i)->several;
    const int count = decided || !several ? division->shares[OPW_OUTPUTS][i]
                      : spare > 0         ? spare
                                          : 0;
    lists += several;
    *OPW_PUSH(scope, outputs->items, outputs->count) =
        (opw_tf_output){opw_tf_output_name(scope, schema, i), outputs->tensors, count};
    outputs->tensors += count;
  }
  if (lists > 1 && !decided)
    refuse(scope, node, "only one output may be a list, unless each is as long as an input");
}

const char *opw_tf_new_reference(const opw_tf_graph *graph, const char *reference) {
  if (!graph->is_function) return reference;
  const opw_tf_port port = opw_tf_port_named(graph, reference);
  const opw_tf_node *node = port.node;
  if (!node->mapped || !port.output) return reference;
  const opw_tf_outputs ours = node->new_outputs;
  if (!node->definition && (ours.count > 1 || node->outputs.count > 1)) {
    if (opw_tf_output_named(ours, port.output)) return reference;
    refuse(graph->scope, node,
           opw_format(graph->scope,
                      "a function uses its output '%s', and the model does not say which that is; "
                      "give the output that name in ops.yaml",
                      port.output));
  }
  const int position = opw_tf_position(port);
  for (int i = 0; i < ours.count; i++) {
    const int item = position - ours.items[i].first;
    if (item >= 0 && item < ours.items[i].count)
      return opw_format(graph->scope, "%s:%s:%d", node->name, ours.items[i].name, item);
  }
  refuse(graph->scope, node, opw_format(graph->scope, "it has no output for '%s'", reference));
}

typedef struct {
  opw_scope *scope;
  opw_tf_graph *graph;
  opw_tf_node *node;
  const opw_schema *schema;
  opw_text out;
  bool used[OPW_MAX_TYPE_VARIABLES];
} writer;

static void put_items(opw_text *out, const opw_value *value) {
  switch (value->kind) {
    case OPW_INT: opw_put_varint(out, TF_INT, (uint64_t)value->integer); break;
    case OPW_FLAG: opw_put_varint(out, TF_BOOL, (uint64_t)value->integer); break;
    case OPW_FLOAT: opw_put_float(out, TF_FLOAT, (float)value->real); break;
    case OPW_DTYPE: opw_put_varint(out, TF_TYPE, opw_tf_type((opw_dtype)value->integer)); break;
    case OPW_STRING:
      opw_put_bytes(out, TF_STRING, (opw_bytes){value->list.text, (size_t)value->list.count});
      break;
    case OPW_INTS:
    case OPW_FLOATS:
    case OPW_LIST:
      for (int64_t i = 0; i < value->list.count; i++) {
        const opw_value item = value->kind == OPW_INTS     ? opw_int(value->list.ints[i])
                               : value->kind == OPW_FLOATS ? opw_float(value->list.floats[i])
                                                           : value->list.values[i];
        put_items(out, &item);
      }
      break;
    default: break;
  }
}

static void put_attr(writer *w, const char *name, opw_value value) {
  const bool list = value.kind == OPW_INTS || value.kind == OPW_FLOATS || value.kind == OPW_LIST;
  const size_t entry = opw_put_open(&w->out, TF_NODE_ATTR);
  opw_put_text(&w->out, TF_ENTRY_KEY, name);
  const size_t holder = opw_put_open(&w->out, TF_ENTRY_VALUE);
  const size_t items = list ? opw_put_open(&w->out, TF_LIST) : 0;
  put_items(&w->out, &value);
  if (list) opw_put_close(&w->out, items);
  opw_put_close(&w->out, holder);
  opw_put_close(&w->out, entry);
}

static opw_value dtype_value(const writer *w, opw_dtype dtype, const char *of) {
  if (dtype == OPW_UNKNOWN_TYPE)
    refuse(w->scope, w->node,
           opw_format(w->scope, "the model does not tell the type of %s, or no kernel can take it",
                      of));
  return (opw_value){OPW_DTYPE, .integer = dtype};
}

static opw_value element_of(const writer *w, const opw_tensor_type *type,
                            const opw_operand *operand) {
  return dtype_value(w, type ? type->dtype : OPW_UNKNOWN_TYPE, operand->entry->name);
}

static void note_type(writer *w, const opw_operand *operand) {
  if (operand->type_variable != OPW_NO_INDEX) w->used[operand->type_variable] = true;
}

static opw_value any_input_types(writer *w, const opw_operand *input, int first, int count) {
  const opw_source_node source = opw_tf_source(w->graph, w->node);
  opw_value *types = OPW_NEW(w->scope, opw_value, count);
  for (int i = 0; i < count; i++) {
    const int position = w->node->mapped->positions[first + i];
    types[i] = element_of(w, position == OPW_NO_INDEX ? NULL : source.input_types[position], input);
  }
  return opw_list(types, count);
}

static void put_inputs(writer *w) {
  const opw_names names = w->node->mapped->node.inputs;
  int next = 0;
  for (int i = 0; i < w->schema->input_count; i++) {
    const opw_operand *input = &w->schema->inputs[i];
    const int first = next;
    const int end = next + w->node->mapped->division.shares[OPW_INPUTS][i];
    int count = 0;
    for (; next < end; next++) {
      if (!*names.items[next] && input->several)
        refuse(w->scope, w->node, "a list of inputs cannot have a gap");
      if (!*names.items[next]) continue;
      opw_put_text(&w->out, TF_NODE_INPUT, opw_tf_new_reference(w->graph, names.items[next]));
      note_type(w, input);
      count++;
    }
    const char *counter = opw_tf_count_name(w->scope, w->schema, i);
    if (counter)
      put_attr(w, counter, input->any ? any_input_types(w, input, first, count) : opw_int(count));
  }
  if (w->schema->takes_any) put_attr(w, OPW_KINDS_ATTRIBUTE, opw_list(NULL, 0));
}

static void put_output_counts(writer *w) {
  for (int i = 0; i < w->schema->output_count + w->schema->mut_count; i++) {
    const opw_operand *output = opw_result_operand(w->schema, i);
    const opw_tf_output *placed = &w->node->new_outputs.items[i];
    if (!output->mut) note_type(w, output);
    if (!output->several) continue;
    opw_value *types = OPW_NEW(w->scope, opw_value, placed->count);
    for (int j = 0; output->any && j < placed->count; j++) {
      const opw_tensor_type *const *inferred = w->node->mapped->output_types;
      const int at = placed->first + j;
      types[j] =
          element_of(w,
                     inferred && inferred[at] ? inferred[at]
                                              : opw_tf_source(w->graph, w->node).output_types[at],
                     output);
    }
    put_attr(w, opw_tf_output_count_name(w->scope, w->schema, i),
             output->any ? opw_list(types, placed->count) : opw_int(placed->count));
  }
}

static void put_type_variables(writer *w) {
  opw_tf_type_attr attrs[OPW_TF_MOST_TYPE_ATTRS];
  const int count = opw_tf_type_attrs(w->scope, w->schema, attrs);
  for (const opw_tf_type_attr *attr = attrs; attr < attrs + count; attr++) {
    const opw_type_variable *variable = &w->schema->types[attr->variable];
    opw_dtype dtype = w->node->mapped->types[attr->variable];
    if (dtype == OPW_UNKNOWN_TYPE && (variable->count == 1 || !w->used[attr->variable]))
      dtype = variable->choices[0];
    if (attr->acc) dtype = opw_dtypes[dtype].acc;
    put_attr(w, attr->name, dtype_value(w, dtype, variable->entry->name));
  }
}

static void put_own_attr(writer *w, int index) {
  const opw_attr *attr = &w->schema->attrs[index];
  const char *name = attr->entry->name;
  const opw_attrs given = w->node->mapped->node.attrs;
  opw_value value = attr->fallback;
  for (int i = 0; i < given.count; i++) {
    if (strcmp(given.items[i].name, name) == 0) value = given.items[i].value;
  }
  if ((attr->kind == OPW_TENSOR || attr->kind == OPW_GRAPH) && (value.kind || !attr->optional))
    refuse(w->scope, w->node,
           opw_format(w->scope, "attribute %s is a %s, which map cannot write for TensorFlow", name,
                      opw_kind_name(attr->kind)));
  if (value.kind == OPW_DTYPE) value = dtype_value(w, (opw_dtype)value.integer, name);
  const char *digits = opw_tf_exact_digits(w->scope, attr, &value);
  if (digits) put_attr(w, opw_tf_exact_name(w->scope, attr), opw_string(digits));
  if (!value.kind) value = opw_tf_absent_list(attr);
  const bool wrapped = attr->optional && value.kind != OPW_INTS && value.kind != OPW_FLOATS;
  put_attr(w,
           attr->kind == OPW_TENSOR
               ? opw_tf_count_name(w->scope, w->schema, w->schema->input_count + index)
               : opw_tf_attr_name(w->scope, attr),
           wrapped ? opw_list(&value, value.kind != OPW_NONE) : value);
}

/* Control inputs, attributes that start with _, and every field that is not the op's own. */
static bool is_kept(const writer *w, const opw_wire *field) {
  if (field->field == TF_NODE_INPUT) return *opw_wire_text(field) == '^';
  if (field->field != TF_NODE_ATTR)
    return field->field != TF_NODE_OP && field->field != TF_NODE_NAME;
  const char *name = opw_wire_find_text(w->scope, opw_wire_bytes(field), TF_ENTRY_KEY);
  if (opw_tf_read_items(w->scope, opw_wire_find(w->scope, field->bytes, TF_ENTRY_VALUE)).field ==
      TF_PLACEHOLDER)
    refuse(
        w->scope, w->node,
        opw_format(w->scope, "its attribute %s has no value until its function is called", name));
  return *name == '_';
}

opw_bytes opw_tf_write_node(opw_tf_graph *graph, opw_tf_node *node) {
  opw_scope *scope = graph->scope;
  writer w = {scope, graph, node, node->mapped->op->schema, opw_text_new(scope)};
  opw_put_text(&w.out, TF_NODE_NAME, node->name);
  opw_put_text(&w.out, TF_NODE_OP, opw_tf_op_type(scope, node->mapped->library, w.schema));
  put_inputs(&w);
  const char *start = node->message.data;
  for (opw_wire field = opw_wire_open(scope, node->message); opw_wire_next(&field);
       start = field.rest.data) {
    if (is_kept(&w, &field)) opw_text_add_bytes(&w.out, start, (size_t)(field.rest.data - start));
  }
  for (int i = 0; i < node->controls.count; i++)
    opw_put_text(&w.out, TF_NODE_INPUT, node->controls.items[i]);
  put_output_counts(&w);
  put_type_variables(&w);
  for (int i = 0; i < w.schema->attr_count; i++) put_own_attr(&w, i);
  return opw_text_bytes(w.out);
}
