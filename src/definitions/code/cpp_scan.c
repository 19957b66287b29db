/* C++ text as tokens, before any directive or macro is followed. */
#include <string.h>

#include "definitions/code/preprocessor.h"
#include "support/attempt.h"

/* The length of a backslash and the end of its line, if they are here. */
static size_t splice_at(const char *c) {
  if (*c != '\\') return 0;
  const size_t blank = 1 + strspn(c + 1, " \t");
  if (opw_starts_with(c + blank, "\r\n")) return blank + 2;
  return c[blank] == '\n' || c[blank] == '\r' ? blank + 1 : 0;
}

static bool ends_line(char c) { return !c || c == '\n' || c == '\r'; }

static void skip_space(opw_cpp_scanner *s, bool in_line) {
  for (;;) {
    const char *before = s->rest;
    s->rest += strspn(s->rest, in_line ? " \t\f\v" : " \t\f\v\r\n");
    s->rest += opw_starts_with(s->rest, "\u00a0") ? 2 : splice_at(s->rest);
    if (opw_starts_with(s->rest, "//")) {
      while (!ends_line(*s->rest)) s->rest += splice_at(s->rest) ? splice_at(s->rest) : 1;
    } else if (opw_starts_with(s->rest, "/*")) {
      const char *end = strstr(s->rest + 2, "*/");
      if (!end)
        opw_raise(s->source.scope, opw_source_place(&s->source, s->rest),
                  "this comment never ends");
      s->rest = end + 2;
    }
    if (s->rest == before) return;
  }
}

/* The closing quote, or else the end of the line. */
static const char *find_quote(const char *c) {
  const char quote = *c++;
  while (*c != quote && !ends_line(*c))
    c += splice_at(c) ? splice_at(c) : 1U + (*c == '\\' && c[1]);
  return c;
}

static const char *after_raw_string(opw_scope *scope, const char *quote, opw_place at) {
  const size_t length = strcspn(quote + 1, "(\n");
  const char *end =
      quote[1 + length] == '('
          ? strstr(quote + length, opw_format(scope, ")%.*s\"", (int)length, quote + 1))
          : NULL;
  if (!end) opw_raise(scope, at, "this raw string never ends");
  return end + length + 2;
}

opw_code_token opw_cpp_scan(opw_cpp_scanner *s, bool in_line) {
  opw_scope *scope = s->source.scope;
  const char *before = s->rest;
  skip_space(s, in_line);
  opw_code_token token = {"", .at = opw_source_place(&s->source, s->rest),
                          .spaced = s->rest != before};
  if (ends_line(*s->rest)) return token;
  const char *start = s->rest;
  if (opw_starts_with(start, "u8\"") || opw_starts_with(start, "u8R\"")) start += 2;
  if (opw_starts_with(start, "R\"")) {
    token.kind = OPW_CODE_STRING;
    s->rest = after_raw_string(scope, start + 1, token.at);
  } else if (*start == '"' || *start == '\'') {
    s->rest = find_quote(start);
    if (*s->rest != *start) {
      token.kind = OPW_CODE_FAULT;
      token.text = "this string does not end on its line";
      return token;
    }
    token.kind = *s->rest++ == '"' ? OPW_CODE_STRING : OPW_CODE_NUMBER;
  } else {
    opw_scan_plain(scope, &s->rest, &token);
    return token;
  }
  token.text = opw_copy(scope, start, (size_t)(s->rest - start));
  return token;
}

static void unescape(opw_scope *scope, void *data) {
  opw_code_token *string = data;
  const char *cursor = string->text;
  string->text = opw_read_quoted(scope, &cursor, OPW_NOWHERE);
  if (!string->text) opw_raise(scope, OPW_NOWHERE, "this string does not end on its line");
}

opw_code_token opw_cpp_unquote(opw_scope *scope, opw_code_token string) {
  if (*string.text == 'R') {
    const size_t mark = strcspn(string.text, "(");
    char *text = opw_copy(scope, string.text + mark + 1, strlen(string.text) - 2 * mark - 1);
    string.text = text;
    for (const char *from = text; *from; from++) {
      if (*from != '\r') *text++ = *from;
    }
    *text = '\0';
    return string;
  }
  const char *fault = opw_attempt(scope, unescape, &string);
  if (fault) {
    string.kind = OPW_CODE_FAULT;
    string.text = fault;
  }
  return string;
}
