/* Small calls cost more to prepare than to run, and a model makes the same ones over and over. So
 * an operator, or a node, keeps its last few prepared calls. */
#include "runtime/call/arguments.h"
#include "runtime/call/invocation.h"
#include "runtime/call/unpack.h"

enum {
  CALLS_PER_OPERATOR = 8,
  CALLS_PER_NODE = 4,
  ROOM_FOR_AN_OPERAND = 128, /* its shape, strides and runs, at the usual ranks */
  MOST_KEPT_BYTES = 1 << 20,
};

typedef struct opw_kept_call {
  atomic_flag busy; /* a call that finds it set looks elsewhere, so none ever waits */
  bool takes_strides;
  /* The one that was used after it last time. Shapes that repeat, or take turns, are then found at
   * the first try. */
  _Atomic(struct opw_kept_call *) follower;
  const opw_value *args; /* NULL if it holds no call */
  opw_prepared_call prepared;
  int64_t room[];
} kept_call;

struct opw_call_cache {
  _Atomic(kept_call *) latest;
  atomic_uint turn; /* of the one to be replaced next */
  int count;
  size_t pitch;
  int64_t calls[];
};

static kept_call *call_at(opw_call_cache *cache, int index) {
  return (kept_call *)((char *)cache->calls + (size_t)index * cache->pitch);
}

static void forget(kept_call *kept) {
  kept->args = NULL;
  opw_arena_release(&kept->prepared.memory.heap);
}

static void forget_all(void *cache) {
  for (int i = 0; i < ((opw_call_cache *)cache)->count; i++) forget(call_at(cache, i));
}

static opw_call_cache *new_cache(opw_scope *scope, const opw_schema *schema, int count) {
  const size_t operands = (size_t)schema->input_count + (size_t)schema->output_count;
  const size_t pitch = sizeof(kept_call) + opw_invocation_bytes(schema) +
                       (operands + (size_t)schema->attr_count) * sizeof(opw_value) +
                       (operands + 1) * ROOM_FOR_AN_OPERAND;
  opw_call_cache *cache = opw_alloc(scope, 1, sizeof *cache + (size_t)count * pitch);
  cache->count = count;
  cache->pitch = pitch;
  cache->latest = call_at(cache, 0);
  for (int i = 0; i < count; i++) call_at(cache, i)->follower = call_at(cache, i);
  opw_defer(scope, forget_all, cache);
  return cache;
}

opw_call_cache *opw_call_cache_new(opw_scope *scope, const opw_schema *schema) {
  return new_cache(scope, schema, CALLS_PER_OPERATOR);
}

void opw_open_node_calls(opw_scope *scope, const opw_schema *schema, opw_node_calls *out) {
  out->own = new_cache(scope, schema, CALLS_PER_NODE);
  out->latest = call_at(out->own, 0);
}

static bool take(kept_call *kept) {
  return !atomic_flag_test_and_set_explicit(&kept->busy, memory_order_acquire);
}

static void give_back(kept_call *kept) {
  atomic_flag_clear_explicit(&kept->busy, memory_order_release);
}

static opw_status prepare_and_run(opw_prepared_call *prepared, const opw_op *op,
                                  const opw_value *args, const opw_host *host, opw_error *error) {
  OPW_TRY(opw_prepare_call(op, args, host->takes_strides, prepared, error));
  return opw_run_call(prepared, args, host, error);
}

__attribute__((noinline)) static opw_status call_once(const opw_op *op, const opw_value *args,
                                                      const opw_host *host, opw_error *error) {
  int64_t room[512];
  opw_prepared_call prepared = {.memory = {(char *)room, (char *)room + sizeof room}};
  const opw_status status = prepare_and_run(&prepared, op, args, host, error);
  opw_arena_release(&prepared.memory.heap);
  return status;
}

static void note_use(opw_call_cache *cache, kept_call *kept, opw_node_calls *node) {
  if (node) {
    atomic_store_explicit(&node->latest, kept, memory_order_relaxed);
    return;
  }
  kept_call *before = atomic_load_explicit(&cache->latest, memory_order_relaxed);
  atomic_store_explicit(&before->follower, kept, memory_order_relaxed);
  atomic_store_explicit(&cache->latest, kept, memory_order_relaxed);
}

