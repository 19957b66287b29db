#include "reports/description.h"

#include "support/formats/json.h"

static const char *variable_name(const opw_schema *schema, int variable) {
  return variable == OPW_NO_INDEX ? NULL : schema->types[variable].entry->name;
}

static json_t *describe_dtypes(const opw_schema *schema, const opw_operand *operand) {
  const opw_type_variable *variable =
      operand->type_variable == OPW_NO_INDEX ? NULL : &schema->types[operand->type_variable];
  json_t *list = json_array();
  unsigned seen = 1U << OPW_UNKNOWN_TYPE;
  for (int i = 0; i < (variable ? variable->count : !operand->any); i++) {
    const opw_dtype dtype =
        variable ? opw_type_given(operand, variable->choices[i]) : operand->dtype;
    if (!(seen >> dtype & 1)) list = opw_json_append(list, json_string(opw_dtype_name(dtype)));
    seen |= 1U << dtype;
  }
  return list;
}

/* A T_acc operand has that as its variable, since it shares no type with those of T. */
static json_t *with_variable(json_t *described, const opw_schema *schema,
                             const opw_operand *operand) {
  if (!operand->acc) return described;
  const char *name = variable_name(schema, operand->type_variable);
  if (!json_object_set_new(described, "variable", json_sprintf("%s_acc", name)) &&
      !json_object_set_new(described, "acc_of", json_string(name)))
    return described;
  json_decref(described);
  return NULL;
}

static json_t *describe_attrs(const opw_schema *schema) {
  json_t *list = json_array();
  for (int i = 0; i < schema->attr_count; i++) {
    const opw_attr *attr = &schema->attrs[i];
    const opw_entry *entry = attr->entry;
    list = opw_json_append(
        list,
        json_pack("{ss ss ss? ss sb so ss?}", "name", entry->name, "rule", entry->rule, "doc",
                  entry->doc, "kind", attr->foreign ? attr->foreign : opw_kind_name(attr->kind),
                  "optional", attr->optional, "default", opw_json_value(&attr->fallback),
                  "variable", variable_name(schema, attr->type_variable)));
  }
  return list;
}

static json_t *describe_operands(const opw_schema *schema, const opw_operand *operands, int count) {
  json_t *list = json_array();
  for (int i = 0; i < count; i++) {
    const opw_entry *entry = operands[i].entry;
    const char *kind = operands[i].any ? "any" : operands[i].several ? "tensor[]" : "tensor";
    list = opw_json_append(
        list, with_variable(
                  json_pack("{ss ss ss? sb sb ss sb ss? ss? sb so sb sb sb}", "name", entry->name,
                            "rule", entry->rule, "doc", entry->doc, "optional",
                            operands[i].optional, "mut", operands[i].mut, "kind", kind, "broadcast",
                            operands[i].broadcast, "shape", entry->shape_name, "variable",
                            variable_name(schema, operands[i].type_variable), "on_host",
                            operands[i].on_host, "dtypes", describe_dtypes(schema, &operands[i]),
                            "sum", operands[i].summed, "strided", operands[i].strided,
                            "lends_layout", operands[i].lends_layout),
                  schema, &operands[i]));
  }
  return list;
}

static json_t *describe_entries(opw_entries entries) {
  json_t *list = json_array();
  for (int i = 0; i < entries.count; i++) {
    list = opw_json_append(
        list, json_pack("{ss* ss}", "name", entries.items[i].name, "rule", entries.items[i].rule));
  }
  return list;
}

static json_t *describe_plugins(const opw_definition *op) {
  json_t *list = json_array();
  for (int i = 0; i < op->plugins.count; i++) {
    const opw_plugin *from = &op->plugins.items[i];
    list = opw_json_append(
        list, json_pack("{ss so so so so so ss? ss?}", "framework", from->framework, "origins",
                        opw_json_words(opw_words_of(from->origins)), "attrs",
                        describe_entries(from->attrs), "constants",
                        describe_entries(from->constants), "inputs", describe_entries(from->inputs),
                        "ignore", opw_json_words(opw_words_of(from->ignore)), "callback",
                        from->map_name, "implementation", from->implementation));
  }
  return list;
}

