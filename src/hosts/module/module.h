/* A built library, seen from inside: the tables that `opwright build` generates, made ready. */
#ifndef OPW_HOSTS_MODULE_MODULE_H
#define OPW_HOSTS_MODULE_MODULE_H

#include "base/platform.h"
#include "runtime/abi/process.h"
#include "runtime/call/op.h"

#define OPW_EXPORT __attribute__((visibility("default")))

/* In the tables' order. Compiled once, on any thread; NULL if that failed. */
const opw_op *opw_module_ops(opw_error *error);

/* The operators of this library, and of every other that the process has loaded. */
opw_registry *opw_neighbours(opw_error *error);

/* An export of the file that is now where this library was loaded from, which a rebuild makes
 * another library. NULL if there is no file. */
void *opw_symbol_at_own_path(opw_scope *scope, const char *name);

/* Sets a function pointer, to NULL if the library has no such function. */
bool opw_find_symbol(void *library, const char *name, void *out_function);

/* For opw_load_library. */
OPW_EXPORT const opw_tables *opwright_tables(void);

#endif
