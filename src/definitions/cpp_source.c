#include "definitions/cpp_source.h"

#include <ctype.h>
#include <string.h>

static bool has_part(const char *text, opw_words parts, bool at_start) {
  for (int i = 0; i < parts.count; i++) {
    if (at_start ? opw_starts_with(text, parts.items[i]) : !!strstr(text, parts.items[i]))
      return true;
  }
  return false;
}

static bool is_foreign_macro(const opw_code_token *token) {
  /* The frameworks' own, and FBGEMM's, which define no operator. */
  static const char *const known[] = {"REGISTER_KERNEL_BUILDER",
                                      "REGISTER_XLA_OP",
                                      "REGISTER_OP_GRADIENT",
                                      "REGISTER_OP_NO_GRADIENT",
                                      "REGISTER_NO_GRADIENT_OP",
                                      "REGISTER_GRADIENT_OP",
                                      "TF_CALL_",
                                      "TF_DISALLOW_",
                                      "TORCH_CHECK",
                                      "TORCH_LIBRARY",
                                      "DISPATCH_TO_",
                                      "C10_"};
  if (token->kind != OPW_CODE_WORD || !opw_code_among(token + 1, "( ; }") ||
      (token[-1].kind && token[-1].kind != OPW_CODE_INCLUDE &&
       !opw_code_among(token - 1, "; { } )")) ||
      (token[1].span && opw_code_is(opw_code_skip(token + 1), "{")))
    return false;
  for (const char *c = token->text; *c; c++) {
    if (islower((unsigned char)*c)) return false;
  }
  return !has_part(token->text, OPW_WORDS(known), true);
}

/* The rest add something to an operator, or have nothing to do with one. */
static bool seems_to_define(const opw_code_token *name, bool surely) {
  static const char *const additions[] = {"KERNEL", "DISPATCH", "IMPL", "CHECK", "ASSERT", "LOG_"};
  for (int i = 2; i <= name[1].span; i++) {
    if (name[i].kind == OPW_CODE_STRING && strstr(name[i].text, "->")) return true;
  }
  if (has_part(name->text, OPW_WORDS(additions), false)) return false;
  return surely || strstr(name->text, "_OP") ||
         (name[1].span && isupper((unsigned char)*name[2].text));
}

static void refuse(opw_scope *scope, void *data) {
  const opw_code_token *token = data;
  opw_raise(scope, token->at,
            token->kind == OPW_CODE_INCLUDE
                ? "#include is not followed; copy the text of %.100s here"
                : "%.100s is not a macro that this file defines; copy its #define into the file",
            token->text);
}

const opw_code_token *opw_report_unfollowed(opw_import *import, const opw_code_token *token,
                                            bool surely) {
  const bool included = token->kind == OPW_CODE_INCLUDE;
  if (included ? !surely && !strstr(token->text, ".inc") && !strstr(token->text, ".def")
               : !is_foreign_macro(token))
    return token;
  const opw_code_token *end = !included && token[1].span ? opw_code_skip(token + 1) : token + 1;
  if (included || seems_to_define(token, surely)) {
    opw_import_expect(import, opw_code_excerpt(import->scope, token, end));
    opw_import_try(import, refuse, (void *)token);
  } else if (opw_import_first_mention(import, token->text)) {
    opw_warn(import->warnings, token->at,
             "%.100s is not a macro that this file defines, and is taken to define no operator",
             token->text);
  }
  return end;
}

void opw_report_branch(opw_import *import, const opw_code_token *token) {
  const opw_branch *branch = token->branch;
  if (branch && opw_import_first_mention(import, branch->directive))
    opw_warn(import->warnings, (opw_place){token->at.file, branch->line},
             "the file does not decide '%s', so the operators of each branch are read",
             branch->directive);
}
