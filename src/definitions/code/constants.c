#include "definitions/code/constants.h"

#include <string.h>

enum { MAX_DEPTH = 32, LONGEST_DECLARATION = 16, LONGEST_VALUE = 256 };

typedef struct {
  const opw_constants *constants;
  const opw_code_token *next; /* after a failure, its cause */
  opw_text text;
  int depth;
} reader;

/* What TensorFlow's headers offer to .Attr(). */
static const char *const tensorflow_texts[][2] = {
    {"GetPaddingAttrString", "padding: {'SAME', 'VALID'}"},
    {"GetPaddingAttrStringWithExplicit", "padding: {'SAME', 'VALID', 'EXPLICIT'}"},
    {"GetExplicitPaddingsAttrString", "explicit_paddings: list(int) = []"},
    {"GetMirrorPadModeAttrString", "mode: {'REFLECT', 'SYMMETRIC'}"},
    {"GetConvnetDataFormatAttrString", "data_format: {'NHWC', 'NCHW'} = 'NHWC'"},
    {"GetConvnet3dDataFormatAttrString", "data_format: {'NDHWC', 'NCDHW'} = 'NDHWC'"},
    {"GetConvnetDataFormat2D3DAttrString",
     "data_format: {'NHWC', 'NCHW', 'NDHWC', 'NCDHW'} = 'NHWC'"},
    {"GetConvnetFilterFormatAttrString", "filter_format: {'HWIO', 'OIHW'} = 'HWIO'"},
    {"GetConvnet3dFilterFormatAttrString", "filter_format: {'DHWIO', 'OIDHW'} = 'DHWIO'"},
};

static bool read_sum(reader *r);

/* `open` is the bracket of a call, or one by itself. */
static bool read_bracketed(reader *r, const opw_code_token *open, const char *function) {
  r->next = open + 1;
  bool sound = read_sum(r);
  while (sound && strcmp(function, "StrCat") == 0 && opw_code_is(r->next, ",")) {
    r->next++;
    sound = read_sum(r);
  }
  const bool has_options = strcmp(function, "schema") == 0 && opw_code_is(r->next, ",");
  if (!sound || (r->next != open + open->span && !has_options)) return false;
  r->next = opw_code_skip(open);
  return true;
}

static bool read_call(reader *r, const opw_code_token *name) {
  for (int i = 0; i < OPW_COUNT(tensorflow_texts); i++) {
    if (!opw_code_is(name, tensorflow_texts[i][0])) continue;
    opw_text_add(&r->text, "%s", tensorflow_texts[i][1]);
    r->next = opw_code_skip(name + 1);
    return true;
  }
  return opw_code_among(
             name, "schema TORCH_SELECTIVE_SCHEMA TORCH_SELECTIVE_NAME string StrCat dedent") &&
         read_bracketed(r, name + 1, name->text);
}

static bool read_term(reader *r) {
  if (opw_code_is(r->next, "(")) return read_bracketed(r, r->next, "");
  r->next += opw_code_is(r->next, "::");
  while (r->next->kind == OPW_CODE_WORD &&
         (opw_code_is(r->next + 1, "::") || opw_code_is(r->next, "textwrap")) && r->next[1].kind)
    r->next += 2;
  const opw_code_token *token = r->next;
  if (token->kind == OPW_CODE_WORD && opw_code_is(token + 1, "(")) return read_call(r, token);
  const opw_constant *constant = opw_find_constant(r->constants, token);
  const char *text = constant                         ? constant->text
                     : token->kind == OPW_CODE_STRING ? token->text
                                                      : NULL;
  if (!text) return false;
  opw_text_add(&r->text, "%s", text);
  r->next++;
  return true;
}

static bool read_sum(reader *r) {
  if (++r->depth > MAX_DEPTH) return false;
  for (;; r->next++) {
    if (!read_term(r)) return false;
    if (opw_code_is(r->next, ".") && opw_code_among(r->next + 1, "c_str data") &&
        r->next[2].span == 1)
      r->next += 4;
    if (!opw_code_is(r->next, "+")) break;
  }
  r->depth--;
  return true;
}

