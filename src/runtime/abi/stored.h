/* Reads a library's tables, whose structs may be shorter or longer than this runtime's. */
#ifndef OPW_RUNTIME_ABI_STORED_H
#define OPW_RUNTIME_ABI_STORED_H

#include "base/scope.h"
#include "runtime/abi/tables.h"

/* A copy, with 0 in the fields that the library lacks. Its sizes and `ops` are still the library's,
 * for opw_read_op. Raises if the format is a later one. */
const opw_tables *opw_read_tables(opw_scope *scope, const opw_tables *stored, const char *file);

typedef struct {
  opw_built_op op;
  bool is_newer; /* it sets a field that this runtime does not know */
} opw_stored_op;

/* A copy, likewise. Its name is "library::operator", and its place is in `file`. */
opw_stored_op opw_read_op(opw_scope *scope, const opw_tables *tables, int index, const char *file);

#endif
