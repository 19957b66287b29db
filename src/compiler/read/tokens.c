#include "compiler/read/tokens.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/table.h"

typedef struct {
  const char *shown;
  bool system;
} source_file;

typedef struct {
  opw_scope *scope;
  const char *folder, *next;
  c_tokens tokens;
  opw_table files;
  c_token coming; /* what the next token takes from the lines before it */
  bool skipping;
  int open[OPW_MAX_BRACKET_DEPTH], depth;
} lexer;

static bool is_word_character(char c) {
  return isalnum((unsigned char)c) || c == '_' || c == '$' || c & 0x80;
}

static const char *after_quoted(lexer *l, const char *start) {
  const char *c = start + 1;
  for (; *c != *start; c += 1 + (*c == '\\' && c[1])) {
    if (!*c || *c == '\n') opw_raise(l->scope, l->coming.at, "a quote is not closed");
  }
  return c + 1;
}

static const char *unescaped(opw_scope *scope, const char *start, const char *end) {
  opw_text text = opw_text_new(scope);
  for (const char *c = start; c < end; c++) {
    char byte = *c;
    if (byte == '\\' && end - c > 3 && strspn(c + 1, "01234567") >= 3) {
      byte = (char)strtol(opw_copy(scope, c + 1, 3), NULL, 8);
      c += 3;
    } else if (byte == '\\') {
      byte = *++c;
    }
    opw_text_add_bytes(&text, &byte, 1);
  }
  return text.chars;
}

/* A file is the system's if it was when it was entered: the flag also marks a macro's expansion. */
static void enter_file(lexer *l, const char *name, bool system) {
  source_file *file = opw_table_get(&l->files, name);
  if (!file) {
    file = OPW_NEW(l->scope, source_file, 1);
    *file = (source_file){opw_path(l->scope, l->folder, name), system || *name == '<'};
    opw_table_put(l->scope, &l->files, name, file);
    if (!file->system) opw_words_add(l->scope, &l->tokens.files, name);
  }
  l->coming.at.file = file->shown;
  l->skipping = file->system;
}

static void read_line_marker(lexer *l, const char *line) {
  char *rest = NULL;
  const long number = strtol(line, &rest, 10);
  l->coming.at.line = number > 0 && number < INT32_MAX / 2 ? (int)number - 1 : 0;
  const char *quote = strchr(rest, '"');
  if (!quote) return;
  const char *end = after_quoted(l, quote);
  enter_file(l, unescaped(l->scope, quote + 1, end - 1), strchr(end, '3'));
}

static void read_directive(lexer *l, const char *line) {
  static const char *const harmless[] = {"pragma once",
                                         "pragma GCC diagnostic",
                                         "pragma GCC unroll",
                                         "pragma GCC ivdep",
                                         "pragma clang diagnostic",
                                         "pragma clang loop",
                                         "pragma unroll",
                                         "pragma nounroll",
                                         "pragma message",
                                         "pragma omp declare simd",
                                         "include",
                                         "define",
                                         "undef"};
  if (isdigit((unsigned char)*line)) {
    read_line_marker(l, line);
    return;
  }
  line = opw_words_join(l->scope, opw_split(l->scope, line, " \t"), " ");
  if (strcmp(line, "pragma opwright tgmath") == 0 || strcmp(line, "include <tgmath.h>") == 0) {
    l->coming.generic_math = true;
    return;
  }
  bool known = l->skipping || opw_starts_with(line, "pragma omp simd");
  l->coming.marked_simd |= known && !l->skipping;
  for (int i = 0; i < OPW_COUNT(harmless); i++) known |= opw_starts_with(line, harmless[i]);
  if (!known) opw_raise(l->scope, l->coming.at, "it has #%.60s", line);
}

static const char *after_number(const char *c) {
  for (c++;
       is_word_character(*c) || *c == '.' || ((*c == '+' || *c == '-') && strchr("eEpP", c[-1]));)
    c++;
  return c;
}

static const char *after_symbol(const char *c) {
  static const char *const long_ones[] = {"<<=", ">>=", "...", "->", "++", "--", "<<", ">>",
                                          "<=",  ">=",  "==",  "!=", "&&", "||", "+=", "-=",
                                          "*=",  "/=",  "%=",  "&=", "|=", "^="};
  for (int i = 0; i < OPW_COUNT(long_ones); i++) {
    const size_t length = strlen(long_ones[i]);
    if (strncmp(c, long_ones[i], length) == 0) return c + length;
  }
  return c + 1;
}

static void pair_brackets(lexer *l, char symbol) {
  static const char opening[] = "([{";
  static const char closing[] = ")]}";
  if (strchr(opening, symbol)) {
    if (l->depth == OPW_MAX_BRACKET_DEPTH)
      opw_raise(l->scope, l->coming.at, "brackets are nested more than %d deep",
                OPW_MAX_BRACKET_DEPTH);
    l->open[l->depth++] = l->tokens.count - 1;
  } else if (strchr(closing, symbol)) {
    c_token *first = l->depth ? &l->tokens.items[l->open[--l->depth]] : NULL;
    if (!first || *first->text != opening[strchr(closing, symbol) - closing])
      opw_raise(l->scope, l->coming.at, "this '%c' closes nothing", symbol);
    first->partner = l->tokens.count - 1;
  }
}

static void read_token(lexer *l) {
  const char *start = l->next;
  c_token token = l->coming;
  if (isdigit((unsigned char)start[*start == '.'])) {
    token.kind = C_NUMBER;
    l->next = after_number(start);
  } else if (is_word_character(*start)) {
    token.kind = C_WORD;
    while (is_word_character(*l->next)) l->next++;
  } else if (*start == '"' || *start == '\'') {
    token.kind = *start == '"' ? C_STRING : C_CHARACTER;
    l->next = after_quoted(l, start);
  } else {
    token.kind = C_SYMBOL;
    l->next = after_symbol(start);
  }
  if (l->tokens.count == OPW_MAX_KERNEL_TOKENS)
    opw_raise(l->scope, token.at, "it has more than %d tokens", OPW_MAX_KERNEL_TOKENS);
  token.text = opw_copy(l->scope, start, (size_t)(l->next - start));
  *OPW_PUSH(l->scope, l->tokens.items, l->tokens.count) = token;
  l->coming.marked_simd = false;
  if (token.kind == C_SYMBOL) pair_brackets(l, *start);
}

static void read_line(lexer *l) {
  static const char blank[] = " \t\r\f\v";
  const char *end = l->next + strcspn(l->next, "\n");
  l->next += strspn(l->next, blank);
  if (*l->next == '#') {
    read_directive(
        l, opw_trim(l->scope, opw_copy(l->scope, l->next + 1, (size_t)(end - l->next - 1))));
  } else if (!l->skipping) {
    /* Only a derived kernel still has comments. */
    for (; l->next < end && strncmp(l->next, "//", 2) != 0; l->next += strspn(l->next, blank))
      read_token(l);
  }
  l->next = (l->next > end ? l->next : end + (*end != '\0'));
  l->coming.at.line++;
}

c_tokens opw_kernel_tokens(opw_scope *scope, const char *folder, const char *file, opw_bytes text) {
  lexer l = {scope, folder, text.data, .coming.at.line = 1};
  enter_file(&l, file, false);
  while (*l.next) read_line(&l);
  if (l.depth) opw_raise(scope, l.tokens.items[l.open[l.depth - 1]].at, "a bracket is not closed");
  *OPW_PUSH(scope, l.tokens.items, l.tokens.count) = (c_token){"", l.coming.at, C_END};
  return l.tokens;
}
