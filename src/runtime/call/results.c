#include "runtime/call/results.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/call/kinds.h"

/* With the C library's allocator the data follows the shape, so a tensor is one allocation. */
typedef struct {
  opw_owner owner;
  opw_arena memory;
  opw_allocator allocator;
  void *lent;
  int64_t shape[];
} block;

static void destroy_block(opw_owner *owner) {
  block *b = (block *)owner;
  if (b->lent && b->allocator.release) b->allocator.release(b->allocator.self, b->lent);
  opw_arena memory = b->memory;
  opw_arena_release(&memory);
}

opw_status opw_own_tensor(opw_tensor *tensor, bool with_data, const opw_allocator *allocator,
                          opw_error *error) {
  const size_t shape_bytes = tensor->rank > 0 ? (size_t)tensor->rank * sizeof(int64_t) : 0;
  const size_t head =
      (sizeof(block) + shape_bytes + OPW_CACHE_LINE - 1) / OPW_CACHE_LINE * OPW_CACHE_LINE;
  int64_t bytes = 0;
  if (with_data && !opw_dense_bytes(tensor->dtype, tensor->rank, tensor->shape, &bytes)) {
    return opw_error_set(error, OPW_INVALID, "a tensor's size is negative, or overflows 64 bits");
  }
  const bool lent = bytes && allocator && allocator->allocate;
  opw_arena memory = {0};
  block *b = opw_arena_add(&memory, head + (lent ? 0 : (size_t)bytes), OPW_CACHE_LINE);
  void *data =
      b && lent ? allocator->allocate(allocator->self, (size_t)bytes, OPW_CACHE_LINE) : NULL;
  if (!b || (lent && !data)) {
    opw_arena_release(&memory);
    return opw_error_set(error, OPW_NO_MEMORY, "no memory for a tensor of %" PRId64 " bytes",
                         bytes);
  }
  *b = (block){{1, destroy_block}, memory, lent ? *allocator : (opw_allocator){0}, data};
  if (shape_bytes) memcpy(b->shape, tensor->shape, shape_bytes);
  if (with_data && !lent) data = (char *)b + head;
  *tensor = (opw_tensor){data, b->shape, NULL, tensor->rank, tensor->dtype, .owner = &b->owner};
  return OPW_OK;
}

static void destroy_collector(opw_owner *owner) {
  opw_collector *collector = (opw_collector *)owner;
  for (size_t i = 0; i < collector->count; i++) {
    if (collector->values[i].kind == OPW_TENSOR) opw_release(collector->values[i].tensor.owner);
  }
  opw_scope scope = collector->scope;
  opw_scope_release(&scope);
}

opw_collector *opw_collector_new(bool with_data, const opw_allocator *allocator, opw_error *error) {
  enum { FIRST_ROOM = 4 };
  opw_arena memory = {0};
  opw_collector *collector =
      opw_arena_add(&memory, sizeof *collector + FIRST_ROOM * sizeof(opw_value), sizeof(void *));
  if (!collector) {
    opw_no_memory(error);
    return NULL;
  }
  *collector = (opw_collector){{1, destroy_collector},
                               {memory},
                               allocator,
                               with_data,
                               .values = (opw_value *)(collector + 1),
                               .room = FIRST_ROOM};
  return collector;
}

/* `items`, or a copy of its first `*room` with room for `needed`. NULL if there is no memory. */
static void *make_room(opw_collector *collector, void *items, size_t *room, size_t needed,
                       size_t size) {
  if (needed <= *room) return items;
  void *grown = opw_arena_add(&collector->scope.arena, 2 * needed * size, sizeof(void *));
  if (!grown) return NULL;
  if (*room) memcpy(grown, items, *room * size);
  *room = 2 * needed;
  return grown;
}

opw_status opw_collect(opw_collector *collector, size_t position, opw_value value,
                       opw_error *error) {
  opw_value *values =
      make_room(collector, collector->values, &collector->room, position + 1, sizeof value);
  if (!values) {
    if (value.kind == OPW_TENSOR) opw_release(value.tensor.owner);
    return opw_no_memory(error);
  }
  collector->values = values;
  while (collector->count <= position) values[collector->count++].kind = OPW_NONE;
  values[position] = value;
  return OPW_OK;
}

static opw_status allocate(void *self, opw_result result, opw_tensor *tensor, opw_error *error) {
  opw_collector *collector = self;
  const size_t position = (size_t)result.position;
  if (result.absent) return opw_collect(collector, position, (opw_value){OPW_NONE}, error);
  opw_tensor owned = *tensor;
  OPW_TRY(opw_own_tensor(&owned, collector->with_data, collector->allocator, error));
  OPW_TRY(opw_collect(collector, position, opw_tensor_value(owned), error));
  tensor->data = owned.data;
  return OPW_OK;
}

static opw_status mark(void *self, char letter, opw_error *error) {
  opw_collector *collector = self;
  char *kinds =
      make_room(collector, collector->kinds, &collector->kind_room, collector->kind_count + 2, 1);
  if (!kinds) return opw_no_memory(error);
  collector->kinds = kinds;
  kinds[collector->kind_count++] = letter;
  kinds[collector->kind_count] = '\0';
  collector->any_tensors += letter != opw_kind_letter(OPW_NONE) &&
                            letter != opw_kind_letter(OPW_LIST) && letter != OPW_LIST_END;
  return OPW_OK;
}

opw_host opw_collecting_host(opw_collector *collector) {
  return (opw_host){collector, allocate, mark, .allocator = collector->allocator};
}

static void restore_kinds(opw_scope *scope, void *data) {
  opw_results *results = data;
  const opw_collector *collector = (const opw_collector *)results->owner;
  const size_t fixed = collector->count - collector->any_tensors;
  const opw_value any =
      opw_from_tensors(scope, collector->kinds,
                       opw_list(collector->values + fixed, (int64_t)collector->any_tensors));
  opw_value *values = OPW_NEW(scope, opw_value, results->count = (int)fixed + (int)any.list.count);
  memcpy(values, collector->values, fixed * sizeof *values);
  memcpy(values + fixed, any.list.values, (size_t)any.list.count * sizeof *values);
  results->items = values;
}

opw_status opw_collector_finish(opw_collector *collector, opw_status status,
                                opw_results *out_results, opw_error *error) {
  *out_results = (opw_results){0};
  if (!collector) return OPW_NO_MEMORY;
  opw_results results = {collector->values, (int)collector->count, &collector->owner};
  if (status == OPW_OK && collector->kinds) {
    status = opw_scope_run(&collector->scope, restore_kinds, &results, error);
  }
  if (status == OPW_OK) *out_results = results;
  if (status != OPW_OK) opw_release(&collector->owner);
  return status;
}
