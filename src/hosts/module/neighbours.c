/* A subgraph may use the operators of any library in the process, so each notes that it is there.
 */
#include <pthread.h>

#include "hosts/module/module.h"
#include "runtime/abi/format1.h"
#include "runtime/api/registry.h"

OPW_SHARED_POINTER(const opw_neighbour, opwright_libraries);

static void announce(opw_neighbour *own) {
  own->older = opwright_libraries;
  while (!atomic_compare_exchange_weak(&opwright_libraries, &own->older, own)) continue;
}

static void announce_refusals(opw_scope *scope, void *unused) {
  (void)unused;
  opw_neighbour *refusals = OPW_NEW(scope, opw_neighbour, 1);
  refusals->tables = opw_format1_refusals(scope, &opw_built);
  announce(refusals);
}

__attribute__((constructor)) static void on_load(void) {
  static opw_neighbour own = {NULL, &opw_built};
  static opw_scope memory;
  opw_error unused;
  opw_scope_run(&memory, announce_refusals, NULL, &unused);
  announce(&own);
}

/* This library's own operators win, and then the newest build of each other. One that is refused,
 * as an older build is, is left out. */
static opw_registry *gather(const opw_neighbour *newest, opw_error *error) {
  opw_registry *registry = opw_registry_new();
  opw_status status = registry ? opw_register_tables(registry, &opw_built, opw_built.name, error)
                               : opw_no_memory(error);
  for (const opw_neighbour *other = newest; other && status != OPW_NO_MEMORY;
       other = other->older) {
    if (opw_are_format1_refusals(other->tables)) continue;
    status = opw_register_tables(registry, other->tables, other->tables->name, error);
  }
  if (status != OPW_NO_MEMORY) return registry;
  opw_registry_free(registry);
  return NULL;
}

/* A registry that a later load has outdated is kept, since graphs may still point into it. */
opw_registry *opw_neighbours(opw_error *error) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static const opw_neighbour *seen;
  static opw_registry *current;
  pthread_mutex_lock(&lock);
  const opw_neighbour *newest = opwright_libraries;
  if (!current || newest != seen) current = gather(seen = newest, error);
  opw_registry *registry = current;
  pthread_mutex_unlock(&lock);
  return registry;
}
