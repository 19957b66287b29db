/* The parts of the C++ preprocessor. Until opw_cpp_tokens has them, strings are as they were spelt.
 */
#ifndef OPW_DEFINITIONS_CODE_PREPROCESSOR_H
#define OPW_DEFINITIONS_CODE_PREPROCESSOR_H

#include "base/table.h"
#include "definitions/code/tokens.h"

enum { OPW_MAX_MACRO_DEPTH = 128, OPW_MAX_MACRO_TOKENS = 1 << 20 };

typedef struct {
  opw_code_token *items;
  int count;
} opw_code_tokens;

typedef struct {
  opw_source source;
  const char *rest;
} opw_cpp_scanner;

/* Gives OPW_CODE_END at the end of the file or, if `in_line`, of the line. */
opw_code_token opw_cpp_scan(opw_cpp_scanner *scanner, bool in_line);
/* What a string stands for. */
opw_code_token opw_cpp_unquote(opw_scope *scope, opw_code_token string);

/* What the last #define or #undef of a name said. */
typedef struct opw_macro {
  bool defined, has_parameters, variadic, expanding;
  opw_table parameters; /* to their numbers */
  int parameter_count;
  opw_code_tokens body;
  const opw_branch *branch;
  const struct opw_macro *rival; /* the longest other meaning, if that branch is not taken */
} opw_macro;

/* Starts zeroed, but for its first three members. */
typedef struct {
  opw_scope *scope;
  opw_code_token (*fetch)(void *file);
  void *file;
  opw_table macros;
  struct {
    opw_code_tokens rest;
    opw_macro *macro;
    bool alone; /* what comes after it is not to be read */
  } frames[OPW_MAX_MACRO_DEPTH];
  int depth, made;
  opw_code_token held; /* fetched, and not yet used */
  bool in_condition;
} opw_expander;

/* `line` starts with the name. */
void opw_define_macro(opw_expander *e, opw_code_tokens line, bool defined,
                      const opw_branch *branch);
/* The file's next token, after expansion. */
opw_code_token opw_expand_next(opw_expander *e);
opw_code_tokens opw_expand_alone(opw_expander *e, opw_code_tokens tokens);

typedef enum { OPW_NO, OPW_YES, OPW_UNDECIDED } opw_verdict;

/* A name that the file says nothing of may come from a header or the compiler's flags. */
opw_verdict opw_is_defined(const opw_expander *e, const char *name);
opw_verdict opw_decide(opw_expander *e, opw_code_tokens condition);

#endif
