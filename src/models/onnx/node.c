#include "models/onnx/node.h"

#include <string.h>

#include "models/onnx/fields.h"
#include "schema/compile/nodes.h"

/* A reference stands for what some call gives, if that is known, so that it can be verified. */
static opw_bytes resolve(opw_scope *scope, const opw_onnx_setting *setting, opw_bytes attr) {
  const char *reference = opw_wire_find_text(scope, attr, ONNX_ATTR_REFERENCE);
  if (!*reference || !setting->function) return attr;
  const opw_bytes *given =
      opw_table_get(setting->arguments, opw_format(scope, "%s %s", setting->function, reference));
  return given ? *given : attr;
}

void opw_note_argument(opw_scope *scope, const opw_onnx_setting *setting, const char *function,
                       opw_bytes attr) {
  const char *key =
      opw_format(scope, "%s %s", function, opw_wire_find_text(scope, attr, ONNX_ATTR_NAME));
  opw_bytes *given = OPW_NEW(scope, opw_bytes, 1);
  *given = resolve(scope, setting, attr);
  if (!opw_table_get(setting->arguments, key) &&
      !opw_wire_find(scope, *given, ONNX_ATTR_REFERENCE).size)
    opw_table_put(scope, setting->arguments, key, given);
}

static void read_attr(opw_scope *scope, opw_onnx_node *node, opw_bytes attr) {
  const opw_onnx_setting *setting = node->setting;
  opw_named read = opw_load_onnx_attr(scope, setting->files, resolve(scope, setting, attr));
  read.name = opw_wire_find_text(scope, attr, ONNX_ATTR_NAME);
  const char *reference = opw_wire_find_text(scope, attr, ONNX_ATTR_REFERENCE);
  if (*reference) *OPW_PUSH(scope, node->references, node->reference_count) = attr;
  if (*reference && setting->function &&
      opw_may_be_omitted(scope, setting->functions, setting->function, reference))
    opw_words_add(scope, &node->source.unsure, read.name);
  opw_attrs *attrs = &node->source.node.attrs;
  *(opw_named *)OPW_PUSH(scope, attrs->items, attrs->count) = read;
}

static opw_value constant_input(opw_scope *scope, const opw_source_node *source, int input) {
  const opw_onnx_setting *setting = ((const opw_onnx_node *)source->self)->setting;
  if (input < 0 || input >= source->node.inputs.count) return (opw_value){OPW_NONE};
  const char *name = source->node.inputs.items[input];
  opw_onnx_value *value = opw_onnx_find(setting->values, name);
  if (value && value->tensor.data && value->is_input && setting->inputs_have_defaults) {
    opw_raise(scope, OPW_NOWHERE,
              "input %d, '%s', cannot become an attribute: it is an input of the graph too, so its "
              "initializer is only a default; take it out of the graph's inputs, or make it an "
              "input of the operator",
              input, name);
  }
  if (opw_table_get(setting->trained, name)) {
    opw_raise(scope, OPW_NOWHERE,
              "input %d, '%s', cannot become an attribute, since the model's training_info "
              "changes it; make it an input of the operator",
              input, name);
  }
  return opw_onnx_constant(scope, value, setting->files);
}

static const opw_tensor_type *const *types_of(opw_scope *scope, const opw_onnx_values *values,
                                              opw_words names) {
  const opw_tensor_type **types = OPW_NEW(scope, const opw_tensor_type *, names.count);
  for (int i = 0; i < names.count; i++)
    types[i] = opw_onnx_value_type(scope, opw_onnx_find(values, names.items[i]));
  return types;
}

