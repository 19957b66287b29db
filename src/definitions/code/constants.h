/* Text that source code makes from strings and from its own named constants. */
#ifndef OPW_DEFINITIONS_CODE_CONSTANTS_H
#define OPW_DEFINITIONS_CODE_CONSTANTS_H

#include "base/table.h"
#include "definitions/code/tokens.h"

/* What a name was last given. */
typedef struct {
  const char *text; /* NULL unless that is known text */
  const opw_code_token *first, *end;
  const bool *expired; /* may be NULL */
} opw_constant;

/* A reader fills it as it goes through the file. Starts zeroed, but for its first two members. */
typedef struct {
  opw_scope *scope;
  bool has_macros; /* the language does */
  opw_table names;
} opw_constants;

/* With no `first`, the name's value is no longer known. */
opw_constant *opw_set_constant(opw_constants *constants, const char *name,
                               const opw_code_token *first, const opw_code_token *end);
/* NULL unless the token is a name whose value is known. */
const opw_constant *opw_find_constant(const opw_constants *constants, const opw_code_token *name);

/* Notes what the C++ at this token declares or assigns. */
void opw_note_cpp_constant(opw_constants *constants, const opw_code_token *token);

/* The text of the argument at `first`. The one gives NULL where the other raises. */
const char *opw_known_text(const opw_constants *constants, const opw_code_token *first);
const char *opw_text_argument(const opw_constants *constants, const opw_code_token *first);

#endif
