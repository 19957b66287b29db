#include "runtime/call.h"

#include <inttypes.h>
#include <stdalign.h>
#include <string.h>

#include "runtime/layout.h"
#include "runtime/slices.h"
#include "schema/refuse.h"

typedef struct {
  opw_match match;
  const opw_schema *schema;
  const opw_host *host;
  opw_arena temporaries;
  double bytes;
  opw_sum sums[OPW_MAX_OPERANDS];
  int sum_count;
} call;

/* Hosts give NULL for an empty tensor, but to a kernel NULL means an absent one. */
static alignas(OPW_CACHE_LINE) char nothing[OPW_CACHE_LINE];

static opw_status measure(call *c, const opw_operand *operand, const opw_tensor *tensor,
                          int64_t *out_bytes) {
  if (OPW_UNLIKELY(!opw_dense_bytes(tensor->dtype, tensor->rank, tensor->shape, out_bytes))) {
    opw_refuse(&c->match, 0, "the size of %s overflows 64 bits: its shape is ",
               operand->entry->name);
    opw_error_add_sizes(c->match.error, tensor->shape, tensor->rank);
    return OPW_INVALID;
  }
  c->bytes += (double)*out_bytes;
  return OPW_OK;
}

static opw_status make_temporary(call *c, int64_t bytes, void **out_data) {
  *out_data = bytes ? opw_arena_add(&c->temporaries, (size_t)bytes, OPW_CACHE_LINE) : nothing;
  if (*out_data) return OPW_OK;
  return opw_error_set(c->match.error, OPW_NO_MEMORY, "%s: no memory for %" PRId64 " bytes",
                       c->schema->name, bytes);
}

/* Gives `tensor` its memory: the host's, if it is to be result `index` and the host wants it. */
static opw_status make_result(call *c, int index, int64_t bytes, opw_tensor *tensor) {
  tensor->data = NULL;
  if (index != OPW_NO_INDEX) {
    OPW_TRY(c->host->allocate(c->host->self, index, tensor->dtype, tensor->rank, tensor->shape,
                              &tensor->data, c->match.error));
  }
  return tensor->data ? OPW_OK : make_temporary(c, bytes, &tensor->data);
}

/* Which read-only inputs need a copy because a `mut` input would change them under the kernel. */
static opw_status check_sharing(const call *c, uint32_t *out_shared) {
  const opw_operand *inputs = c->schema->inputs;
  const opw_value *args = c->match.args;
  for (int i = 0; i < c->schema->input_count; i++) {
    if (!inputs[i].mut || args[i].kind == OPW_NONE) continue;
    if (opw_may_repeat(&args[i].tensor)) {
      return opw_refuse(&c->match, 0,
                        "%s is written in place, but some of its elements share "
                        "memory; pass a dense copy",
                        inputs[i].entry->name);
    }
    for (int j = 0; j < c->schema->input_count; j++) {
      if (j == i || args[j].kind == OPW_NONE) continue;
      if (!opw_may_overlap(&args[i].tensor, &args[j].tensor)) continue;
      if (inputs[j].mut) {
        return opw_refuse(&c->match, 0,
                          "%s and %s are both written in place, but they overlap in "
                          "memory; pass a copy for one",
                          inputs[i].entry->name, inputs[j].entry->name);
      }
      *out_shared |= 1U << j;
    }
  }
  return OPW_OK;
}

static opw_tensor dense_view(const opw_tensor *tensor, const void *data) {
  return (opw_tensor){(void *)data, tensor->shape, NULL, tensor->rank, tensor->dtype};
}

static opw_status prepare_inputs(call *c) {
  const opw_schema *schema = c->schema;
  uint32_t shared = 0;
  if (schema->mut_count && !c->host->functional) OPW_TRY(check_sharing(c, &shared));
  int next_result = schema->output_count;
  for (int i = 0; i < schema->input_count; i++) {
    const opw_operand *input = &schema->inputs[i];
    const int result = input->mut && c->host->functional ? next_result++ : OPW_NO_INDEX;
    c->match.slots[i].pointer = NULL;
    if (c->match.args[i].kind == OPW_NONE) continue;
    const opw_tensor *given = &c->match.args[i].tensor;
    int64_t bytes = 0;
    OPW_TRY(measure(c, input, given, &bytes));
    opw_tensor dense = dense_view(given, given->data);
    const bool misaligned =
        (uintptr_t)given->data & (uintptr_t)(opw_dtypes[given->dtype].alignment - 1);
    if (OPW_UNLIKELY(given->strides || misaligned || !bytes || shared >> i & 1 ||
                     result != OPW_NO_INDEX)) {
      OPW_TRY(make_result(c, result, bytes, &dense));
      opw_tensor_copy(&dense, given);
    }
    c->match.slots[i].pointer = dense.data;
    if (input->has_contract) OPW_TRY(opw_check_values(&c->match, input, &dense));
  }
  return OPW_OK;
}

static opw_tensor result_view(const opw_result *result, const void *data) {
  return (opw_tensor){(void *)data, result->shape, NULL, result->rank, result->dtype};
}