opw_onnx_node *opw_read_onnx_node(opw_scope *scope, const opw_onnx_setting *setting,
                                  opw_origin origin, opw_bytes message) {
  opw_onnx_node *node = OPW_NEW(scope, opw_onnx_node, 1);
  *node = (opw_onnx_node){
      {OPW_ONNX, origin, .constant = constant_input, .self = node}, message, setting};
  opw_source_node *source = &node->source;
  opw_words inputs = {0};
  opw_words outputs = {0};
  for (opw_wire wire = opw_wire_open(scope, message); opw_wire_next(&wire);) {
    if (wire.field == ONNX_NODE_INPUT) opw_words_add(scope, &inputs, opw_wire_text(&wire));
    if (wire.field == ONNX_NODE_OUTPUT) opw_words_add(scope, &outputs, opw_wire_text(&wire));
    if (wire.field == ONNX_NODE_NAME && opw_wire_bytes(&wire).size)
      source->node.name = opw_wire_text(&wire);
    if (wire.field == ONNX_NODE_ATTR) read_attr(scope, node, opw_wire_bytes(&wire));
  }
  opw_join_exact_attrs(scope, &source->node.attrs);
  const char *called = opw_called_function(scope, setting->functions, message);
  if (called)
    source->declared = opw_function_attrs(scope, setting->functions, called, setting->files);
  source->node.inputs = (opw_names){inputs.items, inputs.count};
  source->node.outputs = (opw_names){outputs.items, outputs.count};
  source->input_types = types_of(scope, setting->values, inputs);
  source->output_types = types_of(scope, setting->values, outputs);
  return node;
}

const char *opw_mapped_domain(const opw_mapped_node *mapped) {
  return *mapped->library ? mapped->library : OPW_BARE_DOMAIN;
}

static _Noreturn void refuse_reference(opw_scope *scope, const opw_onnx_node *node, opw_bytes attr,
                                       const char *why) {
  opw_raise(scope, OPW_NOWHERE,
            "attribute '%s' of %s refers to its function's '%s', which cannot be kept: %s; inline "
            "the function first, with onnx.inliner",
            opw_wire_find_text(scope, attr, ONNX_ATTR_NAME),
            opw_origin_text(scope, node->source.origin),
            opw_wire_find_text(scope, attr, ONNX_ATTR_REFERENCE), why);
}

/* Whether the runtime can read the reference as it is, with no conversion of ours. */
static bool carries(uint64_t type, opw_kind kind) {
  static const opw_kind kinds[] = {
      [ONNX_FLOAT] = OPW_FLOAT,   [ONNX_INT] = OPW_INT,       [ONNX_STRING] = OPW_STRING,
      [ONNX_TENSOR] = OPW_TENSOR, [ONNX_FLOATS] = OPW_FLOATS, [ONNX_INTS] = OPW_INTS};
  return type < OPW_COUNT(kinds) &&
         kinds[type] == (kind == OPW_FLAG || kind == OPW_DTYPE ? OPW_INT : kind);
}

/* The plugin's table is what says which of our attributes a reference becomes. */
static const opw_attr_source *attr_sources(opw_scope *scope, const opw_onnx_node *node,
                                           const opw_schema *schema) {
  const opw_origin origin = node->source.origin;
  for (int i = 0; i < schema->definition->plugins.count; i++) {
    const opw_compiled_plugin *plugin = &schema->plugins[i];
    for (int j = 0;
         plugin->framework == OPW_ONNX && !plugin->plugin->map && j < plugin->plugin->origins.count;
         j++) {
      const opw_origin *known = &plugin->origins[j];
      if (strcmp(known->domain, origin.domain) == 0 && strcmp(known->type, origin.type) == 0 &&
          known->first <= origin.first && origin.first <= known->last)
        return plugin->attrs;
    }
  }
  refuse_reference(scope, node, node->references[0], "the plugin's callback needs a value");
}

/* False if the attribute has a value of its own. */
static bool write_reference(opw_text *out, const opw_onnx_node *node, const char *theirs,
                            const opw_named *ours) {
  opw_scope *scope = out->scope;
  for (int i = 0; i < node->reference_count; i++) {
    const opw_bytes attr = node->references[i];
    if (!theirs || strcmp(theirs, opw_wire_find_text(scope, attr, ONNX_ATTR_NAME)) != 0) continue;
    if (!carries(opw_wire_find_number(scope, attr, ONNX_ATTR_TYPE), ours->value.kind))
      refuse_reference(scope, node, attr, opw_format(scope, "'%s' is of another kind", ours->name));
    const size_t message = opw_put_open(out, ONNX_NODE_ATTR);
    opw_put_text(out, ONNX_ATTR_NAME, ours->name);
    for (opw_wire at = opw_wire_open(scope, attr); opw_wire_next(&at);) {
      if (at.field != ONNX_ATTR_NAME) opw_text_add_bytes(out, at.whole.data, at.whole.size);
    }
    opw_put_close(out, message);
    return true;
  }
  return false;
}

