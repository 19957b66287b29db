/* The first half of matching: everything about the arguments but their shapes. */
#ifndef OPW_SCHEMA_BIND_H
#define OPW_SCHEMA_BIND_H

#include "schema/match.h"

/* Checks each input's presence and element type, and picks the variant. */
opw_status opw_bind_types(opw_match *match);

/* Checks each attribute, or takes its default, and fills its slots. */
opw_status opw_bind_attrs(opw_match *match);

#endif
