/* What the runtime does for a kernel or a callback. */
#include "runtime/call/any_results.h"
#include "runtime/call/context.h"
#include "runtime/call/device.h"
#include "runtime/call/kinds.h"
#include "runtime/call/layout.h"
#include "runtime/call/subgraphs.h"
#include "schema/match/refuse.h"

/* A kernel, that is. Callbacks stay on the host. */
static bool is_on_gpu(const opw_slice *slice) {
  return slice->call->host->stream && slice->ctx.outputs;
}

opw_status opw_explain_failure(const opw_slice *slice, opw_status returned, const char *what) {
  if (slice->failure == OPW_NO_MEMORY) return OPW_NO_MEMORY;
  if (slice->failure || slice->explained) return OPW_INVALID;
  const char *op = slice->call->schema->name;
  if (returned == OPW_NO_MEMORY) {
    return opw_error_set(slice->error, returned, "%s: out of memory%s", op,
                         is_on_gpu(slice) ? " on the GPU" : "");
  }
  return opw_error_set(slice->error, OPW_INVALID,
                       "%s: the %s returned %d; it should return OPW_OK, or opw_fail(ctx, ...)", op,
                       what, (int)returned);
}

/* Its memory starts a cache line further on. */
struct opw_scratch_block {
  struct opw_scratch_block *next;
  size_t bytes;
};

static void *scratch(opw_slice *slice, size_t bytes) {
  if (is_on_gpu(slice)) return opw_stream_borrow(slice->call->host->stream, bytes);
  struct opw_scratch_block *block = *slice->next_block;
  if (!block || block->bytes < bytes) {
    /* One that is outgrown stays in the arena, so each is twice the last. */
    const struct opw_scratch_block larger = {
        block ? block->next : NULL, block && 2 * block->bytes > bytes ? 2 * block->bytes : bytes};
    block = bytes > PTRDIFF_MAX
                ? NULL
                : opw_arena_add(&slice->scratch, OPW_CACHE_LINE + larger.bytes, OPW_CACHE_LINE);
    if (!block) return NULL;
    *block = larger;
    *slice->next_block = block;
  }
  slice->next_block = &block->next;
  return (char *)block + OPW_CACHE_LINE;
}

static opw_status fail(opw_slice *slice, const char *format, va_list arguments) {
  if (slice->failure) return slice->failure; /* the cause says more */
  slice->explained = true;
  opw_error_set(slice->error, OPW_FAILED, "%s: ", slice->call->schema->name);
  opw_error_addv(slice->error, format, arguments);
  return OPW_FAILED;
}

static opw_status misuse(opw_slice *slice, const char *fault, const char *name) {
  if (slice->failure) return slice->failure;
  return slice->failure = opw_error_set(slice->error, OPW_FAILED, "%s: %s%s",
                                        slice->call->schema->name, fault, name);
}

static opw_value attribute(opw_slice *slice, const char *name) {
  const opw_schema *schema = slice->call->schema;
  const int index = opw_find_entry(schema->definition->attrs, name);
  if (index == OPW_NO_INDEX) {
    misuse(slice, "opw_attribute was asked for an attribute that is not declared: ", name);
    return (opw_value){OPW_NONE};
  }
  const opw_attr *attr = &schema->attrs[index];
  opw_value value = slice->call->match.args[schema->input_count + index];
  if (value.kind == OPW_NONE) return attr->fallback;
  if (attr->kind == OPW_FLOAT)
    value.real = slice->call->match.slots[schema->names[index].slot].real;
  value.kind = attr->kind;
  return value;
}

static int64_t size(opw_slice *slice, const char *text) {
  const opw_schema *schema = slice->call->schema;
  const int index = opw_find_name(schema, text);
  const opw_name *name = index == OPW_NO_INDEX ? NULL : &schema->names[index];
  if (name && name->kind != OPW_NAME_ATTR && name->kind <= OPW_NAME_CHOSEN) {
    return slice->call->match.slots[name->slot + (name->kind == OPW_NAME_CHOSEN)].integer;
  }
  misuse(slice, "opw_size was asked for what is not an axis, a run or a let: ", text);
  return 0;
}

static opw_status choose(opw_slice *slice, const char *text, int64_t chosen) {
  const opw_schema *schema = slice->call->schema;
  const int index = opw_find_name(schema, text);
  if (index == OPW_NO_INDEX || !(schema->chosen & opw_only(index)) || !slice->ctx.outputs) {
    return misuse(slice, "opw_choose is for a kernel, and a size declared with <=, not ", text);
  }
  opw_slot *slots = &slice->call->match.slots[schema->names[index].slot];
  slots[0].integer = chosen;
  if (slice->call->host->stream && !slice->failure)
    slice->failure = opw_choose_on_device(slice->call, (int64_t *)slots[2].pointer, chosen);
  return slice->failure;
}

