/* XLA fixes every result's type and shape before the call, and checks neither against the handler.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "hosts/xla/adapter.h"
#include "schema/match/refuse.h"
#include "schema/rules/elements.h"

struct opw_xla_staged {
  struct opw_xla_staged *next;
  opw_tensor tensor, buffer;
  int64_t shape[];
};

static opw_dtype wider(opw_dtype dtype) {
  if (dtype == OPW_I32) return OPW_I64;
  if (dtype == OPW_U32) return OPW_U64;
  return dtype == OPW_F32 ? OPW_F64 : dtype;
}

static opw_status find_memory(opw_xla_call *call, opw_tensor *tensor) {
  const size_t bytes = (size_t)opw_elements(tensor) * opw_dtype_size(tensor->dtype);
  if (tensor->device.type) {
    tensor->data = opw_stream_borrow(call->stream, bytes);
    return tensor->data ? OPW_OK : OPW_NO_MEMORY;
  }
  tensor->data = opw_workspace_add(&call->memory, bytes);
  return tensor->data ? OPW_OK : opw_no_memory(call->error);
}

#define TOO_LARGE "%s: a result does not fit in %s; turn on jax_enable_x64"

static opw_status convert_on_gpu(const opw_xla_call *call, const opw_tensor *to,
                                 const opw_tensor *from) {
  const opw_stream *stream = call->stream;
  if (to->dtype == OPW_I32 || to->dtype == OPW_U32) {
    opw_value_check check = {.ranged = true, .size = sizeof check};
    opw_integer_limits(to->dtype, &check.low, &check.high);
    check.high++;
    snprintf(check.complaint, sizeof check.complaint, TOO_LARGE, call->schema->name,
             opw_dtype_name(to->dtype));
    OPW_TRY(opw_stream_outcome(stream, "checking values",
                               stream->accelerator->check(from, &check, stream->handle)));
  }
  return opw_stream_copy(stream, to, from);
}

/* Replaces a dense tensor by a copy of another type. */
static opw_status convert(opw_xla_call *call, opw_tensor *tensor, opw_dtype dtype) {
  const opw_tensor from = *tensor;
  const int64_t count = opw_elements(&from);
  tensor->dtype = dtype;
  OPW_TRY(find_memory(call, tensor));
  if (call->stream) return convert_on_gpu(call, tensor, &from);
  int64_t least = INT64_MIN;
  int64_t most = INT64_MAX;
  if (!opw_dtype_is_real(dtype)) opw_integer_limits(dtype, &least, &most);
  for (int64_t i = 0; i < count; i++) {
    opw_slot value;
    opw_read_elements(&from, i, 1, &value);
    opw_write_element(tensor, i, value);
    if (dtype == OPW_F32 ? isinf(value.real) || !isinf((float)value.real)
                         : value.integer >= least && value.integer <= most)
      continue;
    return opw_error_set(call->error, OPW_FAILED, TOO_LARGE, call->schema->name,
                         opw_dtype_name(dtype));
  }
  return OPW_OK;
}

opw_status opw_xla_widen(opw_xla_call *call, opw_tensor *operand) {
  return wider(operand->dtype) == operand->dtype ? OPW_OK
                                                 : convert(call, operand, wider(operand->dtype));
}

static bool has_room(const opw_tensor *buffer, const opw_tensor *tensor, bool padded) {
  if (buffer->dtype != tensor->dtype && wider(buffer->dtype) != tensor->dtype) return false;
  if (!padded || buffer->rank != tensor->rank) return opw_same_shape(buffer, tensor);
  for (int i = 0; i < tensor->rank; i++) {
    if (tensor->shape[i] > buffer->shape[i]) return false;
  }
  return true;
}

opw_status opw_xla_allocate(void *self, opw_result result, opw_tensor *tensor, opw_error *error) {
  opw_xla_call *call = self;
  call->made++;
  if (result.position >= call->frame->rets.size) return OPW_OK;
  const opw_tensor buffer = opw_xla_view(call, call->frame->rets.args[result.position]);
  if (buffer.dtype == tensor->dtype && opw_same_shape(&buffer, tensor)) {
    tensor->data = buffer.data;
    return OPW_OK;
  }
  const opw_operand *operand = opw_result_operand(call->schema, result.operand);
  const opw_name_set chosen = operand->reads & call->schema->chosen;
  if (!has_room(&buffer, tensor, chosen)) {
    opw_error_set(error, OPW_INVALID, "%s: result %d, for %s, was declared otherwise, but is %s",
                  call->schema->name, result.position, operand->entry->name,
                  opw_dtype_name(tensor->dtype));
    opw_error_add_sizes(error, tensor->shape, tensor->rank);
    for (opw_name_set rest = chosen; rest; rest &= rest - 1)
      opw_error_add(error, "; max_%s must leave room for that",
                    call->schema->names[opw_first(rest)].text);
    return OPW_INVALID;
  }
  struct opw_xla_staged *staged =
      opw_workspace_add(&call->memory, sizeof *staged + (size_t)tensor->rank * sizeof(int64_t));
  if (!staged) return opw_no_memory(error);
  OPW_TRY(find_memory(call, tensor));
  *staged = (struct opw_xla_staged){call->staged, *tensor, buffer};
  for (int i = 0; i < tensor->rank; i++) staged->shape[i] = tensor->shape[i];
  staged->tensor.shape = staged->shape;
  call->staged = staged;
  return OPW_OK;
}

opw_status opw_xla_deliver(opw_xla_call *call, const int64_t *chosen) {
  const int size_count = call->schema->chosen_count;
  if (call->made + size_count != call->frame->rets.size) {
    return opw_error_set(call->error, OPW_INVALID,
                         "%s: this call gives %d results, but %" PRId64 " were declared",
                         call->schema->name, call->made + size_count, call->frame->rets.size);
  }
  for (int i = 0; i < size_count; i++) {
    const opw_tensor given = {(void *)&chosen[i], .dtype = OPW_I64};
    opw_tensor size = {.dtype = OPW_I64,
                       .device = call->stream ? call->stream->device : given.device};
    OPW_TRY(opw_xla_allocate(call, (opw_result){0, call->made}, &size, call->error));
    if (size.data) OPW_TRY(opw_stream_copy(call->stream, &size, &given));
  }
  for (struct opw_xla_staged *staged = call->staged; staged; staged = staged->next) {
    opw_tensor *tensor = &staged->tensor;
    const opw_tensor *buffer = &staged->buffer;
    if (tensor->dtype != buffer->dtype) OPW_TRY(convert(call, tensor, buffer->dtype));
    if (!opw_elements(buffer)) continue;
    OPW_TRY(opw_stream_zero(call->stream, buffer));
    int64_t strides[OPW_MAX_RANK];
    opw_dense_strides(buffer->rank, buffer->shape, strides);
    const opw_tensor corner = {buffer->data, tensor->shape, strides,
                               tensor->rank, tensor->dtype, buffer->device};
    OPW_TRY(opw_stream_copy(call->stream, &corner, tensor));
  }
  return OPW_OK;
}
