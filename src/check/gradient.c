#include "check/gradient.h"
#include "schema/match/bind.h"

#include "check/data.h"
#include "check/worker.h"
#include "sampling/random.h"

const char *opw_derivative_noun(opw_derivative derivative) {
  return derivative.link == OPW_GRAD ? "gradient" : "tangent";
}

static opw_tensor weights_like(opw_scope *scope, const opw_tensor *model, int64_t index,
                               uint64_t seed) {
  const opw_tensor weights = opw_tensor_like(scope, model, model->dtype, NULL);
  uint64_t random = seed + ((uint64_t)(index + 1) << 40);
  const int64_t count = opw_is_inexact(model->dtype) ? opw_number_count(model) : 0;
  for (int64_t i = 0; i < count; i++)
    opw_set_number(&weights, i,
                   opw_random_between(&random, 0.25, 1.5) * (opw_one_in(&random, 2) ? 1 : -1));
  return weights;
}

opw_tensor opw_weights_of(opw_scope *scope, const opw_outcome *outcome, int index, uint64_t seed) {
  return weights_like(scope, &outcome->items[index].tensor, index, seed);
}

bool opw_follows_result(opw_derivative derivative, const opw_schema *forward,
                        const opw_output *result) {
  return result->tensor.data && opw_is_inexact(result->tensor.dtype) &&
         (derivative.link == OPW_GRAD ? opw_derivative_taken : opw_derivative_given)(
             derivative.link, forward, derivative.op->schema, result->operand) != OPW_NO_INDEX;
}

static opw_value result_value(opw_scope *scope, const opw_schema *schema,
                              const opw_outcome *outcome, int operand, const uint64_t *seed) {
  opw_value *items = OPW_NEW(scope, opw_value, outcome->count + 1);
  int count = 0;
  for (int i = 0; i < outcome->count; i++) {
    if (outcome->items[i].operand != operand || !outcome->items[i].tensor.data) continue;
    items[count++] = opw_tensor_value(seed ? opw_weights_of(scope, outcome, i, *seed)
                                           : outcome->items[i].tensor);
  }
  return schema->outputs[operand].several ? opw_list(items, count) : items[0];
}

static opw_value tangent_value(opw_scope *scope, opw_trial_call forward, int input, uint64_t seed) {
  opw_value *copies = opw_copy_arguments(scope, forward);
  opw_tensor *tensor = NULL;
  for (int64_t item = 0; (tensor = opw_input_tensor(copies, input, item)); item++)
    *tensor = weights_like(scope, tensor, item * forward.op->schema->input_count + input, seed);
  return copies[input];
}

opw_trial_call opw_derivative_from(opw_scope *scope, opw_trial_call forward,
                                   const opw_outcome *outcome, opw_derivative derivative,
                                   uint64_t seed) {
  const opw_schema *from = forward.op->schema;
  const opw_schema *to = derivative.op->schema;
  opw_value *args = OPW_NEW(scope, opw_value, to->input_count + to->attr_count);
  for (int i = 0; i < to->input_count + to->attr_count; i++) {
    const opw_gradient_source source = opw_source_for(derivative.link, from, to, i);
    if (source.kind == OPW_FROM_ARGUMENT) {
      args[i] = forward.args[source.index];
    } else if (source.kind == OPW_FROM_INCOMING && derivative.link == OPW_TANGENT) {
      args[i] = tangent_value(scope, forward, source.index, seed);
    } else if (source.kind != OPW_FROM_NOTHING) {
      args[i] = result_value(scope, from, outcome, source.index,
                             source.kind == OPW_FROM_INCOMING ? &seed : NULL);
    }
  }
  return (opw_trial_call){derivative.op, args};
}

opw_trial_call opw_derivative_call(opw_scope *scope, opw_trial_call forward,
                                   opw_derivative derivative, uint64_t seed) {
  const opw_outcome outcome = opw_run_trial(scope, forward, (opw_manner){.fenced = true});
  return outcome.status ? (opw_trial_call){derivative.op}
                        : opw_derivative_from(scope, forward, &outcome, derivative, seed);
}

opw_tensor *opw_target_of(opw_trial_call forward, const opw_op *gradient,
                          const opw_outcome *outcome, int index, const opw_operand **out_input) {
  const opw_output *output = &outcome->items[index];
  const int input = opw_derivative_target(OPW_GRAD, forward.op->schema,
                                          &gradient->schema->outputs[output->operand]);
  *out_input = &forward.op->schema->inputs[input];
  return output->tensor.data ? opw_input_tensor(forward.args, input, output->item) : NULL;
}

