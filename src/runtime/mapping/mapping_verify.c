/* Holds a mapped node to its schema, as far as its model tells its types and shapes. */
#include <string.h>

#include "runtime/graph/graph.h"
#include "runtime/mapping/mapper.h"
#include "schema/compile/nodes.h"

typedef struct {
  opw_scope *scope;
  const opw_schema *schema;
  const opw_source_node *source;
  const opw_node *node;
  const opw_division *division;
  opw_symbols symbols;
  opw_tensor *declared, *given; /* the outputs, as the model has them and as the operator does */
  const opw_tensor_type **output_types;
  opw_dtype *types;
  int made; /* how many results the operator gives */
} verifier;

static opw_tensor read_type(verifier *v, const char *name, const opw_tensor_type *type) {
  const opw_tensor tensor = opw_tensor_of_type(v->scope, name, type, &v->symbols);
  if (type && tensor.dtype == OPW_UNKNOWN_TYPE)
    opw_raise(v->scope, OPW_NOWHERE,
              "%s: '%s' is a tensor of %s, which is unsupported: no kernel can take it",
              v->schema->name, name, type->element);
  return tensor;
}

static void learn(verifier *v, const opw_operand *operand, opw_dtype dtype) {
  const int variable = operand ? operand->type_variable : OPW_NO_INDEX;
  if (variable == OPW_NO_INDEX || v->types[variable] != OPW_UNKNOWN_TYPE) return;
  if (operand->acc && opw_types_computing_in(&v->schema->types[variable], dtype, &dtype) != 1)
    return;
  v->types[variable] = dtype;
}

/* TensorFlow's nodes say their types in attributes. */
static opw_dtype type_from_attrs(const verifier *v, const opw_value *attrs, int variable) {
  const opw_type_variable *type = &v->schema->types[variable];
  for (int i = 0; i < v->schema->attr_count; i++) {
    const opw_attr *attr = &v->schema->attrs[i];
    const opw_value *value = attrs[i].kind ? &attrs[i] : &attr->fallback;
    if (attr->type_variable == variable && value->kind) return (opw_dtype)value->integer;
  }
  opw_dtype usual = type->count == 1 ? type->choices[0] : OPW_UNKNOWN_TYPE;
  for (int i = 0; i < v->source->node.attrs.count; i++) {
    const opw_named *theirs = &v->source->node.attrs.items[i];
    if (theirs->value.kind != OPW_DTYPE) continue;
    if (strcmp(theirs->name, type->entry->name) == 0) return (opw_dtype)theirs->value.integer;
    if (!variable && strcmp(theirs->name, "T") == 0) usual = (opw_dtype)theirs->value.integer;
  }
  return usual;
}

/* Models are loose about the rank of what has unknown sizes, and their runtimes let that pass. */
static bool contradicts(const opw_tensor *declared, const opw_tensor *given) {
  if (declared->dtype != OPW_UNKNOWN_TYPE && given->dtype != OPW_UNKNOWN_TYPE &&
      declared->dtype != given->dtype)
    return true;
  if (declared->rank < 0 || given->rank < 0) return false;
  const bool same_rank = declared->rank == given->rank;
  for (int i = 0; i < declared->rank; i++) {
    if (declared->shape[i] < 0 && !same_rank) return false;
    if (same_rank && declared->shape[i] >= 0 && given->shape[i] >= 0 &&
        declared->shape[i] != given->shape[i])
      return true;
  }
  return !same_rank;
}

static opw_status take_result(void *self, opw_result result, opw_tensor *tensor, opw_error *error) {
  verifier *v = self;
  v->made = result.position + 1;
  if (result.position >= v->node->outputs.count) return OPW_OK;
  opw_tensor *kept = &v->given[result.position];
  int64_t *shape = opw_arena_add(&v->scope->arena, OPW_MAX_RANK * sizeof *shape, sizeof *shape);
  if (!shape) return opw_no_memory(error);
  for (int i = 0; i < tensor->rank; i++) shape[i] = tensor->shape[i];
  *kept = (opw_tensor){NULL, shape, NULL, tensor->rank, tensor->dtype};
  return OPW_OK;
}

