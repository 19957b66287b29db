/* A text file that a reader steps through, and the places in it. */
#ifndef OPW_SUPPORT_SOURCE_H
#define OPW_SUPPORT_SOURCE_H

#include "base/text.h"

typedef struct {
  opw_scope *scope;
  const char *text; /* without a byte order mark */
  /* The last place asked for, from which the next is counted. */
  const char *seen;
  opw_place place;
} opw_source;

/* `bytes` has a NUL after it. Raises if it has one within, as UTF-16 and binary files do. */
opw_source opw_source_open(opw_scope *scope, const char *file, opw_bytes bytes);

/* Positions are asked for in order. */
opw_place opw_source_place(opw_source *source, const char *position);

/* Reads the quoted text at `*cursor`, with C's escapes. NULL if the line ends first. */
char *opw_read_quoted(opw_scope *scope, const char **cursor, opw_place at);
/* One of them. `*cursor` is just after the backslash. */
void opw_read_escape(opw_text *text, const char **cursor, opw_place at);
/* As UTF-8. */
void opw_add_character(opw_text *text, unsigned code, opw_place at);
/* The other way from opw_read_quoted. */
const char *opw_quote(opw_scope *scope, const char *text, char quote);

bool opw_is_utf8(const char *text);

#endif
