#include "runtime/module.h"

#include <pthread.h>

#include "runtime/isa.h"
#include "schema/schema.h"

static opw_module module;
static opw_scope memory; /* lives as long as the process: the library is never unloaded */
static opw_error failure;

static void compile(opw_scope *scope, void *unused) {
  (void)unused;
  module.level = opw_isa_choose(scope);
  opw_op *ops = OPW_NEW(scope, opw_op, opw_built.op_count);
  for (int i = 0; i < opw_built.op_count; i++) {
    ops[i].schema = opw_schema_compile(scope, &opw_built.definitions[i]);
    ops[i].kernels = opw_built.kernels[i] + (ptrdiff_t)module.level * ops[i].schema->variant_count;
  }
  module.ops = ops;
}

static void open_module(void) { opw_scope_run(&memory, compile, NULL, &failure); }

const opw_module *opw_module_get(opw_error *error) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_module);
  if (module.ops) return &module;
  opw_error_set(error, OPW_FAILED, "%s: %s", opw_built.name, failure.message);
  return NULL;
}
