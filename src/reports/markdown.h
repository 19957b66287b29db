/* A library's manual. */
#ifndef OPW_REPORTS_MARKDOWN_H
#define OPW_REPORTS_MARKDOWN_H

#include "schema/compile/library.h"

/* Leaves out private operators. */
const char *opw_markdown_library(opw_scope *scope, const opw_library *library);

#endif
