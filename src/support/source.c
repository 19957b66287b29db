#include "support/source.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

opw_source opw_source_open(opw_scope *scope, const char *file, opw_bytes bytes) {
  static const char mark[] = "\xef\xbb\xbf";
  if (strlen(bytes.data) != bytes.size)
    opw_raise(scope, (opw_place){.file = file},
              "this has NUL bytes; the file must be text, saved as UTF-8");
  const char *text = bytes.data + (opw_starts_with(bytes.data, mark) ? strlen(mark) : 0);
  return (opw_source){scope, text, text, {file, 1, 1}};
}

opw_place opw_source_place(opw_source *source, const char *position) {
  for (; source->seen < position; source->seen++) {
    const bool ends_line =
        source->seen[0] == '\n' || (source->seen[0] == '\r' && source->seen[1] != '\n');
    source->place.column = ends_line ? 1 : source->place.column + 1;
    source->place.line += ends_line;
  }
  return source->place;
}

static unsigned read_digits(const char **cursor, int base, size_t most) {
  char digits[9] = {0};
  const size_t count =
      strspn(strncpy(digits, *cursor, most), base == 8 ? "01234567" : "0123456789abcdefABCDEF");
  *cursor += count;
  digits[count] = '\0';
  return (unsigned)strtoul(digits, NULL, base);
}

void opw_add_character(opw_text *text, unsigned code, opw_place at) {
  enum { PLANE = 0x10000 };
  opw_scope *scope = text->scope;
  const char *escaped = code < PLANE
                            ? opw_format(scope, "\"\\u%04x\"", code)
                            : opw_format(scope, "\"\\u%04x\\u%04x\"",
                                         0xd800 + ((code - PLANE) >> 10), 0xdc00 + code % 1024);
  json_t *decoded = code < 17 * PLANE ? json_loads(escaped, JSON_DECODE_ANY, NULL) : NULL;
  char character[8] = {0};
  if (decoded) strncpy(character, json_string_value(decoded), sizeof character - 1);
  json_decref(decoded);
  if (!*character) opw_raise(scope, at, "U+%04X is not a character", code);
  opw_text_add(text, "%s", character);
}

void opw_read_escape(opw_text *text, const char **cursor, opw_place at) {
  static const char letters[] = "abfnrtv";
  const char letter = **cursor;
  if (letter == 'u' || letter == 'U') {
    const char *digits = ++*cursor;
    const int count = letter == 'u' ? 4 : 8;
    const unsigned code = read_digits(cursor, 16, (size_t)count);
    if (*cursor - digits < count)
      opw_raise(text->scope, at, "\\%c needs %d hexadecimal digits", letter, count);
    opw_add_character(text, code, at);
    return;
  }
  const bool octal = letter >= '0' && letter <= '7';
  *cursor += !octal;
  char byte = letter;
  if (octal || letter == 'x') byte = (char)read_digits(cursor, octal ? 8 : 16, octal ? 3 : 2);
  if (strchr(letters, letter)) byte = "\a\b\f\n\r\t\v"[strchr(letters, letter) - letters];
  if (letter == '\r' && **cursor == '\n') ++*cursor;
  if (letter == '\r' || letter == '\n') return; /* the text goes on in the next line */
  if (!byte) opw_raise(text->scope, at, "text cannot hold a NUL character");
  opw_text_add_bytes(text, &byte, 1);
}

char *opw_read_quoted(opw_scope *scope, const char **cursor, opw_place at) {
  opw_text text = opw_text_new(scope);
  const char quote = **cursor;
  const char *c = *cursor + 1;
  while (*c != quote) {
    if (!*c || *c == '\n') return NULL;
    if (*c++ == '\\' && *c) {
      opw_read_escape(&text, &c, at);
    } else {
      opw_text_add_bytes(&text, c - 1, 1);
    }
  }
  *cursor = c + 1;
  return text.chars;
}

const char *opw_quote(opw_scope *scope, const char *text, char quote) {
  opw_text quoted = opw_text_new(scope);
  opw_text_add_bytes(&quoted, &quote, 1);
  for (const char *c = text; *c; c++) {
    if (*c == '\n' || *c == '\t') {
      opw_text_add(&quoted, *c == '\n' ? "\\n" : "\\t");
    } else if (iscntrl((unsigned char)*c)) {
      opw_text_add(&quoted, "\\%03o", *c);
    } else {
      if (*c == quote || *c == '\\') opw_text_add_bytes(&quoted, "\\", 1);
      opw_text_add_bytes(&quoted, c, 1);
    }
  }
  opw_text_add_bytes(&quoted, &quote, 1);
  return quoted.chars;
}

bool opw_is_utf8(const char *text) {
  json_t *checked = json_string(text);
  const bool sound = checked;
  json_decref(checked);
  return sound;
}
