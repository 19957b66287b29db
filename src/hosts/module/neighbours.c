/* A subgraph may use the operators of any library in the process, so each notes that it is there.
 */
#include <pthread.h>

#include "hosts/module/module.h"
#include "runtime/registry.h"

/* Shared between libraries, so the layout is part of library format 1. */
typedef struct library {
  const struct library *older;
  const opw_tables *tables;
} library;

OPW_SHARED_POINTER(const library, opwright_libraries);

__attribute__((constructor)) static void announce(void) {
  static library own = {NULL, &opw_built};
  own.older = opwright_libraries;
  while (!atomic_compare_exchange_weak(&opwright_libraries, &own.older, &own)) continue;
}

/* This library's own operators win, and then the newest build of each other. One that is refused,
 * as an older build is, is left out. */
static opw_registry *gather(const library *newest, opw_error *error) {
  opw_registry *registry = opw_registry_new();
  opw_status status = registry ? opw_register_tables(registry, &opw_built, opw_built.name, error)
                               : opw_no_memory(error);
  for (const library *other = newest; other && status != OPW_NO_MEMORY; other = other->older) {
    status = opw_register_tables(registry, other->tables, other->tables->name, error);
  }
  if (status != OPW_NO_MEMORY) return registry;
  opw_registry_free(registry);
  return NULL;
}

/* A registry that a later load has outdated is kept, since graphs may still point into it. */
opw_registry *opw_neighbours(opw_error *error) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static const library *seen;
  static opw_registry *current;
  pthread_mutex_lock(&lock);
  const library *newest = opwright_libraries;
  if (!current || newest != seen) current = gather(seen = newest, error);
  opw_registry *registry = current;
  pthread_mutex_unlock(&lock);
  return registry;
}
