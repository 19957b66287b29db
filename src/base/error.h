/* Errors fill a buffer of the caller's, so failing allocates and prints nothing. */
#ifndef OPW_BASE_ERROR_H
#define OPW_BASE_ERROR_H

#include <stdarg.h>
#include <stdint.h>

#include "opwright/status.h"

#define OPW_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define OPW_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define OPW_COUNT(array) ((int)(sizeof(array) / sizeof(__typeof__(*(array)))))

#define OPW_TRY(call)                      \
  do {                                     \
    const opw_status tried = (call);       \
    if (OPW_UNLIKELY(tried)) return tried; \
  } while (0)

/* Replaces the message, and returns `status`. */
OPW_PRINTF(3)
__attribute__((cold)) opw_status opw_error_set(opw_error *error, opw_status status,
                                               const char *format, ...);

/* Puts more before the message, and returns `status`. */
OPW_PRINTF(3)
__attribute__((cold)) opw_status opw_error_prefix(opw_error *error, opw_status status,
                                                  const char *format, ...);

__attribute__((cold)) opw_status opw_no_memory(opw_error *error);

/* Adds to the message. What does not fit is cut off, at a whole UTF-8 character. */
OPW_PRINTF(2) void opw_error_add(opw_error *error, const char *format, ...);
void opw_error_addv(opw_error *error, const char *format, va_list arguments);

#endif