__attribute__((noinline)) static opw_status call_and_keep(const opw_op *op, const opw_value *args,
                                                          const opw_host *host, opw_error *error) {
  opw_call_cache *cache = op->cache;
  if (host->node && atomic_load_explicit(&cache->turn, memory_order_relaxed) >= CALLS_PER_OPERATOR)
    cache = host->node->own;
  const unsigned turn = atomic_fetch_add_explicit(&cache->turn, 1, memory_order_relaxed);
  kept_call *kept = call_at(cache, (int)(turn % (unsigned)cache->count));
  if (!take(kept)) return call_once(op, args, host, error);
  forget(kept);
  opw_call_memory *memory = &kept->prepared.memory;
  *memory = (opw_call_memory){(char *)kept->room, (char *)kept + cache->pitch};
  const opw_status status = prepare_and_run(&kept->prepared, op, args, host, error);
  if (status == OPW_OK)
    kept->args = opw_keep_values(memory, args, op->schema->input_count + op->schema->attr_count);
  if (!kept->args || memory->heap_bytes > MOST_KEPT_BYTES) forget(kept);
  kept->takes_strides = host->takes_strides;
  note_use(cache, kept, host->node);
  give_back(kept);
  return status;
}

static inline __attribute__((always_inline)) bool take_if_alike(kept_call *kept, const opw_op *op,
                                                                const opw_value *args,
                                                                const opw_host *host) {
  if (!take(kept)) return false;
  if (kept->args && kept->takes_strides == host->takes_strides &&
      opw_values_alike(args, kept->args, op->schema->input_count + op->schema->attr_count))
    return true;
  give_back(kept);
  return false;
}

__attribute__((noinline)) static kept_call *search(opw_call_cache *cache, const opw_op *op,
                                                   const opw_value *args, const opw_host *host) {
  for (int i = 0; i < cache->count; i++) {
    if (!take_if_alike(call_at(cache, i), op, args, host)) continue;
    note_use(cache, call_at(cache, i), host->node);
    return call_at(cache, i);
  }
  return NULL;
}

static inline kept_call *expected(opw_call_cache *cache, const opw_node_calls *node) {
  if (node) return atomic_load_explicit(&node->latest, memory_order_relaxed);
  const kept_call *latest = atomic_load_explicit(&cache->latest, memory_order_relaxed);
  return atomic_load_explicit(&latest->follower, memory_order_relaxed);
}

static opw_status call_unpacked(const opw_op *op, const opw_value *args, const opw_host *host,
                                opw_error *error) {
  opw_call_cache *cache = op->cache;
  if (OPW_UNLIKELY(!cache)) return call_once(op, args, host, error);
  kept_call *kept = expected(cache, host->node);
  if (OPW_UNLIKELY(!take_if_alike(kept, op, args, host))) {
    kept = search(cache, op, args, host);
    if (!kept && host->node) kept = search(host->node->own, op, args, host);
    if (!kept) return call_and_keep(op, args, host, error);
  } else if (!host->node) {
    atomic_store_explicit(&cache->latest, kept, memory_order_relaxed);
  }
  const opw_status status = opw_run_call(&kept->prepared, args, host, error);
  give_back(kept);
  return status;
}

__attribute__((noinline)) static opw_status unpack_and_call(const opw_op *op, const opw_value *args,
                                                            const opw_host *host,
                                                            opw_error *error) {
  opw_scope memory = {0};
  opw_value unpacked[OPW_MAX_ARGUMENTS];
  opw_status status = opw_unpack_arguments(&memory, op, host->kinds, args, unpacked, error);
  if (status == OPW_OK) status = call_unpacked(op, unpacked, host, error);
  opw_scope_release(&memory);
  return status;
}

opw_status opw_call(const opw_op *op, const opw_value *args, const opw_host *host,
                    opw_error *error) {
  return OPW_UNLIKELY(opw_may_be_packed(op->schema, host->kinds))
             ? unpack_and_call(op, args, host, error)
             : call_unpacked(op, args, host, error);
}
