/* Source code, in C++ or Python, as a list of tokens. */
#ifndef OPW_DEFINITIONS_CODE_TOKENS_H
#define OPW_DEFINITIONS_CODE_TOKENS_H

#include "support/source.h"

typedef enum {
  OPW_CODE_END,
  OPW_CODE_WORD,
  OPW_CODE_NUMBER,
  OPW_CODE_STRING,
  OPW_CODE_SIGN,
  OPW_CODE_INCLUDE, /* its text names the file */
  OPW_CODE_FAULT    /* a string that cannot be read; its text says why */
} opw_code_kind;

/* A branch of an #if that the file itself does not decide. Every such branch is in the list. */
typedef struct {
  const char *directive;
  int line;
  bool closed; /* while the file is being read */
} opw_branch;

typedef struct {
  const char *text;         /* adjacent strings are one, without quotes or escapes */
  const opw_branch *branch; /* the innermost that it is in, or that makes it doubtful */
  opw_place at;
  int span; /* from an opening bracket to its partner; 0 if it has none */
  opw_code_kind kind : 8;
  bool starts_line : 1; /* in Python, a statement */
  bool spaced : 1;
  bool doubtful : 1; /* the branch decides its text */
  bool spent : 1;    /* a macro's name that is not to be expanded */
} opw_code_token;

/* Two OPW_CODE_END tokens follow the last, and two come before the first. */
const opw_code_token *opw_cpp_tokens(opw_source *source);
const opw_code_token *opw_python_tokens(opw_source *source);

/* Whether it is that word or sign, or one of those in `spaced`. */
bool opw_code_is(const opw_code_token *token, const char *text);
bool opw_code_among(const opw_code_token *token, const char *spaced);

/* The token after this one, or after its partner. */
static inline const opw_code_token *opw_code_skip(const opw_code_token *token) {
  return token + token->span + 1;
}

/* The comma or bracket that ends the argument at `token`. */
const opw_code_token *opw_argument_end(const opw_code_token *token);

/* The start of the tokens before `end`, for a message. */
const char *opw_code_excerpt(opw_scope *scope, const opw_code_token *first,
                             const opw_code_token *end);

/* A branch that decides whether the tokens before `end` go with `anchor`, or what they are. */
const opw_branch *opw_find_doubt(const opw_code_token *anchor, const opw_code_token *first,
                                 const opw_code_token *end);
/* Raises if there is one. */
void opw_check_decided(opw_scope *scope, const opw_code_token *anchor, const opw_code_token *first,
                       const opw_code_token *end);

/* For those who make a list. It starts zeroed, but for its scope. */
typedef struct {
  opw_scope *scope;
  opw_code_token *tokens;
  int count;
  int *open; /* the brackets that are not yet closed */
  int open_count, open_room;
  opw_text string; /* of the last token, while more may join it */
} opw_code_list;

void opw_code_add(opw_code_list *list, opw_code_token token);
const opw_code_token *opw_code_finish(opw_code_list *list, opw_place at);

/* Reads the word, number or sign at `*cursor`, which the two languages spell alike. */
void opw_scan_plain(opw_scope *scope, const char **cursor, opw_code_token *token);

#endif
