#include "base/error.h"

#include <stdio.h>
#include <string.h>

void opw_error_addv(opw_error *error, const char *format, va_list arguments) {
  const size_t used = strlen(error->message);
  const size_t room = sizeof error->message - used;
  if ((size_t)vsnprintf(error->message + used, room, format, arguments) < room) return;
  size_t end = sizeof error->message - sizeof "...";
  while (end > 0 && (error->message[end] & 0xc0) == 0x80) end--;
  memset(error->message + end, '.', sizeof error->message - 1 - end);
}

void opw_error_add(opw_error *error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  opw_error_addv(error, format, arguments);
  va_end(arguments);
}

opw_status opw_error_set(opw_error *error, opw_status status, const char *format, ...) {
  error->message[0] = '\0';
  va_list arguments;
  va_start(arguments, format);
  opw_error_addv(error, format, arguments);
  va_end(arguments);
  return status;
}

opw_status opw_error_prefix(opw_error *error, opw_status status, const char *format, ...) {
  const opw_error cause = *error;
  error->message[0] = '\0';
  va_list arguments;
  va_start(arguments, format);
  opw_error_addv(error, format, arguments);
  va_end(arguments);
  opw_error_add(error, "%s", cause.message);
  return status;
}

opw_status opw_no_memory(opw_error *error) {
  return opw_error_set(error, OPW_NO_MEMORY, "out of memory");
}
