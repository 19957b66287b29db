#include "models/caffe/prototxt.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "support/source.h"

enum { LARGEST_FILE = 64 << 20, DEEPEST = 32, LONGEST_WORD = 200 };

typedef struct {
  opw_scope *scope;
  opw_source source;
  const char *at;
} reader;

/* Passes spaces and comments. */
static char peek(reader *r) {
  for (;; r->at += strcspn(r->at, "\r\n")) {
    r->at += strspn(r->at, " \t\r\n\f\v");
    if (*r->at != '#') return *r->at;
  }
}

static bool accept(reader *r, char mark) {
  if (peek(r) != mark) return false;
  r->at++;
  return true;
}

static opw_place here(reader *r) {
  peek(r);
  return opw_source_place(&r->source, r->at);
}

static _Noreturn void expected(reader *r, const char *what) {
  const opw_place at = here(r);
  if (!*r->at) opw_raise(r->scope, at, "expected %s, but the file ends; is it cut short?", what);
  if (isprint((unsigned char)*r->at))
    opw_raise(r->scope, at, "expected %s, but found '%c'", what, *r->at);
  opw_raise(r->scope, at, "expected %s, but found the byte 0x%02x; outside quotes a net is ASCII",
            what, (unsigned char)*r->at);
}

/* Letters, digits and any of `marks`. */
static char *read_word(reader *r, const char *marks, const char *what) {
  const opw_place at = here(r);
  const char *start = r->at;
  while (*r->at && (isalnum((unsigned char)*r->at) || strchr(marks, *r->at))) r->at++;
  if (r->at == start) expected(r, what);
  if (r->at - start > LONGEST_WORD)
    opw_raise(r->scope, at, "this word is longer than the limit of %d letters", LONGEST_WORD);
  return opw_copy(r->scope, start, (size_t)(r->at - start));
}

static opw_value read_strings(reader *r) {
  const opw_place start = here(r);
  opw_text text = opw_text_new(r->scope);
  while (peek(r) == '"' || *r->at == '\'') {
    const opw_place at = here(r);
    const char *piece = opw_read_quoted(r->scope, &r->at, at);
    if (!piece) opw_raise(r->scope, at, "this text has no closing quote on its line");
    opw_text_add_bytes(&text, piece, strlen(piece));
  }
  if (!opw_is_utf8(text.chars))
    opw_raise(r->scope, start, "this text is not UTF-8; save the file as UTF-8");
  return opw_string(text.chars);
}

static opw_value read_scalar(reader *r) {
  if (peek(r) == '"' || *r->at == '\'') return read_strings(r);
  const opw_place at = here(r);
  const char *word = read_word(r, "_.+-", "a value");
  if (opw_is_among(word, "true True false False")) return opw_flag(tolower(*word) == 't');
  if (opw_is_identifier(word) && !opw_is_among(word, "inf infinity nan Inf Infinity NaN"))
    return opw_string(word);
  char *end = NULL;
  errno = 0;
  const int64_t integer = strtoll(word, &end, 0);
  if (!*end && !errno) return opw_int(integer);
  const double real = strtod(word, &end);
  if (end == word || (*end && !opw_is_among(end, "f F")))
    opw_raise(r->scope, at, "%s is not a number; text goes in quotes", word);
  return opw_float(real);
}

static void read_fields(reader *r, opw_field *message, char closer, int depth);

static opw_field *read_value(reader *r, opw_field head, bool has_colon, int depth) {
  opw_field *field = OPW_NEW(r->scope, opw_field, 1);
  *field = head;
  if (peek(r) == '{' || *r->at == '<') {
    if (depth == DEEPEST)
      opw_raise(r->scope, here(r), "messages are nested more than %d deep", DEEPEST);
    read_fields(r, field, *r->at++ == '{' ? '}' : '>', depth + 1);
    return field;
  }
  if (!has_colon) expected(r, opw_format(r->scope, "':' or '{' after '%s'", head.name));
  field->value = read_scalar(r);
  return field;
}

/* Gives the link that the next field goes in. */
static opw_field **read_field(reader *r, opw_field **link, int depth) {
  opw_field head = {.at = here(r)};
  if (isdigit((unsigned char)*r->at)) expected(r, "a field's name");
  head.name = read_word(r, "_", "a field's name");
  const bool has_colon = accept(r, ':');
  head.listed = accept(r, '[');
  if (head.listed && accept(r, ']')) return link;
  do {
    *link = read_value(r, head, has_colon, depth);
    link = &(*link)->next;
  } while (head.listed && accept(r, ','));
  if (head.listed && !accept(r, ']')) expected(r, "',' or ']'");
  return link;
}

static void read_fields(reader *r, opw_field *message, char closer, int depth) {
  for (opw_field **link = &message->first; !accept(r, closer);) {
    if (!*r->at) {
      expected(r, opw_format(r->scope, "the '%c' that closes '%s' of line %d", closer,
                             message->name, message->at.line));
    }
    link = read_field(r, link, depth);
    if (!accept(r, ',')) accept(r, ';');
  }
}

const opw_field *opw_read_prototxt(opw_scope *scope, const char *path) {
  reader r = {scope, opw_source_open(scope, path, opw_read_file(scope, path, LARGEST_FILE))};
  r.at = r.source.text;
  opw_field *top = OPW_NEW(scope, opw_field, 1);
  *top = (opw_field){"net", {.file = path}};
  opw_limit_memory(scope, path, OPW_MAX_READING_BYTES);
  read_fields(&r, top, '\0', 0);
  opw_lift_memory_limit(scope);
  return top;
}

const opw_field *opw_find_field(const opw_field *field, const char *name) {
  while (field && strcmp(field->name, name) != 0) field = field->next;
  return field;
}

const opw_field *opw_only_field(opw_scope *scope, const opw_field *message, const char *name) {
  const opw_field *field = opw_find_field(message->first, name);
  const opw_field *again = field ? opw_find_field(field->next, name) : NULL;
  if (again) opw_raise(scope, again->at, "'%s' is given twice in one %s", name, message->name);
  return field;
}

const char *opw_field_text(opw_scope *scope, const opw_field *field) {
  if (field->value.kind != OPW_STRING || !field->value.list.count)
    opw_raise(scope, field->at, "'%s' must be a name, in quotes", field->name);
  return field->value.list.text;
}

int64_t opw_field_int(opw_scope *scope, const opw_field *field) {
  if (field->value.kind != OPW_INT)
    opw_raise(scope, field->at, "'%s' must be a whole number", field->name);
  return field->value.integer;
}

const opw_field *opw_field_message(opw_scope *scope, const opw_field *field) {
  if (field->value.kind != OPW_NONE)
    opw_raise(scope, field->at, "'%s' must be a message, as in %s { ... }", field->name,
              field->name);
  return field;
}
