/* Python text as tokens. An f-string becomes a sum of its strings and names. */
#include <ctype.h>
#include <string.h>

#include "definitions/code/tokens.h"
#include "support/attempt.h"

typedef struct {
  opw_code_list *list;
  opw_code_token token;
  const char *next, *end; /* between the quotes */
  bool raw, formatted;
  opw_text text;
} string;

static void add_piece(string *s, opw_code_kind kind, const char *text) {
  s->token.kind = kind;
  s->token.text = text;
  opw_code_add(s->list, s->token);
  s->token.starts_line = false;
}

/* Unlike C's, these stand for characters, never bytes, and an unknown one keeps its backslash. */
static void read_escape(string *s) {
  opw_scope *scope = s->list->scope;
  const char letter = *++s->next;
  if (letter == 'N') opw_raise(scope, OPW_NOWHERE, "write the character itself, and not \\N{...}");
  if (!strchr("abfnrtvxuU01234567\\'\"\r\n", letter)) {
    opw_text_add(&s->text, "\\");
    return;
  }
  const size_t before = s->text.length;
  opw_read_escape(&s->text, &s->next, OPW_NOWHERE);
  if (s->text.length != before + 1) return;
  const unsigned char code = (unsigned char)s->text.chars[before];
  s->text.chars[--s->text.length] = '\0';
  opw_add_character(&s->text, code, OPW_NOWHERE);
}

static void read_field(string *s) {
  opw_scope *scope = s->list->scope;
  const char *close = memchr(s->next + 1, '}', (size_t)(s->end - s->next - 1));
  const char *name =
      close ? opw_trim(scope, opw_copy(scope, s->next + 1, (size_t)(close - s->next - 1))) : "";
  if (!close || !opw_is_identifier(name))
    opw_raise(scope, OPW_NOWHERE, "{%.60s} is not worked out; write its text here", name);
  add_piece(s, OPW_CODE_STRING, s->text.chars);
  add_piece(s, OPW_CODE_SIGN, "+");
  add_piece(s, OPW_CODE_WORD, name);
  add_piece(s, OPW_CODE_SIGN, "+");
  s->text = opw_text_new(scope);
  s->next = close + 1;
}

static void read_contents(opw_scope *scope, void *data) {
  string *s = data;
  s->text = opw_text_new(scope);
  while (s->next < s->end) {
    const char c = *s->next;
    const bool brace = s->formatted && (c == '{' || c == '}');
    if (c == '\\' && !s->raw) {
      read_escape(s);
    } else if (brace && s->next[1] != c) {
      read_field(s);
    } else {
      if (c != '\r' || s->next[1] != '\n') opw_text_add_bytes(&s->text, &c, 1);
      s->next += 1 + brace;
    }
  }
  add_piece(s, OPW_CODE_STRING, s->text.chars);
}

/* Gives what follows the string, whose prefix is at `start`. */
static const char *read_string(opw_code_list *list, opw_code_token token, const char *start,
                               const char *quote) {
  const size_t quotes = quote[1] == *quote && quote[2] == *quote ? 3 : 1;
  string s = {list, token, quote + quotes, quote + quotes};
  for (; start < quote; start++) {
    s.raw |= tolower((unsigned char)*start) == 'r';
    s.formatted |= tolower((unsigned char)*start) == 'f';
  }
  while (strncmp(s.end, quote, quotes) != 0) {
    if (!*s.end && quotes == 3) opw_raise(list->scope, token.at, "this string never ends");
    if (!*s.end || (quotes == 1 && strchr("\r\n", *s.end))) {
      add_piece(&s, OPW_CODE_FAULT, "this string does not end on its line");
      return s.end;
    }
    s.end += opw_starts_with(s.end, "\\\r\n") ? 3 : 1 + (*s.end == '\\' && s.end[1]);
  }
  const char *fault = opw_attempt(list->scope, read_contents, &s);
  if (fault) add_piece(&s, OPW_CODE_FAULT, fault);
  return s.end + quotes;
}

const opw_code_token *opw_python_tokens(opw_source *source) {
  opw_code_list list = {source->scope};
  const char *rest = source->text;
  for (bool starts_line = true, spaced = false; *rest;) {
    const char *start = rest;
    if (*rest == '#') {
      rest += strcspn(rest, "\r\n");
    } else if (*rest == '\\') {
      rest += 1 + strspn(rest + 1, "\r\n");
    } else if (isspace((unsigned char)*rest) || *rest == ';') {
      starts_line |= strchr("\r\n;", *rest++) && !list.open_count;
      spaced = true;
    } else {
      opw_code_token token = {
          .at = opw_source_place(source, rest), .starts_line = starts_line, .spaced = spaced};
      starts_line = spaced = false;
      const char *quote = rest + strspn(rest, "rbufRBUF");
      if (quote - rest <= 2 && (*quote == '"' || *quote == '\'')) {
        rest = read_string(&list, token, start, quote);
      } else {
        opw_scan_plain(source->scope, &rest, &token);
        opw_code_add(&list, token);
      }
    }
  }
  return opw_code_finish(&list, opw_source_place(source, rest));
}
