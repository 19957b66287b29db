#include "runtime/call/device.h"

#include <stdio.h>
#include <string.h>

#include "opwright/query.h"
#include "runtime/call/context.h"
#include "schema/compile/division.h"
#include "schema/match/refuse.h"

static bool same_device(opw_device a, opw_device b) {
  return a.type == b.type && (!a.type || a.index == b.index);
}

static opw_status add_counts(opw_invocation *call, opw_named *attrs, int *attr_count) {
  int64_t *counts = opw_borrow(call, call->schema->input_count, sizeof *counts);
  if (!counts) return OPW_NO_MEMORY;
  for (int i = 0; i < call->schema->input_count; i++) counts[i] = opw_input_width(call, i);
  attrs[(*attr_count)++] =
      (opw_named){OPW_COUNTS_ATTRIBUTE, opw_ints(counts, call->schema->input_count)};
  return OPW_OK;
}

/* What a `devices:` callback would be shown of this call in a graph. */
static opw_status describe_node(opw_invocation *call, opw_node *out) {
  const opw_schema *schema = call->schema;
  int outputs = call->output_count;
  for (int i = 0; i < schema->input_count; i++)
    outputs += schema->inputs[i].mut ? opw_input_width(call, i) : 0;
  const char **names = opw_borrow(call, call->input_count + outputs, sizeof *names);
  opw_named *attrs = opw_borrow(call, schema->attr_count + 1, sizeof *attrs);
  if (!names || !attrs) return OPW_NO_MEMORY;
  *out = (opw_node){schema->name,
                    {names, call->input_count},
                    {names + call->input_count, outputs},
                    {attrs, 0},
                    .device = call->host->stream->device};
  for (int i = 0, position = 0; i < schema->input_count; i++) {
    for (int item = 0; item < opw_input_width(call, i); item++)
      *names++ = call->inputs[position++].kind ? schema->inputs[i].entry->name : "";
  }
  for (int i = 0; i < schema->output_count + schema->mut_count; i++) {
    const opw_operand *result = opw_result_operand(schema, i);
    const int width = result->mut ? opw_input_width(call, (int)(result - schema->inputs))
                                  : opw_output_width(call, i);
    for (int item = 0; item < width; item++) *names++ = result->entry->name;
  }
  for (int i = 0; i < schema->attr_count; i++) {
    const opw_value value = call->match.args[schema->input_count + i];
    if (value.kind) attrs[out->attrs.count++] = (opw_named){schema->attrs[i].entry->name, value};
  }
  return schema->needs_counts ? add_counts(call, attrs, &out->attrs.count) : OPW_OK;
}

opw_status opw_place_operands(opw_invocation *call) {
  const opw_schema *schema = call->schema;
  opw_node node;
  OPW_TRY(describe_node(call, &node));
  opw_device *places = opw_borrow(call, node.inputs.count + node.outputs.count, sizeof *places);
  if (!places) return OPW_NO_MEMORY;
  opw_infer_devices(call->op, &node, places, places + call->input_count);
  call->places = places;
  for (int i = 0; i < schema->input_count + schema->output_count; i++) {
    const opw_operand *operand = opw_operand_of(schema, i);
    const int width = i < schema->input_count ? opw_input_width(call, i)
                                              : opw_output_width(call, i - schema->input_count);
    const bool may_stay = !operand->mut && !operand->summed;
    for (const opw_device *end = places + width; places < end; places++) {
      if (same_device(*places, node.device) || (!places->type && may_stay)) continue;
      return opw_refuse_operand(&call->match, operand,
                                " cannot be where device inference puts it: an operand is on the "
                                "call's GPU or, unless it is mut or a sum, on the host");
    }
  }
  return OPW_OK;
}

static void add_device(opw_error *error, opw_device device) {
  if (device.type == OPW_CUDA) {
    opw_error_add(error, "cuda:%d", (int)device.index);
  } else {
    opw_error_add(error, device.type ? "another kind of device" : "the CPU");
  }
}

opw_status opw_bring_to(opw_invocation *call, const char *name, opw_device place,
                        opw_tensor *tensor) {
  if (same_device(tensor->device, place)) return OPW_OK;
  const opw_stream *stream = call->host->stream;
  if (stream && stream->moves_operands) {
    const opw_tensor given = *tensor;
    tensor->device = place;
    OPW_TRY(opw_make_temporary(call, tensor));
    return opw_stream_copy(stream, tensor, &given);
  }
  opw_refuse(&call->match, 0, "%s must be on ", name);
  add_device(call->error, place);
  opw_error_add(call->error, "%s, but is on ", place.type ? ", where this call runs" : "");
  add_device(call->error, tensor->device);
  return OPW_INVALID;
}

