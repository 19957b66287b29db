/* What a command should tell its user, though it goes on. */
#ifndef OPW_SUPPORT_WARNINGS_H
#define OPW_SUPPORT_WARNINGS_H

#include "base/text.h"

/* Adds the line "file:line: warning: message". */
OPW_PRINTF(3) void opw_warn(opw_text *warnings, opw_place at, const char *format, ...);

#endif