/* ONNX Runtime wants a name for every output that the operator always makes. */
static const char *output_name(opw_scope *scope, const opw_mapped_node *mapped, int position) {
  const opw_names names = mapped->node.outputs;
  const opw_operand *output =
      opw_operand_at(mapped->op->schema, &mapped->division, OPW_OUTPUTS, position).operand;
  if (*names.items[position] || !output || output->optional) return names.items[position];
  int named = 0;
  while (named < names.count - 1 && !*names.items[named]) named++;
  return opw_format(scope, "%s.unused.%d", names.items[named], position);
}

opw_bytes opw_write_mapped_node(opw_scope *scope, const opw_onnx_node *node,
                                const opw_mapped_node *mapped) {
  const opw_schema *schema = mapped->op->schema;
  const opw_attr_source *sources = node->reference_count ? attr_sources(scope, node, schema) : NULL;
  const opw_node *fresh = &mapped->node;
  opw_text text = opw_text_new(scope);
  opw_text *out = &text;
  for (int i = 0; i < fresh->inputs.count; i++)
    opw_put_text(out, ONNX_NODE_INPUT, fresh->inputs.items[i]);
  for (int i = 0; i < fresh->outputs.count; i++)
    opw_put_text(out, ONNX_NODE_OUTPUT, output_name(scope, mapped, i));
  opw_put_text(out, ONNX_NODE_TYPE, schema->name);
  for (int i = 0; i < fresh->attrs.count; i++) {
    const opw_named *attr = &fresh->attrs.items[i];
    const char *theirs =
        sources ? sources[opw_find_entry(schema->definition->attrs, attr->name)].name : NULL;
    if (!write_reference(out, node, theirs, attr)) opw_write_onnx_attr(out, attr);
  }
  opw_put_text(out, ONNX_NODE_DOMAIN, opw_mapped_domain(mapped));
  for (opw_wire at = opw_wire_open(scope, node->message); opw_wire_next(&at);) {
    switch (at.field) {
      case ONNX_NODE_INPUT:
      case ONNX_NODE_OUTPUT:
      case ONNX_NODE_TYPE:
      case ONNX_NODE_ATTR:
      case ONNX_NODE_DOMAIN:
      case ONNX_NODE_OVERLOAD: break;
      default: opw_text_add_bytes(out, at.whole.data, at.whole.size);
    }
  }
  return opw_text_bytes(text);
}

/* With no shape, since ONNX Runtime plans memory by the names of sizes, and infers its own. */
static void write_note(opw_text *notes, int field, const char *name, opw_dtype dtype) {
  const unsigned element = opw_onnx_type(dtype);
  if (!element) return;
  const size_t note = opw_put_open(notes, field);
  opw_put_text(notes, ONNX_PORT_NAME, name);
  const size_t of_port = opw_put_open(notes, ONNX_PORT_TYPE);
  const size_t of_tensor = opw_put_open(notes, ONNX_TYPE_TENSOR);
  opw_put_varint(notes, ONNX_TYPE_ELEMENT, element);
  opw_put_close(notes, of_tensor);
  opw_put_close(notes, of_port);
  opw_put_close(notes, note);
}

void opw_note_mapped_types(opw_text *notes, int field, const opw_onnx_node *node,
                           const opw_mapped_node *mapped) {
  if (node->reference_count || !mapped->output_types)
    return; /* another call may give other types */
  for (int i = 0; i < mapped->node.outputs.count; i++) {
    const char *name = mapped->node.outputs.items[i];
    const opw_tensor_type *type = mapped->output_types[i];
    if (!*name || !type) continue;
    opw_onnx_value *value = opw_onnx_define(notes->scope, node->setting->values, name);
    if (!value->type || value->type->rank < 0) value->type = type;
    if (!value->port.data) write_note(notes, field, name, type->dtype);
  }
}
