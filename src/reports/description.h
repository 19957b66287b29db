/* A library's operators as JSON. A built library carries this for the Python package, so keys may
 * be added, but never changed or removed. */
#ifndef OPW_REPORTS_DESCRIPTION_H
#define OPW_REPORTS_DESCRIPTION_H

#include "schema/compile/library.h"

const char *opw_describe_library(opw_scope *scope, const opw_library *library);

#endif
