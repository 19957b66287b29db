/* A built library, seen from inside: the tables that `opwright build` generates, made ready. */
#ifndef OPW_HOSTS_MODULE_MODULE_H
#define OPW_HOSTS_MODULE_MODULE_H

#include "runtime/op.h"

#define OPW_EXPORT __attribute__((visibility("default")))

/* Defines a pointer, NULL at first, of which the process has one however many libraries define it:
 * the loader binds a unique symbol to one definition, even among libraries loaded privately. */
#define OPW_SHARED_POINTER(type, name)                                   \
  __asm__(".pushsection .bss\n.balign 8\n.globl " #name "\n.type " #name \
          ", %gnu_unique_object\n.size " #name ", 8\n" #name             \
          ": .zero 8\n"                                                  \
          ".popsection");                                                \
  extern OPW_EXPORT _Atomic(type *)(name)

/* In the tables' order. Compiled once, on any thread; NULL if that failed. */
const opw_op *opw_module_ops(opw_error *error);

/* The operators of this library, and of every other that the process has loaded. */
opw_registry *opw_neighbours(opw_error *error);

/* If this library's file has been replaced, a symbol of the one that is there now; else NULL. */
void *opw_symbol_in_rebuilt(opw_scope *scope, const char *name);

/* Sets a function pointer, to NULL if the library has no such function. */
bool opw_find_symbol(void *library, const char *name, void *out_function);

/* For opw_load_library. */
OPW_EXPORT const opw_tables *opwright_tables(void);

#endif
