/* All that the adapter takes from ONNX Runtime's private layout: the names of a node's attributes.
 * Its C API finds an attribute by name, but cannot list them, so a misspelt one would go unseen.
 *
 * A kernel's information leads to its node, whose first hash table holds the attributes by name.
 * None of that is promised, so memory is only read through a pipe, where a bad address is an error
 * and not a crash, and the caller has the C API confirm each name. */
#include <string.h>
#include <unistd.h>

#include "base/platform.h"
#include "hosts/onnxruntime/adapter.h"

enum { LARGEST_NODE = 1024, LONGEST_NAME = 256 };

/* libstdc++'s unordered_map, and the start of an entry whose key is a string. */
typedef struct {
  const void *buckets;
  size_t bucket_count;
  const void *first;
  size_t count;
  float load_limit;
} hash_table;

typedef struct {
  const void *next;
  const char *key;
} hash_entry;

static hash_table find_attributes(const int *ends, const ort_node *info) {
  const char *context = NULL;
  const char *address = NULL;
  char node[LARGEST_NODE];
  opw_peek(ends, info, (void *)&context, sizeof context);
  opw_peek(ends, context, (void *)&address, sizeof address);
  opw_peek(ends, address, node, sizeof node);
  hash_table table;
  for (size_t at = 0; at + sizeof table <= sizeof node; at += sizeof(void *)) {
    memcpy(&table, node + at, sizeof table);
    if (table.load_limit == 1 && table.buckets && table.bucket_count &&
        table.count <= table.bucket_count && table.count <= OPW_MAX_ITEMS &&
        !table.first == !table.count)
      return table;
  }
  return (hash_table){0};
}

typedef struct {
  const ort_node *info;
  int ends[2];
  opw_words names;
} listing;

static void list(opw_scope *scope, void *data) {
  listing *l = data;
  const hash_table table = find_attributes(l->ends, l->info);
  hash_entry entry = {table.first};
  for (size_t i = 0; i < table.count && entry.next; i++) {
    char name[LONGEST_NAME];
    opw_peek(l->ends, entry.next, &entry, sizeof entry);
    opw_peek(l->ends, entry.key, name, sizeof name);
    opw_words_add(scope, &l->names, opw_copy(scope, name, strnlen(name, sizeof name)));
  }
}

opw_words opw_ort_likely_attrs(opw_scope *scope, const ort_node *node) {
  listing l = {node};
  if (!opw_open_peek_pipe(l.ends)) return l.names;
  const opw_status status = opw_scope_run(scope, list, &l, scope->error);
  close(l.ends[0]);
  close(l.ends[1]);
  opw_scope_check(scope, status);
  return l.names;
}