static opw_status prepare_outputs(call *c) {
  const opw_schema *schema = c->schema;
  for (int i = 0; i < schema->output_count; i++) {
    const opw_operand *output = &schema->outputs[i];
    const int slot = schema->input_count + i;
    opw_result result;
    OPW_TRY(opw_match_output(&c->match, i, &result));
    c->match.slots[slot].pointer = NULL;
    if (!result.present) continue;
    opw_tensor tensor = result_view(&result, NULL);
    int64_t bytes = 0;
    OPW_TRY(measure(c, output, &tensor, &bytes));
    OPW_TRY(make_result(c, output->reads & schema->chosen ? OPW_NO_INDEX : i, bytes, &tensor));
    c->match.slots[slot].pointer = tensor.data;
    if (!output->summed) continue;
    c->sums[c->sum_count++] = (opw_sum){.slot = slot,
                                        .dtype = result.dtype,
                                        .result = tensor.data,
                                        .elements = bytes / opw_dtypes[result.dtype].size};
  }
  return OPW_OK;
}

static opw_slot *chosen_slots(call *c, opw_name_set names) {
  return &c->match.slots[c->schema->names[opw_first(names)].slot];
}

/* Exchanges each chosen size with its bound, to go between the results' shapes and their room. */
static void swap_chosen(call *c) {
  for (opw_name_set rest = c->schema->chosen; rest; rest &= rest - 1) {
    opw_slot *slots = chosen_slots(c, rest);
    const opw_slot size = slots[0];
    slots[0] = slots[1];
    slots[1] = size;
  }
}

static opw_status check_chosen(call *c) {
  for (opw_name_set rest = c->schema->chosen; rest; rest &= rest - 1) {
    const opw_slot *slots = chosen_slots(c, rest);
    if (slots[0].integer >= 0 && slots[0].integer <= slots[1].integer) continue;
    return opw_error_set(c->match.error, OPW_FAILED,
                         "%s: the kernel chose %s = %" PRId64 ", outside 0 to its bound %" PRId64,
                         c->schema->name, c->schema->names[opw_first(rest)].text, slots[0].integer,
                         slots[1].integer);
  }
  return OPW_OK;
}

/* Moves an output from the room that the kernel had to a result of the size that it chose. */
static opw_status crop_output(call *c, int index, opw_tensor *tensor) {
  opw_result room;
  swap_chosen(c);
  OPW_TRY(opw_match_output(&c->match, index, &room));
  swap_chosen(c);
  const opw_operand *output = &c->schema->outputs[index];
  for (int i = 0; i < room.rank; i++) {
    if (tensor->shape[i] <= room.shape[i]) continue;
    return opw_refuse(&c->match, output->reads,
                      "%s is larger than it is at the bounds, so the "
                      "kernel had no room for it",
                      output->entry->name);
  }
  const opw_tensor written = result_view(&room, tensor->data);
  int64_t bytes = 0;
  OPW_TRY(measure(c, output, tensor, &bytes));
  OPW_TRY(make_result(c, index, bytes, tensor));
  opw_tensor_copy(tensor, &written);
  return OPW_OK;
}

static opw_status finish_outputs(call *c) {
  const opw_schema *schema = c->schema;
  OPW_TRY(check_chosen(c));
  for (int i = 0; i < schema->output_count; i++) {
    const opw_operand *output = &schema->outputs[i];
    const void *data = c->match.slots[schema->input_count + i].pointer;
    if (!data || !(output->reads & schema->chosen || output->has_contract)) continue;
    opw_result result;
    OPW_TRY(opw_match_output(&c->match, i, &result));
    opw_tensor tensor = result_view(&result, data);
    if (output->reads & schema->chosen) OPW_TRY(crop_output(c, i, &tensor));
    if (output->has_contract) OPW_TRY(opw_check_values(&c->match, output, &tensor));
  }
  return OPW_OK;
}

static void write_back(const call *c) {
  for (int i = 0; i < c->schema->input_count; i++) {
    const opw_tensor *given = &c->match.args[i].tensor;
    const void *written = c->match.slots[i].pointer;
    if (!c->schema->inputs[i].mut || !written || written == given->data) continue;
    const opw_tensor dense = dense_view(given, written);
    opw_tensor_copy(given, &dense);
  }
}

static opw_status run(call *c, const opw_op *op) {
  const opw_schema *schema = c->schema;
  OPW_TRY(prepare_inputs(c));
  OPW_TRY(prepare_outputs(c));
  for (opw_name_set rest = schema->chosen; rest; rest &= rest - 1) {
    opw_slot *slots = chosen_slots(c, rest);
    slots[0].integer = 0;
    slots[2].pointer = &slots[0];
  }
  const opw_launch launch = {op->kernels[c->match.variant],
                             &c->match,
                             c->host,
                             &c->temporaries,
                             c->bytes,
                             c->sums,
                             c->sum_count};
  OPW_TRY(opw_launch_kernel(&launch));
  if (schema->mut_count && !c->host->functional) write_back(c);
  if (!schema->chosen && !schema->has_contracts) return OPW_OK;
  const opw_status status = finish_outputs(c);
  return status == OPW_INVALID ? OPW_FAILED : status; /* the kernel has run */
}

opw_status opw_call(const opw_op *op, const opw_value *args, const opw_host *host,
                    opw_error *error) {
  call c; /* not zeroed: it is kilobytes, and a small call uses a few words of it */
  c.schema = op->schema;
  c.host = host;
  c.temporaries = (opw_arena){0};
  c.bytes = 0;
  c.sum_count = 0;
  OPW_TRY(opw_match_args(&c.match, op->schema, args, NULL, error));
  const opw_status status = run(&c, op);
  if (c.temporaries.newest) opw_arena_release(&c.temporaries);
  return status;
}