static void name_derivative(json_t *operand, opw_link link, const opw_operand *among, int index) {
  json_object_set_new(operand, link == OPW_GRAD ? "gradient" : "tangent",
                      index == OPW_NO_INDEX ? json_null() : json_string(among[index].entry->name));
}

/* Names the linked operator, and gives each operand the name of its derivative there. */
static void describe_link(json_t *op, opw_link link, const opw_schema *schema,
                          const opw_schema *linked) {
  json_object_set_new(op, opw_link_key(link), linked ? json_string(linked->name) : json_null());
  if (!linked) return;
  json_t *given = json_object_get(op, link == OPW_GRAD ? "inputs" : "outputs");
  json_t *taken = json_object_get(op, link == OPW_GRAD ? "outputs" : "inputs");
  for (size_t i = 0; i < json_array_size(given); i++)
    name_derivative(json_array_get(given, i), link, linked->outputs,
                    opw_derivative_given(link, schema, linked, (int)i));
  for (size_t i = 0; i < json_array_size(taken); i++)
    name_derivative(json_array_get(taken, i), link, linked->inputs,
                    opw_derivative_taken(link, schema, linked, (int)i));
}

static json_t *describe_chosen(const opw_schema *schema) {
  json_t *list = json_array();
  for (opw_name_set rest = schema->chosen; rest; rest &= rest - 1)
    list = opw_json_append(list, json_string(schema->names[opw_first(rest)].text));
  return list;
}

static json_t *describe_autocast(const opw_schema *schema) {
  json_t *leaders = json_array();
  for (int i = 0; i < schema->input_count; i++) {
    if (schema->autocast_leaders >> i & 1)
      leaders = opw_json_append(leaders, json_string(schema->inputs[i].entry->name));
  }
  return json_pack("{ss? so}", "policy", schema->autocast, "like", leaders);
}

static json_t *describe_op(const opw_schema *schema) {
  const opw_definition *op = schema->definition;
  return json_pack(
      "{ss ss? so so so so so so ss? ss? so so so so ss? sb sb sb sb sb sb sb so so ss? so "
      "sb so sb}",
      "name", op->name, "doc", op->doc, "types", describe_entries(op->types), "inputs",
      describe_operands(schema, schema->inputs, schema->input_count), "attrs",
      describe_attrs(schema), "outputs",
      describe_operands(schema, schema->outputs, schema->output_count), "let",
      describe_entries(op->let), "require", describe_entries(op->require), "parallel",
      op->parallel.rule, "flops", op->flops.rule, "from", describe_plugins(op), "counts",
      describe_entries(op->counts), "in_place", describe_entries(op->in_place), "callbacks",
      describe_entries(op->callback_names), "inherits", op->inherits, "private", op->is_private,
      "cross_devices", op->cross_devices, "fillers", !op->no_fillers, "partial_shapes",
      op->partial_shapes, "stateful", op->stateful, "integer_angles", op->integer_angles, "any_tie",
      op->any_tie, "signatures", describe_entries(op->signatures), "kept",
      describe_entries(op->kept), "batch", op->batch.rule, "autocast", describe_autocast(schema),
      "needs_counts", schema->needs_counts, "chosen", describe_chosen(schema), "as_written",
      op->as_written);
}

const char *opw_describe_library(opw_scope *scope, const opw_library *library) {
  json_t *ops = json_array();
  for (int i = 0; i < library->count; i++) {
    const opw_schema *schema = library->ops[i];
    json_t *op = describe_op(schema);
    for (opw_link link = 0; link < OPW_LINK_COUNT; link++)
      describe_link(op, link, schema, opw_linked(library, schema, link));
    const opw_derivation derives = opw_derivation_of(library, schema);
    if (derives)
      json_object_set_new(op, "derives", json_string(derives == OPW_DERIVES_ALL ? "all" : "auto"));
    ops = opw_json_append(ops, op);
  }
  return opw_json_text(scope, json_pack("{ss so}", "library", library->name, "ops", ops));
}
