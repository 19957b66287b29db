/* Numbers, characters and strings as they are written. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "compiler/read/reader.h"

static opw_inst *real_literal(reader *r, const c_token *token) {
  char *suffix = NULL;
  const double value = strtod(token->text, &suffix);
  if (!*suffix) return opw_emit_constant(r->p, OPW_F64, value);
  if (strcasecmp(suffix, "f") == 0)
    return opw_emit_constant(r->p, OPW_F32, strtof(token->text, NULL));
  /* gcc writes DBL_MAX and its like as ((double)1.8e308L). */
  const bool cast =
      token - r->tokens > 1 && strcmp(token[-2].text, "double") == 0 && *token[-1].text == ')';
  if (!cast || strcasecmp(suffix, "l") != 0)
    c_refuse(r, "the number %.60s is no float or double", token->text);
  return opw_emit_constant(r->p, OPW_F64, (double)strtold(token->text, NULL));
}

static opw_inst *integer_literal(reader *r, const char *text) {
  const bool binary = strncasecmp(text, "0b", 2) == 0;
  char *suffix = NULL;
  errno = 0;
  const uint64_t value = strtoull(text + (binary ? 2 : 0), &suffix, binary ? 2 : 0);
  const bool is_unsigned = strpbrk(suffix, "uU");
  const bool may_be_unsigned = is_unsigned || *text == '0';
  if (errno || suffix[strspn(suffix, "uUlL")] || (value > INT64_MAX && !may_be_unsigned))
    c_refuse(r, "the number %.60s has no type that fits", text);
  opw_number type = is_unsigned || value > INT64_MAX ? OPW_U64 : OPW_I64;
  if (!strpbrk(suffix, "lL") && value <= (may_be_unsigned ? UINT32_MAX : INT32_MAX))
    type = is_unsigned || value > INT32_MAX ? OPW_U32 : OPW_I32;
  return opw_emit_integer(r->p, type, (int64_t)value);
}

static opw_inst *character_literal(reader *r, const char *text) {
  static const char escapes[] = "0nt\\'";
  static const char meanings[] = "\0\n\t\\'";
  const char *escape = text[1] == '\\' && strlen(text) == 4 ? strchr(escapes, text[2]) : NULL;
  if (!escape && (strlen(text) != 3 || text[1] & 0x80))
    c_refuse(r, "it has the character %.60s", text);
  return opw_emit_integer(r->p, OPW_I32, escape ? meanings[escape - escapes] : text[1]);
}

/* It stays as the user wrote it, so that the C compiler makes the same of it. */
const char *c_read_string(reader *r) {
  opw_words pieces = {0};
  while (c_peek(r)->kind == C_STRING) opw_words_add(r->scope, &pieces, c_next(r)->text);
  if (!pieces.count) c_refuse(r, "a message is not written out in quotes");
  return opw_words_join(r->scope, pieces, " ");
}

c_value c_read_literal(reader *r) {
  if (c_peek(r)->kind == C_STRING) {
    const opw_inst model = {IR_POINTER, CHAR_MIN ? OPW_I8 : OPW_U8, .integer = OPW_NO_SLOT,
                            .text = c_read_string(r)};
    return c_point_at(r, c_scalar(r, model.type), opw_emit_like(r->p, &model));
  }
  const c_token *token = c_next(r);
  if (token->kind == C_CHARACTER) return c_number(r, character_literal(r, token->text));
  const bool real = strpbrk(token->text, strncasecmp(token->text, "0x", 2) == 0 ? ".pP" : ".eE");
  return c_number(r, real ? real_literal(r, token) : integer_literal(r, token->text));
}
