#include "schema/rules/lexer.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

static bool is_digit(char c) { return isdigit((unsigned char)c); }
static bool in_word(char c) { return isalnum((unsigned char)c) || c == '_'; }
static const char *after_digits(const char *c) { return c + strspn(c, "0123456789"); }

static const char *after_number(const char *c) {
  c = after_digits(c);
  if (c[0] == '.' && c[1] != '.') c = after_digits(c + 1); /* 0..N is a range */
  if (*c != 'e' && *c != 'E') return c;
  const char *exponent = c + 1 + (c[1] == '+' || c[1] == '-');
  return is_digit(*exponent) ? after_digits(exponent) : c;
}

/* NULL if the quote is never closed. */
static const char *after_string(const char *c) {
  const char quote = *c++;
  for (; *c != quote; c += 1 + (c[0] == '\\' && c[1])) {
    if (!*c) return NULL;
  }
  return c + 1;
}

static const char *after_symbol(const char *c) {
  static const char *const long_symbols[] = {
      "...", "..", "<=", ">=", "==", "!=", "//", "**", "&&", "||", "->"};
  for (int i = 0; i < OPW_COUNT(long_symbols); i++) {
    const size_t length = strlen(long_symbols[i]);
    if (strncmp(c, long_symbols[i], length) == 0) return c + length;
  }
  for (c++; (*c & 0xc0) == 0x80;) c++; /* a whole UTF-8 character */
  return c;
}

void opw_lexer_next(opw_lexer *lexer) {
  const char *c = lexer->previous_end = lexer->end;
  c += strspn(c, " \t\r\n");
  lexer->start = c;
  if (!*c) {
    lexer->kind = OPW_TOKEN_END;
  } else if (is_digit(c[0]) || (c[0] == '.' && is_digit(c[1]))) {
    c = after_number(c);
    lexer->kind = c == after_digits(lexer->start) ? OPW_TOKEN_INT : OPW_TOKEN_FLOAT;
  } else if (in_word(*c)) {
    while (in_word(*c)) c++;
    lexer->kind = OPW_TOKEN_WORD;
  } else if ((*c == '"' || *c == '\'') && after_string(c)) {
    c = after_string(c);
    lexer->kind = OPW_TOKEN_STRING;
  } else {
    c = after_symbol(c);
    lexer->kind = OPW_TOKEN_SYMBOL;
  }
  lexer->end = c;
}

opw_lexer opw_lexer_open(opw_scope *scope, const char *rule, opw_place at, const char *form) {
  if (!rule) opw_raise(scope, at, "a rule is missing; %s", form);
  opw_lexer lexer = {.scope = scope, .rule = rule, .rule_at = at, .form = form, .end = rule};
  opw_lexer_next(&lexer);
  return lexer;
}

opw_place opw_lexer_place(const opw_lexer *lexer) {
  opw_place at = lexer->rule_at;
  if (at.column) at.column += (int)(lexer->start - lexer->rule);
  return at;
}

bool opw_lexer_sees(const opw_lexer *lexer, const char *token) {
  const size_t length = (size_t)(lexer->end - lexer->start);
  return strlen(token) == length && strncasecmp(lexer->start, token, length) == 0;
}

bool opw_lexer_accept(opw_lexer *lexer, const char *token) {
  const bool seen = opw_lexer_sees(lexer, token);
  if (seen) opw_lexer_next(lexer);
  return seen;
}

static const char *advice(const opw_lexer *lexer) {
  static const char *const habits[][2] = {
      {"//", "write / here: on integers it rounds down"},
      {"**", "there is no power operator: write the product out"},
      {"&&", "write 'and'"},
      {"||", "write 'or'"},
      {"!", "write 'not'"},
  };
  for (int i = 0; i < OPW_COUNT(habits); i++) {
    if (opw_lexer_sees(lexer, habits[i][0])) return habits[i][1];
  }
  if (*lexer->start & 0x80) return "outside quotes, a rule is plain ASCII";
  return lexer->form;
}

void opw_lexer_unexpected(const opw_lexer *lexer, const char *wanted) {
  const char *found =
      lexer->kind == OPW_TOKEN_END
          ? "the end"
          : opw_format(lexer->scope, "'%.*s'", (int)(lexer->end - lexer->start), lexer->start);
  opw_raise(lexer->scope, opw_lexer_place(lexer), "expected %s but found %s; %s", wanted, found,
            advice(lexer));
}

void opw_lexer_expect(opw_lexer *lexer, const char *token) {
  if (opw_lexer_accept(lexer, token)) return;
  opw_lexer_unexpected(lexer, opw_format(lexer->scope, "'%s'", token));
}

void opw_lexer_expect_end(const opw_lexer *lexer) {
  if (lexer->kind != OPW_TOKEN_END) opw_lexer_unexpected(lexer, "nothing more");
}

static void unquote(char *text) {
  const char quote = text[0];
  for (const char *from = text + 1; *from != quote; from++) {
    const char *escape = *from == '\\' ? strchr("nt\\\"'", from[1]) : NULL;
    if (escape) from++;
    *text++ = (char)(escape && *from == 'n' ? '\n' : escape && *from == 't' ? '\t' : *from);
  }
  *text = '\0';
}

char *opw_lexer_take_text(opw_lexer *lexer) {
  char *text = opw_copy(lexer->scope, lexer->start, (size_t)(lexer->end - lexer->start));
  if (lexer->kind == OPW_TOKEN_STRING) unquote(text);
  opw_lexer_next(lexer);
  return text;
}

char *opw_lexer_take_rest(opw_lexer *lexer) {
  char *text = opw_trim(lexer->scope, lexer->start);
  lexer->end = lexer->start + strlen(lexer->start);
  opw_lexer_next(lexer);
  return text;
}

int64_t opw_lexer_take_int(opw_lexer *lexer, bool negative) {
  if (lexer->kind != OPW_TOKEN_INT) opw_lexer_unexpected(lexer, "a whole number");
  const opw_place at = opw_lexer_place(lexer);
  const char *text =
      opw_format(lexer->scope, "%s%s", negative ? "-" : "", opw_lexer_take_text(lexer));
  errno = 0;
  const int64_t value = strtoll(text, NULL, 10);
  if (errno) opw_raise(lexer->scope, at, "%.40s does not fit in a 64-bit integer", text);
  return value;
}

double opw_lexer_take_float(opw_lexer *lexer) {
  if (opw_lexer_accept(lexer, "inf")) return INFINITY;
  if (opw_lexer_accept(lexer, "nan")) return NAN;
  if (lexer->kind != OPW_TOKEN_INT && lexer->kind != OPW_TOKEN_FLOAT) {
    opw_lexer_unexpected(lexer, "a number");
  }
  const opw_place at = opw_lexer_place(lexer);
  const double value = strtod(opw_lexer_take_text(lexer), NULL);
  if (isinf(value)) opw_raise(lexer->scope, at, "this number is too large for a float; write inf");
  return value;
}
