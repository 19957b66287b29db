#include "base/table.h"

#include <stdbool.h>
#include <string.h>

/* The key is stored last, so a reader that sees it sees the rest. */
typedef struct {
  const char *_Atomic key;
  uint64_t hash;
  const void *_Atomic value;
} bucket;

/* Outgrown buckets stay in the scope, since a reader may still be in them. */
struct opw_buckets {
  size_t mask;
  bucket items[];
};

/* FNV-1a, with its better high bits folded down. */
static uint64_t hash_of(const char *key) {
  uint64_t hash = 0xcbf29ce484222325U;
  while (*key) hash = (hash ^ (unsigned char)*key++) * 0x100000001b3U;
  return hash ^ hash >> 32;
}

/* The bucket that has the key, or else the free one where it would go. */
static bucket *probe(struct opw_buckets *buckets, const char *key, uint64_t hash, bool *out_found) {
  for (size_t at = hash;; at++) {
    bucket *b = &buckets->items[at & buckets->mask];
    const char *held = atomic_load_explicit(&b->key, memory_order_acquire);
    *out_found = held;
    if (!held || (b->hash == hash && strcmp(held, key) == 0)) return b;
  }
}

static bool store(struct opw_buckets *buckets, const char *key, uint64_t hash, const void *value) {
  bool found = false;
  bucket *b = probe(buckets, key, hash, &found);
  atomic_store_explicit(&b->value, value, memory_order_release);
  if (found) return false;
  b->hash = hash;
  atomic_store_explicit(&b->key, key, memory_order_release);
  return true;
}

void *opw_table_get(const opw_table *table, const char *key) {
  struct opw_buckets *buckets = ((opw_table *)table)->buckets;
  if (!buckets) return NULL;
  bool found = false;
  bucket *b = probe(buckets, key, hash_of(key), &found);
  return found ? (void *)b->value : NULL;
}

void opw_table_reserve(opw_scope *scope, opw_table *table, size_t more) {
  struct opw_buckets *old = table->buckets;
  const size_t needed = 2 * (table->count + more);
  if (old && needed <= old->mask) return;
  size_t size = 8;
  while (size <= needed) size *= 2;
  struct opw_buckets *grown = opw_alloc(scope, 1, sizeof *grown + size * sizeof(bucket));
  grown->mask = size - 1;
  for (size_t i = 0; old && i <= old->mask; i++) {
    bucket *b = &old->items[i];
    if (b->key) store(grown, b->key, b->hash, b->value);
  }
  table->buckets = grown;
}

void opw_table_put(opw_scope *scope, opw_table *table, const char *key, const void *value) {
  opw_table_reserve(scope, table, 1);
  table->count += store(table->buckets, key, hash_of(key), value);
}
