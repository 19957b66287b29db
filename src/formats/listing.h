/* A library's operators, for people to read. */
#ifndef OPW_FORMATS_LISTING_H
#define OPW_FORMATS_LISTING_H

#include "schema/library.h"

const char *opw_list_library(opw_scope *scope, const opw_library *library);

#endif
