/* A preprocessed kernel as tokens, without what came from the system's headers. */
#ifndef OPW_COMPILER_READ_TOKENS_H
#define OPW_COMPILER_READ_TOKENS_H

#include "base/text.h"

enum { OPW_MAX_KERNEL_TOKENS = 1 << 20, OPW_MAX_BRACKET_DEPTH = 200 };

typedef enum { C_END, C_WORD, C_NUMBER, C_CHARACTER, C_STRING, C_SYMBOL } c_token_kind;

typedef struct {
  const char *text;
  opw_place at;
  c_token_kind kind;
  int partner;       /* of an opening bracket */
  bool marked_simd;  /* it follows `#pragma omp simd` */
  bool generic_math; /* it follows <tgmath.h> */
} c_token;

typedef struct {
  c_token *items; /* the last is C_END */
  int count;
  opw_words files; /* the user's own, as the preprocessor names them */
} c_tokens;

/* `file` names the text until a line marker does. Places are given from `folder`. */
c_tokens opw_kernel_tokens(opw_scope *scope, const char *folder, const char *file, opw_bytes text);

#endif
