/* From a definition to a schema: parse every rule, declare the names, resolve, check, plan. */
#include <string.h>

#include "schema/compile/autocast.h"
#include "schema/compile/nodes.h"
#include "schema/compile/parallel.h"
#include "schema/compile/resolve.h"
#include "schema/compile/sizes.h"
#include "schema/plugins/plugin.h"
#include "schema/rules/foreign.h"
#include "schema/rules/parse.h"

static void check_count(opw_scope *scope, opw_entries entries, const char *what, int most) {
  if (entries.count <= most) return;
  const opw_entry *first = &entries.items[most];
  opw_raise(scope, first->name ? first->name_at : first->rule_at,
            "too many: the limit for %s is %d", what, most);
}

static void check_section(opw_scope *scope, opw_entries entries, const char *what, int most) {
  check_count(scope, entries, what, most);
  for (int i = 0; i < entries.count; i++) {
    const opw_entry *entry = &entries.items[i];
    opw_check_identifier(scope, what, entry->name ? entry->name : "", entry->name_at);
    if (!entry->rule) opw_raise(scope, entry->name_at, "'%s' has no rule", entry->name);
    if (opw_find_entry(entries, entry->name) != i) {
      opw_raise(scope, entry->name_at, "'%s' is already %s; choose another name", entry->name,
                what);
    }
  }
}

static void compile_types(opw_scope *scope, opw_schema *schema, opw_entries entries) {
  schema->types = OPW_NEW(scope, opw_type_variable, schema->type_count = entries.count);
  for (int i = 0; i < entries.count; i++)
    schema->types[i] = opw_parse_types(scope, &entries.items[i], schema->dtype_limit);
  schema->variant_count = 1;
  for (int i = entries.count - 1; i >= 0; i--) {
    schema->types[i].stride = schema->variant_count;
    schema->variant_count *= schema->types[i].count;
    if (schema->variant_count > OPW_MAX_VARIANTS) schema->variant_count = OPW_MAX_VARIANTS + 1;
  }
}

static void compile_attrs(opw_scope *scope, opw_schema *schema, opw_entries entries) {
  schema->attrs = OPW_NEW(scope, opw_attr, schema->attr_count = entries.count);
  for (int i = 0; i < entries.count; i++) {
    const opw_entry *entry = &entries.items[i];
    const opw_attr attr = schema->attrs[i] =
        opw_parse_attr(scope, entry, schema->definition->types);
    if (entry->shape || entry->shape_name)
      opw_raise(scope, entry->rule_at, "only an output has a shape function");
    schema->has_objects |= attr.kind == OPW_TENSOR || attr.kind == OPW_GRAPH;
    if (attr.type_variable != OPW_NO_INDEX && attr.fallback.kind == OPW_DTYPE &&
        schema->types[attr.type_variable].position[attr.fallback.integer] == OPW_NO_INDEX &&
        opw_words_find(schema->types[attr.type_variable].names, OPW_UNTYPED) < 0) {
      opw_raise(scope, entry->rule_at, "the default is not one of %s",
                schema->types[attr.type_variable].entry->rule);
    }
    const bool list = attr.kind == OPW_INTS || attr.kind == OPW_FLOATS;
    opw_name *name = opw_declare(scope, schema, entry->name, OPW_NAME_ATTR, entry->name_at,
                                 1 + list + attr.optional);
    if (list) name->list_slot = name->slot;
  }
}

static opw_operand *parse_operands(opw_scope *scope, opw_entries entries, opw_entries types) {
  opw_operand *operands = OPW_NEW(scope, opw_operand, entries.count);
  for (int i = 0; i < entries.count; i++) {
    operands[i] = opw_parse_operand(scope, &entries.items[i], types);
  }
  return operands;
}

