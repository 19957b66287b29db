/* The first half of matching: everything about the arguments but their shapes. */
#ifndef OPW_SCHEMA_MATCH_BIND_H
#define OPW_SCHEMA_MATCH_BIND_H

#include "schema/match/match.h"

/* Checks each input's presence and element type, and picks the variant. */
opw_status opw_bind_types(opw_match *match);

/* Checks each attribute, or takes its default, and fills its slots. */
opw_status opw_bind_attrs(opw_match *match);
/* After both: the T_acc inputs must suit their variables, and fix those that are still open. */
opw_status opw_bind_acc_types(opw_match *match);

/* What a variable is in a call that has not been matched, going by the first argument that tells.
 */
opw_dtype opw_type_in_call(const opw_schema *schema, const opw_value *args, int variable);

#endif
