#include "hosts/module/module.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "base/file.h"
#include "runtime/api/registry.h"

static const opw_op *_Atomic ready;
static opw_scope memory; /* lives as long as the process: the library is never unloaded */
static opw_error failure;

const opw_tables *opwright_tables(void) { return &opw_built; }

bool opw_find_symbol(void *library, const char *name, void *out_function) {
  void *address = dlsym(library, name);
  memcpy(out_function, &address, sizeof address);
  return address;
}

void *opw_symbol_at_own_path(opw_scope *scope, const char *name) {
  const char *path = opw_full_loaded_path(scope, &opw_built);
  return path && opw_exists(path) ? opw_library_symbol(scope, path, name) : NULL;
}

static void compile(opw_scope *scope, void *unused) {
  (void)unused;
  opw_op *ops = opw_ops_from_tables(scope, &opw_built, NULL);
  for (opw_op *op = ops; op < ops + opw_built.op_count; op++) {
    if (op->refusal) opw_raise(scope, OPW_NOWHERE, "%s", op->refusal);
    op->find_registry = opw_neighbours;
    op->subgraphs = &opw_own_subgraphs;
  }
  ready = ops;
}

static void open_module(void) { opw_scope_run(&memory, compile, NULL, &failure); }

const opw_op *opw_module_ops(opw_error *error) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (ready) return ready;
  pthread_once(&once, open_module);
  if (!ready) opw_error_set(error, OPW_FAILED, "%s: %s", opw_built.name, failure.message);
  return ready;
}
