/* Splits one rule into tokens. Keywords match in any letter case; names keep theirs. */
#ifndef OPW_SCHEMA_RULES_LEXER_H
#define OPW_SCHEMA_RULES_LEXER_H

#include <stdbool.h>

#include "base/scope.h"

typedef enum {
  OPW_TOKEN_END,
  OPW_TOKEN_WORD,
  OPW_TOKEN_INT,
  OPW_TOKEN_FLOAT,
  OPW_TOKEN_STRING,
  OPW_TOKEN_SYMBOL,
} opw_token_kind;

typedef struct {
  opw_scope *scope;
  const char *rule;
  opw_place rule_at;
  const char *form; /* the right form of this kind of rule, for messages */
  opw_token_kind kind;
  const char *start, *end; /* the current token */
  const char *previous_end;
  int depth;
} opw_lexer;

opw_lexer opw_lexer_open(opw_scope *scope, const char *rule, opw_place at, const char *form);
void opw_lexer_next(opw_lexer *lexer);
opw_place opw_lexer_place(const opw_lexer *lexer);

bool opw_lexer_sees(const opw_lexer *lexer, const char *token);
bool opw_lexer_accept(opw_lexer *lexer, const char *token);
void opw_lexer_expect(opw_lexer *lexer, const char *token);
void opw_lexer_expect_end(const opw_lexer *lexer);
_Noreturn void opw_lexer_unexpected(const opw_lexer *lexer, const char *wanted);

/* Each consumes the current token. Text comes without a string's quotes and escapes. */
char *opw_lexer_take_text(opw_lexer *lexer);
int64_t opw_lexer_take_int(opw_lexer *lexer, bool negative);
double opw_lexer_take_float(opw_lexer *lexer);
/* All that is left, as it stands. */
char *opw_lexer_take_rest(opw_lexer *lexer);

#endif
