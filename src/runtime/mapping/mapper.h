/* The runtime's side of an opw_mapping. */
#ifndef OPW_RUNTIME_MAPPING_MAPPER_H
#define OPW_RUNTIME_MAPPING_MAPPER_H

#include "runtime/abi/services.h"
#include "runtime/mapping/mapping.h"

/* A copy in the scope, of the attribute's kind. Raises if the value cannot mean one. */
opw_value opw_convert_attr(opw_scope *scope, const opw_schema *schema, const opw_attr *attr,
                           opw_value value);

/* Checks the node against its schema, and fills in the types. `attrs` is in the schema's order. */
void opw_verify_mapped(opw_scope *scope, const opw_source_node *source, const opw_value *attrs,
                       opw_mapped_node *mapped);

#endif
