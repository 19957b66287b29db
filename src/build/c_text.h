/* Users' text inside C source, where it must stay text. */
#ifndef OPW_BUILD_C_TEXT_H
#define OPW_BUILD_C_TEXT_H

#include "base/text.h"

/* A string literal, in one piece for each line of the text. */
const char *opw_c_bytes(opw_scope *scope, opw_bytes bytes);
/* The same, or "NULL". */
const char *opw_c_string(opw_scope *scope, const char *text);

/* One line that cannot end or open a comment. */
const char *opw_c_comment(opw_scope *scope, const char *text);

#endif
