/* Which plugin claims which origin. */
#ifndef OPW_SCHEMA_PLUGINS_CLAIMS_H
#define OPW_SCHEMA_PLUGINS_CLAIMS_H

#include "base/table.h"
#include "schema/plugins/plugin.h"

typedef struct opw_origin_claim {
  const opw_compiled_plugin *plugin;
  opw_origin origin;
  const struct opw_op *op; /* NULL outside a registry */
  const struct opw_origin_claim *next;
} opw_origin_claim;

/* If `strict`, raises when another plugin has one of its origins. Otherwise opw_find_origin_claim
 * does. */
void opw_add_claims(opw_scope *scope, opw_table *claims, const opw_compiled_plugin *plugin,
                    const struct opw_op *op, bool strict);

/* Those on this type in any framework, domain and opset, and however it is capitalised. */
const opw_origin_claim *opw_claims_near(const opw_table *claims, const char *type);

/* NULL if there is none. */
const opw_origin_claim *opw_find_origin_claim(opw_scope *scope, const opw_table *claims,
                                              opw_framework framework, opw_origin origin);

#endif
