/* Libraries of format 1, whose tables have no sizes. */
#ifndef OPW_RUNTIME_ABI_FORMAT1_H
#define OPW_RUNTIME_ABI_FORMAT1_H

#include "base/scope.h"
#include "runtime/abi/tables.h"

/* The same library, as format 2 would have stored it. */
const opw_tables *opw_migrate_format1(opw_scope *scope, const void *stored);

/* The runtime in such a library passes over a neighbour of format 2 in silence. Its subgraphs would
 * then miss that neighbour's operators, or run an earlier build of them. So this gives it tables
 * that it can read, with operators of the same names that fail and say why. */
const void *opw_format1_refusals(opw_scope *scope, const opw_tables *own);
bool opw_are_format1_refusals(const void *stored);

#endif