opw_status opw_check_contract(opw_invocation *call, const opw_operand *operand,
                              const opw_tensor *tensor) {
  if (!tensor->device.type || !opw_elements(tensor))
    return opw_check_values(&call->match, operand, tensor);
  opw_tensor dense = *tensor;
  if (dense.strides) OPW_TRY(opw_replace_by_copy(call, &dense));
  opw_contract limits;
  OPW_TRY(opw_eval_contract(&call->match, operand, dense.dtype, &limits));
  opw_value_check check = {limits.ranged,
                           operand->ascending,
                           limits.summed,
                           limits.low.integer,
                           limits.high.integer,
                           limits.total.integer,
                           limits.low.real,
                           limits.high.real,
                           .size = sizeof check,
                           .has_other = limits.has_other,
                           .other = limits.other.integer,
                           .real_other = limits.other.real};
  snprintf(check.complaint, sizeof check.complaint, "%s: the values of %s are not %s",
           call->schema->name, operand->entry->name, operand->entry->rule);
  const opw_stream *stream = call->host->stream;
  return opw_stream_outcome(stream, "checking values",
                            stream->accelerator->check(&dense, &check, stream->handle));
}

static opw_tensor one_size(int64_t *memory, opw_device device) {
  return (opw_tensor){memory, .dtype = OPW_I64, .device = device};
}

opw_status opw_choose_on_device(opw_invocation *call, int64_t *memory, int64_t size) {
  const opw_stream *stream = call->host->stream;
  const opw_tensor to = one_size(memory, stream->device);
  const opw_tensor from = one_size(&size, (opw_device){0});
  return opw_stream_copy(stream, &to, &from);
}

/* Points each `a->K` at a zero on the device. */
static opw_status open_sizes(opw_invocation *call, opw_tensor *sizes) {
  OPW_TRY(opw_make_temporary(call, sizes));
  int64_t *next = sizes->data;
  for (opw_name_set rest = call->schema->chosen; rest; rest &= rest - 1)
    call->match.slots[call->schema->names[opw_first(rest)].slot + 2].pointer = next++;
  return opw_stream_zero(call->host->stream, sizes);
}

static opw_status fetch_sizes(opw_invocation *call, const opw_tensor *sizes) {
  const opw_stream *stream = call->host->stream;
  int64_t chosen[OPW_MAX_NAMES];
  const opw_tensor on_host = opw_dense_view(sizes, chosen);
  OPW_TRY(opw_stream_outcome(stream, "waiting for the size that the kernel chose",
                             stream->accelerator->copy(&on_host, sizes, stream->handle)));
  const int64_t *next = chosen;
  for (opw_name_set rest = call->schema->chosen; rest; rest &= rest - 1)
    call->match.slots[call->schema->names[opw_first(rest)].slot].integer = *next++;
  return OPW_OK;
}

/* Puts zeroed accumulators in a sum's place, which are the result itself if that has their type. */
static opw_status open_sum(opw_invocation *call, const opw_sum *sum) {
  opw_tensor *output = &call->outputs[sum->output];
  output->dtype = opw_dtypes[sum->dtype].acc;
  if (output->dtype != sum->dtype) OPW_TRY(opw_make_temporary(call, output));
  call->match.slots[call->schema->input_count + sum->output].pointer = output->data;
  return opw_stream_zero(call->host->stream, output);
}

static opw_status finish_sum(opw_invocation *call, const opw_sum *sum) {
  opw_tensor *output = &call->outputs[sum->output];
  const opw_tensor accumulators = *output;
  output->dtype = sum->dtype;
  output->data = sum->result;
  return output->dtype == accumulators.dtype
             ? OPW_OK
             : opw_stream_copy(call->host->stream, output, &accumulators);
}

/* CUDA refuses a grid with no blocks, so a kernel is spared the calls that would need one. */
static bool has_work(const opw_invocation *call, int64_t extent) {
  bool writes = false;
  for (int i = 0; i < call->output_count; i++)
    writes |= call->outputs[i].data && opw_elements(&call->outputs[i]);
  const opw_value *input = call->inputs;
  for (int i = 0; i < call->schema->input_count; i++) {
    for (int item = 0; item < opw_input_width(call, i); item++, input++)
      writes |= call->schema->inputs[i].mut && input->kind && opw_elements(&input->tensor);
  }
  return extent && (writes || call->schema->chosen);
}

static opw_status run_kernel(opw_invocation *call, int64_t extent) {
  const opw_stream *stream = call->host->stream;
  opw_slice slice;
  opw_context *ctx = opw_enter(&slice, call, call->error);
  ctx->end = extent;
  ctx->inputs = call->inputs;
  ctx->outputs = call->outputs;
  ctx->output_count = call->output_count;
  const opw_status status =
      opw_leave(&slice, call->op->on_device[call->match.variant](call->params, ctx), "kernel");
  const char *failure =
      stream->accelerator->launched(); /* even so, or the next call would get it */
  if (status) return status == OPW_INVALID ? OPW_FAILED : status;
  return opw_stream_outcome(stream, "the CUDA launch", failure);
}

opw_status opw_launch_on_device(opw_invocation *call, int64_t extent) {
  const int64_t size_count = call->schema->chosen_count;
  opw_tensor sizes = {NULL, &size_count, NULL, 1, OPW_I64, call->host->stream->device};
  if (size_count) OPW_TRY(open_sizes(call, &sizes));
  for (int i = 0; i < call->sum_count; i++) OPW_TRY(open_sum(call, &call->sums[i]));
  if (has_work(call, extent)) OPW_TRY(run_kernel(call, extent));
  for (int i = 0; i < call->sum_count; i++) OPW_TRY(finish_sum(call, &call->sums[i]));
  return size_count ? fetch_sizes(call, &sizes) : OPW_OK;
}
