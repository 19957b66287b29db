#include "build/c_text.h"

#include <string.h>

const char *opw_c_bytes(opw_scope *scope, opw_bytes bytes) {
  opw_text literal = opw_text_new(scope);
  opw_text_add(&literal, "\"");
  for (size_t i = 0; i < bytes.size; i++) {
    const unsigned char c = (unsigned char)bytes.data[i];
    if (c == '\n') {
      opw_text_add(&literal, i + 1 < bytes.size ? "\\n\"\n    \"" : "\\n");
    } else if (c < ' ' || c > '~') {
      opw_text_add(&literal, "\\%03o", c);
    } else {
      if (c == '"' || c == '\\' || c == '?') opw_text_add_bytes(&literal, "\\", 1);
      opw_text_add_bytes(&literal, &bytes.data[i], 1);
    }
  }
  opw_text_add(&literal, "\"");
  return literal.chars;
}

const char *opw_c_string(opw_scope *scope, const char *text) {
  return text ? opw_c_bytes(scope, (opw_bytes){text, strlen(text)}) : "NULL";
}

const char *opw_c_comment(opw_scope *scope, const char *text) {
  opw_text comment = opw_text_new(scope);
  for (const char *c = text; *c; c++) {
    opw_text_add_bytes(&comment, (unsigned char)*c < ' ' ? " " : c, 1);
    const bool pair = (c[0] == '*' && c[1] == '/') || (c[0] == '/' && c[1] == '*');
    if (pair || (c[0] == '?' && c[1] == '?')) opw_text_add_bytes(&comment, " ", 1);
  }
  return comment.chars;
}
