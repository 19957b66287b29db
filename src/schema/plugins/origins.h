/* Which plugin owns which origin. */
#ifndef OPW_SCHEMA_PLUGINS_ORIGINS_H
#define OPW_SCHEMA_PLUGINS_ORIGINS_H

#include "base/table.h"
#include "schema/plugins/plugin.h"

typedef struct opw_origin_owner {
  const opw_compiled_plugin *plugin;
  opw_origin origin;
  const struct opw_op *op; /* NULL outside a registry */
  const struct opw_origin_owner *next;
} opw_origin_owner;

/* If `strict`, raises when another plugin has one of its origins. Otherwise opw_find_origin_owner
 * does. */
void opw_add_origins(opw_scope *scope, opw_table *origins, const opw_compiled_plugin *plugin,
                     const struct opw_op *op, bool strict);

/* Those on this type in any framework, domain and opset, and however it is capitalised. */
const opw_origin_owner *opw_origins_near(const opw_table *origins, const char *type);

/* NULL if there is none. */
const opw_origin_owner *opw_find_origin_owner(opw_scope *scope, const opw_table *origins,
                                              opw_framework framework, opw_origin origin);

#endif