static bool read_argument(reader *r) { return read_sum(r) && opw_code_among(r->next, ", ) ] }"); }

const char *opw_known_text(const opw_constants *constants, const opw_code_token *first) {
  reader r = {constants, first, opw_text_new(constants->scope)};
  return read_argument(&r) && !opw_find_doubt(first, first, r.next) ? r.text.chars : NULL;
}

const char *opw_text_argument(const opw_constants *constants, const opw_code_token *first) {
  opw_scope *scope = constants->scope;
  reader r = {constants, first, opw_text_new(scope)};
  const bool sound = read_argument(&r);
  opw_check_decided(scope, first - 1, first, r.next + 1);
  if (sound) return r.text.chars;
  if (r.next->kind == OPW_CODE_FAULT) opw_raise(scope, r.next->at, "%s", r.next->text);
  if (r.next->kind != OPW_CODE_WORD)
    opw_raise(scope, r.next->at, "'%.100s' is not worked out here; write just text in quotes",
              r.next->text);
  opw_raise(scope, r.next->at, "'%.100s' is not text that this file defines; write the text here%s",
            r.next->text,
            constants->has_macros ? " or, if it is a macro, copy its #define into the file" : "");
}

opw_constant *opw_set_constant(opw_constants *constants, const char *name,
                               const opw_code_token *first, const opw_code_token *end) {
  opw_constant *constant = OPW_NEW(constants->scope, opw_constant, 1);
  if (first) {
    reader r = {constants, first, opw_text_new(constants->scope)};
    const bool known = read_sum(&r) && r.next == end && !opw_find_doubt(first - 1, first, end);
    *constant = (opw_constant){known ? r.text.chars : NULL, first, end};
  }
  opw_table_put(constants->scope, &constants->names, name, constant);
  return constant;
}

const opw_constant *opw_find_constant(const opw_constants *constants, const opw_code_token *name) {
  const opw_constant *constant =
      name->kind == OPW_CODE_WORD ? opw_table_get(&constants->names, name->text) : NULL;
  return constant && constant->first && !(constant->expired && *constant->expired) ? constant
                                                                                   : NULL;
}

/* Tags are seldom declared const, and are as seldom changed. */
static bool is_declared_constant(const opw_code_token *name) {
  for (int i = 1; i < LONGEST_DECLARATION && name[-i].kind; i++) {
    if (opw_code_among(name - i, "; { } ( )")) break;
    if (opw_code_among(name - i, "const constexpr Tag")) return true;
  }
  return false;
}

void opw_note_cpp_constant(opw_constants *constants, const opw_code_token *token) {
  if (token->kind != OPW_CODE_WORD) return;
  const opw_constant *last = opw_table_get(&constants->names, token->text);
  const opw_code_token *after = opw_code_is(token + 1, "[") ? opw_code_skip(token + 1) : token + 1;
  const bool typed = (token[-1].kind == OPW_CODE_WORD && !opw_code_is(token - 1, "return")) ||
                     opw_code_among(token - 1, "* & >");
  if (!opw_code_is(after, "=") && !(typed && opw_code_among(after, ", ) : ; { ("))) return;
  const opw_code_token *first = after + opw_code_is(after, "=");
  const opw_code_token *end = first;
  while (end->kind && end - first < LONGEST_VALUE && !opw_code_among(end, "; )"))
    end = opw_code_skip(end);
  const bool rivalled = last && (token->branch || (last->first && last->first->branch));
  if (typed && first < end && opw_code_is(end, ";") && !rivalled && is_declared_constant(token)) {
    opw_set_constant(constants, token->text, first, end);
  } else if (last) {
    opw_set_constant(constants, token->text, NULL, NULL);
  }
}