/* They follow every name, so that no other slot depends on them. */
static void add_stride_slots(opw_scope *scope, opw_schema *schema) {
  for (opw_operand *input = schema->inputs; input < schema->inputs + schema->input_count; input++) {
    if (!input->strided) continue;
    input->stride_slot = schema->slot_count;
    schema->slot_count += input->dim_count;
    schema->has_strided = true;
    if (schema->slot_count <= OPW_MAX_SLOTS) continue;
    opw_raise(scope, input->entry->rule_at,
              "with these strides, the kernel would have more than %d arguments", OPW_MAX_SLOTS);
  }
}

static void compile_lets(opw_scope *scope, opw_schema *schema, opw_entries entries) {
  for (const opw_entry *let = entries.items; let && let < entries.items + entries.count; let++) {
    const opw_formula value =
        opw_parse_rule(scope, let, "a let is written as in OH: H / stride + 1");
    opw_declare(scope, schema, let->name, OPW_NAME_LET, let->name_at, 1)->formula = value;
  }
}

const opw_schema *opw_schema_compile_for(opw_scope *scope, const opw_definition *definition,
                                         int dtype_limit) {
  const char *name = opw_short_name(definition->name);
  opw_check_identifier(scope, "an operator", name, definition->at);
  check_section(scope, definition->types, "a type variable", OPW_MAX_TYPE_VARIABLES);
  check_section(scope, definition->inputs, "an input", OPW_MAX_OPERANDS);
  check_section(scope, definition->outputs, "an output", OPW_MAX_OPERANDS);
  check_section(scope, definition->attrs, "an attribute", OPW_MAX_NAMES);
  check_section(scope, definition->let, "a let", OPW_MAX_NAMES);
  check_count(scope, definition->require, "require:", OPW_MAX_STEPS);
  check_count(scope, definition->counts, "counts:", OPW_MAX_STEPS);
  check_count(scope, definition->in_place, "in_place:", OPW_MAX_STEPS);
  check_count(scope, definition->signatures, "signatures:", OPW_MAX_STEPS);
  check_count(scope, definition->kept, "kept:", OPW_MAX_STEPS);

  opw_schema *schema = OPW_NEW(scope, opw_schema, 1);
  schema->definition = definition;
  schema->name = name;
  schema->dtype_limit = dtype_limit;
  schema->input_count = definition->inputs.count;
  schema->output_count = definition->outputs.count;
  schema->slot_count = schema->input_count + schema->output_count;

  compile_types(scope, schema, definition->types);
  schema->inputs = parse_operands(scope, definition->inputs, definition->types);
  for (int i = 0; i < schema->input_count; i++) schema->has_acc_inputs |= schema->inputs[i].acc;
  compile_attrs(scope, schema, definition->attrs);
  compile_lets(scope, schema, definition->let);
  schema->outputs = parse_operands(scope, definition->outputs, definition->types);
  opw_compile_sizes(scope, schema);
  add_stride_slots(scope, schema);
  if (definition->flops.rule) {
    schema->flops =
        opw_parse_rule(scope, &definition->flops, "a cost is written as in 4 * rows * D");
    opw_resolve(scope, schema, &schema->flops, OPW_FLOAT);
    opw_check_indices(scope, schema, schema->flops, 0);
  }
  if (!schema->gives_any && (definition->callbacks.infer ||
                             opw_find_entry(definition->callback_names, "infer") != OPW_NO_INDEX)) {
    opw_raise(
        scope, definition->at,
        "the infer callback of %s is for an output that is 'any'; give any other a shape function",
        name);
  }
  opw_compile_counts(scope, schema);
  opw_compile_in_place(scope, schema);
  opw_compile_parallel(scope, schema);
  opw_compile_autocast(scope, schema);
  opw_compiled_plugin *plugins = OPW_NEW(scope, opw_compiled_plugin, definition->plugins.count);
  for (int i = 0; i < definition->plugins.count; i++)
    plugins[i] = opw_plugin_compile(scope, schema, &definition->plugins.items[i]);
  schema->plugins = plugins;
  return schema;
}

const opw_schema *opw_schema_compile(opw_scope *scope, const opw_definition *definition) {
  return opw_schema_compile_for(scope, definition, OPW_DTYPE_COUNT);
}