static void infer(verifier *v, const opw_op *op, opw_value *inputs, opw_value *args) {
  for (int i = 0; i < v->node->inputs.count; i++) {
    const opw_operand *input = opw_operand_at(v->schema, v->division, OPW_INPUTS, i).operand;
    if (!inputs[i].kind || inputs[i].tensor.dtype != OPW_UNKNOWN_TYPE || !input || input->any)
      continue;
    inputs[i].tensor.dtype = input->type_variable == OPW_NO_INDEX
                                 ? input->dtype
                                 : opw_type_given(input, v->types[input->type_variable]);
    if (inputs[i].tensor.dtype == OPW_UNKNOWN_TYPE)
      return; /* the host will check it, when it loads the model */
  }
  opw_group_inputs(v->schema, v->division->shares[OPW_INPUTS], inputs, args);
  opw_inference inference = {&(opw_trace){.given = v->symbols.names.count}, v->node->outputs.count};
  opw_scope_check(v->scope,
                  opw_infer_call(op, args, &(opw_host){v, take_result, .functional = true},
                                 &inference, v->scope->error));
  for (int i = 0; i < v->node->outputs.count; i++) {
    v->output_types[i] = opw_type_of_tensor(v->scope, &v->given[i], &v->symbols);
    if (v->source->guesses_outputs || !contradicts(&v->declared[i], &v->given[i])) continue;
    opw_raise(v->scope, OPW_NOWHERE, "%s: it gives %s, but the model has '%s' as %s",
              v->schema->name, opw_spell_tensor_type(v->scope, v->output_types[i]),
              v->node->outputs.items[i],
              opw_spell_tensor_type(v->scope, v->source->output_types[i]));
  }
}

/* False if it has that many already. */
static bool add_unused_outputs(opw_scope *scope, opw_node *node, int count) {
  if (count <= node->outputs.count) return false;
  const char **names = OPW_NEW(scope, const char *, count);
  for (int i = 0; i < count; i++) names[i] = i < node->outputs.count ? node->outputs.items[i] : "";
  node->outputs = (opw_names){names, count};
  return true;
}

void opw_verify_mapped(opw_scope *scope, const opw_source_node *source, const opw_value *attrs,
                       opw_mapped_node *mapped) {
  const opw_schema *schema = mapped->op->schema;
  const opw_node *node = &mapped->node;
  if (source->guesses_outputs) {
    add_unused_outputs(scope, &mapped->node, schema->counts.ranges[OPW_OUTPUTS].min);
    add_unused_outputs(scope, &mapped->node, opw_count_outputs(schema, node->inputs.count));
  }
  opw_value args[OPW_MAX_ARGUMENTS];
  for (int i = 0; i < schema->attr_count; i++) args[schema->input_count + i] = attrs[i];
  const opw_division *division = &mapped->division;
  if (opw_divide_node(schema, node, &mapped->division, scope->error)) {
    if (schema->needs_counts)
      opw_error_add(scope->error,
                    ". For a plugin, make each list's length an int attribute instead");
    opw_scope_check(scope, OPW_INVALID);
  }
  if (source->guesses_outputs) add_unused_outputs(scope, &mapped->node, division->output_count);
  opw_scope_check(scope, opw_check_counts(schema, node, division, scope->error));
  opw_scope_check(scope, opw_check_present(schema, node, division, scope->error));
  opw_scope_check(scope, opw_check_attrs(schema, args, scope->error));
  verifier v = {scope,
                schema,
                source,
                node,
                division,
                .declared = OPW_NEW(scope, opw_tensor, node->outputs.count),
                .given = OPW_NEW(scope, opw_tensor, node->outputs.count),
                .output_types = OPW_NEW(scope, const opw_tensor_type *, node->outputs.count),
                .types = OPW_NEW(scope, opw_dtype, schema->type_count)};
  for (int i = 0; i < schema->type_count; i++) v.types[i] = OPW_UNKNOWN_TYPE;
  opw_value *inputs = OPW_NEW(scope, opw_value, node->inputs.count);
  for (int i = 0; i < node->inputs.count; i++) {
    if (!*node->inputs.items[i]) continue;
    const int position = mapped->positions[i];
    inputs[i] = opw_tensor_value(read_type(
        &v, node->inputs.items[i],
        source->input_types && position != OPW_NO_INDEX ? source->input_types[position] : NULL));
    learn(&v, opw_operand_at(schema, division, OPW_INPUTS, i).operand, inputs[i].tensor.dtype);
  }
  for (int i = 0; i < node->outputs.count; i++) {
    const bool typed = source->output_types && i < source->node.outputs.count;
    v.given[i] = v.declared[i] =
        read_type(&v, node->outputs.items[i], typed ? source->output_types[i] : NULL);
    learn(&v, opw_operand_at(schema, division, OPW_OUTPUTS, i).operand, v.declared[i].dtype);
  }
  for (int i = 0; i < schema->type_count; i++) {
    if (v.types[i] == OPW_UNKNOWN_TYPE) v.types[i] = type_from_attrs(&v, attrs, i);
  }
  infer(&v, mapped->op, inputs, args);
  mapped->types = v.types;
  mapped->output_types = v.output_types;
  if (source->guesses_outputs && add_unused_outputs(scope, &mapped->node, v.made))
    opw_verify_mapped(scope, source, attrs, mapped); /* an attribute counts them */
}