static opw_status mark(opw_invocation *call, char letter) {
  call->any_digest = opw_digest(call->any_digest, letter);
  return call->host->mark ? call->host->mark(call->host->self, letter, call->error) : OPW_OK;
}

/* Gives `tensor` the memory of the next result. */
static opw_status add_result(opw_invocation *call, char letter, opw_tensor *tensor) {
  const opw_result result = {call->schema->output_count - 1, call->next_result++};
  const char *name = call->schema->outputs[result.operand].entry->name;
  const bool vague = tensor->rank < 0 || tensor->dtype == OPW_UNKNOWN_TYPE;
  if (!opw_is_sane(tensor) || (vague && !call->inference)) {
    return opw_refuse(&call->match, 0, "a tensor returned in %s has no valid type or rank", name);
  }
  if (result.position - call->output_count == OPW_MAX_ITEMS) {
    return opw_refuse(&call->match, 0, "%s has more than %d results", name, OPW_MAX_ITEMS);
  }
  OPW_TRY(mark(call, letter));
  call->any_digest = opw_digest_tensor(call->any_digest, tensor);
  if (call->inference) return opw_report_result(call, result, *tensor);
  int64_t bytes = 0;
  OPW_TRY(opw_measure(call, name, tensor, &bytes));
  return opw_make_result(call, result, tensor);
}

opw_status opw_give(opw_invocation *call, const opw_value *value, int depth) {
  opw_tensor given;
  if (opw_as_tensor(value, &given)) {
    opw_tensor result = opw_dense_view(&given, NULL);
    OPW_TRY(add_result(call, opw_kind_letter(value->kind), &result));
    if (call->inference) return OPW_OK;
    if (!given.data && opw_elements(&given))
      return opw_refuse(&call->match, 0, "a returned value has no data");
    opw_tensor_copy(&result, &given);
    return OPW_OK;
  }
  if (value->kind == OPW_NONE) return mark(call, opw_kind_letter(OPW_NONE));
  if (value->kind != OPW_LIST || depth == OPW_MAX_LIST_DEPTH) {
    return opw_refuse(&call->match, 0,
                      "a result cannot be a dtype, a graph, or lists more than %d deep",
                      OPW_MAX_LIST_DEPTH);
  }
  OPW_TRY(mark(call, opw_kind_letter(OPW_LIST)));
  for (int64_t i = 0; i < value->list.count; i++)
    OPW_TRY(opw_give(call, &value->list.values[i], depth + 1));
  return mark(call, OPW_LIST_END);
}

static opw_status give(opw_slice *slice, const opw_value *value) {
  if (!slice->may_return) return misuse(slice, "opw_return needs an output that is ", "'any'");
  if (!slice->failure) slice->failure = opw_give(slice->call, value, 0);
  return slice->failure;
}

static void *give_tensor(opw_slice *slice, opw_tensor tensor) {
  if (!slice->may_return || slice->call->inference) {
    misuse(slice, "opw_return_tensor is for a kernel whose output is ", "'any'");
  }
  if (!slice->failure)
    slice->failure = add_result(slice->call, opw_kind_letter(OPW_TENSOR), &tensor);
  return slice->failure ? NULL : tensor.data;
}

static opw_status run(opw_slice *slice, const opw_graph *graph, const opw_value *inputs,
                      int64_t count, opw_results *out_results) {
  const opw_invocation *call = slice->call;
  *out_results = (opw_results){0};
  if (!graph) return misuse(slice, "opw_run was given ", "no graph");
  if (slice->failure) return slice->failure;
  opw_evaluation how = {.allocator = call->host->allocator, .trace = call->match.trace};
  if (!call->schema->parallel_count) how.pool = call->host->pool; /* else this is in it */
  slice->failure =
      call->op->subgraphs->evaluate(graph, inputs, count, &how, out_results, slice->error);
  if (slice->failure)
    return opw_error_prefix(slice->error, slice->failure, "%s: ", call->schema->name);
  slice->failure =
      opw_check_known_types(call->schema, out_results->items, out_results->count, slice->error);
  if (!slice->failure) return OPW_OK;
  opw_release(out_results->owner);
  *out_results = (opw_results){0};
  return slice->failure;
}

static opw_status lack(opw_slice *slice, const char *function) {
  return misuse(slice, OPW_LACKS, function);
}

static bool must_repeat(opw_slice *slice) {
  opw_stream *stream = slice->call->host->stream;
  if (stream) stream->was_asked = true;
  return !stream || stream->must_repeat;
}

const struct opw_services opw_own_services = {
    scratch, fail,       attribute, size, choose, give, give_tensor, run, sizeof opw_own_services,
    lack,    must_repeat};
