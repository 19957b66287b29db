#include "support/warnings.h"

void opw_warn(opw_text *warnings, opw_place at, const char *format, ...) {
  opw_error line = {""};
  va_list arguments;
  va_start(arguments, format);
  opw_error_addv(&line, format, arguments);
  va_end(arguments);
  if (at.file) opw_text_add(warnings, at.line ? "%s:%d: " : "%s: ", at.file, at.line);
  opw_text_add(warnings, "warning: %s\n", line.message);
}
