#include "opwright/query.h"

#include <stdio.h>

#include "runtime/call/request.h"
#include "schema/compile/listing.h"
#include "schema/compile/nodes.h"

const char *opw_op_name(const opw_op *op) { return op->descriptor.schema.name; }
const opw_descriptor *opw_op_descriptor(const opw_op *op) { return &op->descriptor; }
bool opw_has_params(const opw_op *op) { return op->descriptor.pack_params; }

bool opw_has_shape_function(const opw_op *op, int output) {
  return output >= 0 && output < op->schema->output_count &&
         op->schema->outputs[output].entry->shape;
}

static opw_part part_of(const opw_schema *schema, const opw_operand *operand, opw_role role) {
  const bool one_type = __builtin_popcount(opw_possible_types(schema, operand)) == 1;
  return (opw_part){operand->any ? OPW_ROLE_ANY : role, operand->entry,
                    !operand->optional && !operand->any,
                    one_type ? opw_operand_type(schema, 0, operand) : OPW_UNKNOWN_TYPE};
}

opw_part opw_argument_at(const opw_op *op, int position) {
  const opw_schema *schema = op->schema;
  if (position < 0 || position >= schema->input_count + schema->attr_count)
    return (opw_part){OPW_ROLE_NONE};
  const int argument = op->order ? op->order[position] : position;
  if (argument < schema->input_count) {
    const opw_operand *input = &schema->inputs[argument];
    return part_of(schema, input, opw_is_scalar(input) ? OPW_ROLE_SCALAR : OPW_ROLE_TENSOR);
  }
  const opw_attr *attr = &schema->attrs[argument - schema->input_count];
  return (opw_part){OPW_ROLE_PARAMETER, attr->entry, opw_is_required(attr), OPW_UNKNOWN_TYPE};
}

opw_part opw_output_at(const opw_op *op, int output) {
  if (output < 0 || output >= op->schema->output_count) return (opw_part){OPW_ROLE_NONE};
  return part_of(op->schema, &op->schema->outputs[output], OPW_ROLE_OUTPUT);
}

opw_range opw_input_range(const opw_op *op) { return op->schema->counts.ranges[OPW_INPUTS]; }
opw_range opw_output_range(const opw_op *op) { return op->schema->counts.ranges[OPW_OUTPUTS]; }

bool opw_allows_inputs(const opw_op *op, int count) {
  opw_error unused;
  return !opw_check_count(op->schema, OPW_INPUTS, count, &unused);
}

bool opw_allows_outputs(const opw_op *op, int count) {
  opw_error unused;
  return !opw_check_count(op->schema, OPW_OUTPUTS, count, &unused);
}

int opw_output_count(const opw_op *op, int inputs) { return opw_count_outputs(op->schema, inputs); }

bool opw_enforces_in_place(const opw_op *op, int input, int output) {
  return opw_sharing_of(op->schema, input, output) == OPW_ENFORCED;
}

opw_status opw_verify(const opw_op *op, const opw_node *node, opw_error *error) {
  if (!op) return opw_error_set(error, OPW_INVALID, "there is no operator to verify against");
  opw_division division;
  OPW_TRY(opw_divide_node(op->schema, node, &division, error));
  OPW_TRY(opw_check_counts(op->schema, node, &division, error));
  OPW_TRY(opw_check_present(op->schema, node, &division, error));
  OPW_TRY(opw_check_in_place(op->schema, node, &division, error));
  return opw_check_required(op->schema, node, error);
}

static void place_operands(const opw_op *op, const opw_node *node, const opw_division *division,
                           opw_side side, opw_device *out) {
  const int count = side == OPW_INPUTS ? node->inputs.count : node->outputs.count;
  for (int i = 0; i < count; i++) {
    const opw_operand *operand = opw_operand_at(op->schema, division, side, i).operand;
    out[i] = operand && operand->on_host ? (opw_device){0} : node->device;
  }
}

void opw_infer_devices(const opw_op *op, const opw_node *node, opw_device *out_inputs,
                       opw_device *out_outputs) {
  opw_division division;
  opw_error unused; /* what no operand has goes on the node's device */
  opw_divide_node(op->schema, node, &division, &unused);
  place_operands(op, node, &division, OPW_INPUTS, out_inputs);
  place_operands(op, node, &division, OPW_OUTPUTS, out_outputs);
  opw_devices_function *callback = op->schema->definition->callbacks.devices;
  if (callback) callback(node, out_inputs, out_outputs);
}

typedef struct {
  const opw_op *op;
  char *out;
  size_t room;
  int length;
} print_job;

static void print(opw_scope *scope, void *data) {
  print_job *job = data;
  job->length =
      snprintf(job->out, job->room, "%s", opw_list_operator(scope, job->op->schema->definition));
}

int opw_print(const opw_op *op, char *out_text, size_t room) {
  print_job job = {op, NULL, room, -1};
  job.out = out_text;
  opw_error unused;
  opw_scope_once(print, &job, &unused);
  return job.length;
}
