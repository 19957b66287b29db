#include "definitions/code/tokens.h"

#include <ctype.h>
#include <string.h>

enum { MARGIN = 2, MAX_TOKENS = 1 << 21, LONGEST_EXCERPT = 60 };

static bool is_plain(const opw_code_token *token) {
  return token->kind != OPW_CODE_STRING && token->kind != OPW_CODE_FAULT;
}

bool opw_code_is(const opw_code_token *token, const char *text) {
  return is_plain(token) && strcmp(token->text, text) == 0;
}

bool opw_code_among(const opw_code_token *token, const char *spaced) {
  return is_plain(token) && opw_is_among(token->text, spaced);
}

const opw_code_token *opw_argument_end(const opw_code_token *token) {
  /* A bracket with no partner may be followed by the whole file. */
  while (token->kind && !opw_code_among(token, ", ; ) ] }") &&
         (token->span || !opw_code_among(token, "( [ {")))
    token = opw_code_skip(token);
  return token;
}

const char *opw_code_excerpt(opw_scope *scope, const opw_code_token *first,
                             const opw_code_token *end) {
  opw_text text = opw_text_new(scope);
  const opw_code_token *token = first;
  for (; token < end && text.length < LONGEST_EXCERPT; token++) {
    const int line = (int)strcspn(token->text, "\r\n");
    if (token != first && token->spaced) opw_text_add(&text, " ");
    if (token->kind == OPW_CODE_INCLUDE) opw_text_add(&text, "#include ");
    opw_text_add(&text, is_plain(token) ? "%.*s" : "\"%.*s\"",
                 token->kind == OPW_CODE_FAULT ? 0
                 : line < LONGEST_EXCERPT      ? line
                                               : LONGEST_EXCERPT,
                 token->text);
  }
  if (token < end) opw_text_add(&text, "...");
  return text.chars;
}

const opw_branch *opw_find_doubt(const opw_code_token *anchor, const opw_code_token *first,
                                 const opw_code_token *end) {
  for (const opw_code_token *token = first; token < end && token->kind; token++) {
    if (token->doubtful || token->branch != anchor->branch)
      return token->branch ? token->branch : anchor->branch;
  }
  return NULL;
}

void opw_check_decided(opw_scope *scope, const opw_code_token *anchor, const opw_code_token *first,
                       const opw_code_token *end) {
  const opw_branch *branch = opw_find_doubt(anchor, first, end);
  if (!branch) return;
  opw_raise(scope, first->at,
            "this depends on '%s' on line %d, which the file does not decide; #define or #undef "
            "its names at the top",
            branch->directive, branch->line);
}

static void pair_brackets(opw_code_list *list, char sign) {
  if (strchr("([{", sign)) {
    if (list->open_count == list->open_room) OPW_PUSH(list->scope, list->open, list->open_room);
    list->open[list->open_count++] = list->count - 1;
  } else if (strchr(")]}", sign)) {
    /* One that closes nothing near is left alone, so that a slip does not spoil the rest. */
    const char opening = (char)(sign == ')' ? '(' : sign - 2);
    for (int i = list->open_count - 1; i >= 0 && i >= list->open_count - 4; i--) {
      opw_code_token *opener = &list->tokens[list->open[i]];
      if (*opener->text != opening) continue;
      opener->span = list->count - 1 - list->open[i];
      list->open_count = i;
      return;
    }
  }
}

static void add_margin(opw_code_list *list, opw_place at) {
  for (int i = 0; i < MARGIN; i++)
    *OPW_PUSH(list->scope, list->tokens, list->count) =
        (opw_code_token){"", .at = at, .starts_line = true};
}

void opw_code_add(opw_code_list *list, opw_code_token token) {
  if (!list->count) add_margin(list, token.at);
  opw_code_token *last = &list->tokens[list->count - 1];
  if (token.kind == OPW_CODE_STRING && last->kind == OPW_CODE_STRING && !token.starts_line) {
    if (last->text != list->string.chars) {
      list->string = opw_text_new(list->scope);
      opw_text_add(&list->string, "%s", last->text);
    }
    opw_text_add(&list->string, "%s", token.text);
    last->text = list->string.chars;
    const opw_branch *doubt = last->doubtful ? NULL : opw_find_doubt(last, &token, &token + 1);
    if (doubt) last->branch = doubt;
    last->doubtful |= doubt != NULL;
    return;
  }
  if (list->count - MARGIN == MAX_TOKENS)
    opw_raise(list->scope, token.at, "the file has more than %d tokens", MAX_TOKENS);
  *OPW_PUSH(list->scope, list->tokens, list->count) = token;
  if (token.kind == OPW_CODE_SIGN) pair_brackets(list, *token.text);
}

const opw_code_token *opw_code_finish(opw_code_list *list, opw_place at) {
  if (!list->count) add_margin(list, at);
  add_margin(list, at);
  return list->tokens + MARGIN;
}

static bool in_word(char c) { return isalnum((unsigned char)c) || c == '_' || c & 0x80; }

static bool in_number(const char *c) {
  return in_word(*c) || *c == '.' || (*c == '\'' && isxdigit((unsigned char)c[1])) ||
         ((*c == '+' || *c == '-') && tolower((unsigned char)c[-1]) == 'e');
}

void opw_scan_plain(opw_scope *scope, const char **cursor, opw_code_token *token) {
  static const char *const signs[] = {"(",  ")",  ",",  ";",  "...", ".",  "::", "->", "##",
                                      "==", "!=", "<=", ">=", "&&",  "||", "<<", ">>", "{",
                                      "}",  "[",  "]",  "=",  "*",   "&",  "+",  "-"};
  const char *start = *cursor;
  const char *end = start + 1;
  if (isdigit((unsigned char)start[*start == '.'])) {
    token->kind = OPW_CODE_NUMBER;
    while (in_number(end)) end++;
  } else if (in_word(*start)) {
    token->kind = OPW_CODE_WORD;
    while (in_word(*end)) end++;
  } else {
    token->kind = OPW_CODE_SIGN;
    for (int i = 0; i < OPW_COUNT(signs); i++) {
      if (*signs[i] != *start || !opw_starts_with(start, signs[i])) continue;
      token->text = signs[i];
      *cursor += strlen(signs[i]);
      return;
    }
  }
  token->text = opw_copy(scope, start, (size_t)(end - start));
  *cursor = end;
}
