/* What a host's tracers and counters ask about a call, beyond its results. */
#include "hosts/python/exports.h"

static opw_name_set reads_of(opw_formula formula) { return formula.expr ? formula.expr->reads : 0; }

bool opwright_attr_shapes_results(int op, int attr) {
  opw_error error;
  const opw_op *ops = opw_module_ops(&error);
  if (!ops) return true;
  const opw_schema *schema = ops[op].schema;
  if (schema->definition->callbacks.infer || schema->definition->callbacks.devices) return true;
  opw_name_set read = 0;
  for (int i = 0; i < schema->step_count; i++) {
    if (schema->steps[i].kind != OPW_STEP_REQUIRE) read |= schema->steps[i].reads;
  }
  for (int i = 0; i < schema->name_count; i++) read |= reads_of(schema->names[i].formula);
  for (int i = 0; i < schema->output_count; i++) {
    const opw_operand *output = &schema->outputs[i];
    if (opw_has_shape_callback(output)) return true;
    read |= output->reads | reads_of(output->condition) | reads_of(output->count);
  }
  return read & opw_only(attr);
}

static opw_status skip_result(void *self, opw_result result, opw_tensor *tensor, opw_error *error) {
  (void)self, (void)result, (void)tensor, (void)error;
  return OPW_OK;
}

static opw_status skip_kind(void *self, char letter, opw_error *error) {
  (void)self, (void)letter, (void)error;
  return OPW_OK;
}

opw_status opwright_flops(int op, const opw_value *args, uint64_t *out_flops, opw_error *error) {
  const opw_op *ops = opw_module_ops(error);
  if (!ops) return OPW_FAILED;
  const opw_host host = {NULL, skip_result, skip_kind, opw_python_kinds(ops[op].schema, args)};
  opw_trace trace = {0};
  opw_inference inference = {.trace = &trace, .wants_cost = true};
  OPW_TRY(opw_infer_call(&ops[op], args, &host, &inference, error));
  *out_flops = inference.has_cost ? inference.cost.flops : 0;
  return OPW_OK;
}