int opw_primal_of(const opw_schema *forward, const opw_outcome *results, const opw_op *tangent,
                  const opw_output *given) {
  const int operand =
      opw_derivative_target(OPW_TANGENT, forward, &tangent->schema->outputs[given->operand]);
  for (int i = 0; given->tensor.data && i < results->count; i++) {
    const opw_output *result = &results->items[i];
    if (result->operand == operand && result->item == given->item && result->tensor.data) return i;
  }
  return OPW_NO_INDEX;
}

static void expect_shape(opw_scope *scope, opw_derivative derivative, const opw_output *output,
                         const opw_tensor *primal) {
  if (opw_same_shape(primal, &output->tensor) ||
      (!opw_elements(primal) && !opw_elements(&output->tensor)))
    return;
  opw_rule(OPW_GRADIENT, "%s gives %s the shape %s, but its %s has %s",
           opw_short_name(derivative.op->schema->name), output->name,
           opw_shape_text(scope, &output->tensor), derivative.link == OPW_GRAD ? "input" : "output",
           opw_shape_text(scope, primal));
}

void opw_check_derivative_shapes(opw_scope *scope, opw_trial_call forward,
                                 opw_derivative derivative, const opw_outcome *outcome) {
  const bool is_tangent = derivative.link == OPW_TANGENT;
  const opw_outcome results =
      is_tangent ? opw_run_trial(scope, forward, (opw_manner){0}) : (opw_outcome){0};
  for (int i = 0; i < outcome->count; i++) {
    const opw_output *output = &outcome->items[i];
    if (is_tangent) {
      const int primal = opw_primal_of(forward.op->schema, &results, derivative.op, output);
      if (primal != OPW_NO_INDEX)
        expect_shape(scope, derivative, output, &results.items[primal].tensor);
    } else {
      const opw_operand *input = NULL;
      const opw_tensor *target = opw_target_of(forward, derivative.op, outcome, i, &input);
      if (target && !input->broadcast) expect_shape(scope, derivative, output, target);
    }
  }
}

static opw_dtype widest(const opw_type_variable *variable, opw_dtype dtype, opw_dtype enough) {
  if (opw_dtype_is_complex(dtype))
    return enough == OPW_F64 && variable->position[OPW_C128] != OPW_NO_INDEX ? OPW_C128 : dtype;
  if (!opw_dtype_is_real(dtype) || opw_epsilon(dtype) <= opw_epsilon(enough)) return dtype;
  if (variable->position[enough] != OPW_NO_INDEX) return enough;
  return variable->position[OPW_F64] != OPW_NO_INDEX   ? OPW_F64
         : variable->position[OPW_F32] != OPW_NO_INDEX ? OPW_F32
                                                       : dtype;
}

opw_trial_call opw_widened(opw_scope *scope, opw_trial_call call, opw_dtype enough) {
  const opw_schema *schema = call.op->schema;
  opw_value *args = opw_copy_arguments(scope, call);
  for (int i = 0; i < schema->input_count; i++) {
    const int variable = schema->inputs[i].type_variable;
    opw_tensor *tensor = NULL;
    for (int64_t item = 0; (tensor = opw_input_tensor(args, i, item)); item++) {
      opw_dtype dtype = tensor->dtype;
      if (variable != OPW_NO_INDEX) {
        dtype =
            widest(&schema->types[variable], opw_type_in_call(schema, call.args, variable), enough);
        dtype = opw_type_given(&schema->inputs[i], dtype);
      }
      if (opw_is_inexact(dtype))
        *tensor = opw_tensor_like(scope, tensor, dtype, opw_doubles_of(scope, tensor).items);
    }
  }
  for (int i = 0; i < schema->attr_count; i++) {
    opw_value *value = &args[schema->input_count + i];
    if (schema->attrs[i].type_variable != OPW_NO_INDEX && value->kind)
      value->integer =
          widest(&schema->types[schema->attrs[i].type_variable], (opw_dtype)value->integer, enough);
  }
  return (opw_trial_call){call.op, args};
}

bool opw_has_same_shapes(const opw_outcome *a, const opw_outcome *b) {
  bool same = a->status == OPW_OK && b->status == OPW_OK && a->count == b->count;
  for (int i = 0; same && i < a->count; i++)
    same = opw_same_shape(&a->items[i].tensor, &b->items[i].tensor);
  return same;
}
