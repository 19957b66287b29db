/* What the runtime asks of a registry, beyond the public header. */
#ifndef OPW_RUNTIME_API_REGISTRY_H
#define OPW_RUNTIME_API_REGISTRY_H

#include "base/table.h"
#include "base/text.h"
#include "opwright/graph.h"
#include "runtime/call/op.h"

/* Loads the built library that is at this path now, and gives one of its exports. */
void *opw_library_symbol(opw_scope *scope, const char *path, const char *name);

/* As opw_load_library, from tables of any format. `file` names the library in messages. */
opw_status opw_register_tables(opw_registry *registry, const opw_tables *tables, const char *file,
                               opw_error *error);

/* Its plugins, for schema/plugins/origins.h. */
const opw_table *opw_registry_origins(opw_registry *registry);

/* For an operator that has a `registry`, or a `find_registry`. */
extern const struct opw_subgraph_services opw_own_subgraphs;

#endif
