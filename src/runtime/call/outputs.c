/* Outputs, before the kernel and after it. */
#include <inttypes.h>

#include "runtime/call/device.h"
#include "schema/match/refuse.h"

/* Where the host will have a result, which the kernel may write elsewhere. */
static opw_device final_place(const opw_invocation *call, const opw_tensor *room) {
  const opw_stream *stream = call->host->stream;
  return stream && stream->moves_operands ? stream->device : room->device;
}

/* Its shape function may read the data, so this output was not planned. */
static opw_status shape_late(opw_invocation *call, const opw_operand *output, int item,
                             opw_tensor *tensor) {
  int64_t bytes = 0;
  call->slice_count = 0;
  OPW_TRY(opw_shape_output(call, output, item, tensor));
  return opw_measure(call, output->entry->name, tensor, &bytes);
}

static opw_status add_sum(opw_invocation *call, int position) {
  if (!call->sum_count) call->sums = opw_borrow(call, call->output_count, sizeof *call->sums);
  if (!call->sums) return OPW_NO_MEMORY;
  const opw_tensor *tensor = &call->outputs[position];
  call->sums[call->sum_count++] = (opw_sum){.output = position,
                                            .dtype = tensor->dtype,
                                            .result = tensor->data,
                                            .elements = opw_elements(tensor)};
  return OPW_OK;
}

static inline opw_status ready_output(opw_invocation *call, opw_result result, int item) {
  const opw_operand *output = &call->schema->outputs[result.operand];
  opw_tensor *tensor = &call->outputs[result.position];
  if (!call->counts[result.operand]) return opw_skip_result(call, result);
  if (OPW_UNLIKELY(output->entry->shape)) OPW_TRY(shape_late(call, output, item, tensor));
  if (call->places) tensor->device = call->places[call->input_count + result.position];
  if (OPW_UNLIKELY(tensor->strides)) call->in_pieces = true;
  if (OPW_UNLIKELY(output->reads & call->schema->chosen)) return opw_reserve_room(call, tensor);
  OPW_TRY(final_place(call, tensor).type != tensor->device.type
              ? opw_make_temporary(call, tensor)
              : opw_make_result(call, result, tensor));
  return output->summed ? add_sum(call, result.position) : OPW_OK;
}

/* The part of `room` that the chosen sizes keep, as a dense tensor on the same device. */
static opw_status crop(opw_invocation *call, opw_result result, int item, const opw_tensor *room,
                       opw_tensor *out) {
  const opw_operand *output = &call->schema->outputs[result.operand];
  OPW_TRY(opw_shape_output(call, output, item, out));
  out->device = room->device;
  for (int i = 0; i < room->rank; i++) {
    if (out->shape[i] <= room->shape[i]) continue;
    return opw_refuse(&call->match, output->reads,
                      "%s is larger than it is at the bounds, so the kernel had no room for it",
                      output->entry->name);
  }
  int64_t bytes = 0;
  OPW_TRY(opw_measure(call, output->entry->name, out, &bytes));
  OPW_TRY(final_place(call, room).type == room->device.type ? opw_make_result(call, result, out)
                                                            : opw_make_temporary(call, out));
  return opw_stream_copy(call->host->stream, out, room);
}

static opw_status finish_output(opw_invocation *call, opw_result result, int item) {
  const opw_operand *output = &call->schema->outputs[result.operand];
  const opw_tensor *room = &call->outputs[result.position];
  if (!room->data) return OPW_OK;
  opw_tensor tensor = *room;
  opw_select_item(&call->match, output, item);
  if (output->reads & call->schema->chosen) OPW_TRY(crop(call, result, item, room, &tensor));
  if (output->has_contract) OPW_TRY(opw_check_contract(call, output, &tensor));
  if (final_place(call, room).type == room->device.type) return OPW_OK;
  opw_tensor moved = tensor;
  moved.device = final_place(call, room);
  OPW_TRY(opw_make_result(call, result, &moved));
  return opw_stream_copy(call->host->stream, &moved, &tensor);
}

static inline opw_status for_each_output(opw_invocation *call,
                                         opw_status visit(opw_invocation *, opw_result, int)) {
  for (opw_result result = {0, 0}; result.operand < call->schema->output_count; result.operand++) {
    for (int item = 0; item < opw_output_width(call, result.operand); item++, result.position++) {
      OPW_TRY(visit(call, result, item));
    }
  }
  return OPW_OK;
}

opw_status opw_ready_outputs(opw_invocation *call) {
  OPW_TRY(for_each_output(call, ready_output));
  for (opw_name_set rest = call->schema->chosen; rest; rest &= rest - 1) {
    opw_slot *slots = &call->match.slots[call->schema->names[opw_first(rest)].slot];
    slots[0].integer = 0;
    slots[2].pointer = &slots[0];
  }
  return OPW_OK;
}

opw_status opw_finish_outputs(opw_invocation *call) {
  int64_t *chosen = call->host->chosen;
  for (opw_name_set rest = call->schema->chosen; rest; rest &= rest - 1) {
    const opw_name *name = &call->schema->names[opw_first(rest)];
    const opw_slot *slots = &call->match.slots[name->slot];
    if (chosen) *chosen++ = slots[0].integer;
    if (slots[0].integer >= 0 && slots[0].integer <= slots[1].integer) continue;
    return opw_error_set(call->error, OPW_FAILED,
                         "%s: the kernel chose %s = %" PRId64 ", outside 0 to its bound %" PRId64,
                         call->schema->name, name->text, slots[0].integer, slots[1].integer);
  }
  return for_each_output(call, finish_output);
}
