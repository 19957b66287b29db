/* The condition of an #if, as far as the file's own macros decide it. */
#include <stdlib.h>
#include <string.h>

#include "definitions/code/preprocessor.h"

enum { MAX_DEPTH = 64 };

typedef struct {
  bool known;
  int64_t number;
} value;

typedef struct {
  const opw_expander *expander;
  const opw_code_token *next, *end;
  int depth;
  bool failed;
} parser;

static const value unknown = {false};
static value known(int64_t number) { return (value){true, number}; }

opw_verdict opw_is_defined(const opw_expander *e, const char *name) {
  const opw_macro *macro = opw_table_get(&e->macros, name);
  if (!macro) return strcmp(name, "__cplusplus") == 0 ? OPW_YES : OPW_UNDECIDED;
  if (macro->branch && macro->branch->closed) return OPW_UNDECIDED;
  return macro->defined ? OPW_YES : OPW_NO;
}

static bool accept(parser *p, const char *sign) {
  const bool seen = p->next < p->end && opw_code_is(p->next, sign);
  p->next += seen;
  return seen;
}

static value read_choice(parser *p);

static value read_atom(parser *p) {
  const opw_code_token *token = p->next++;
  if (token->kind == OPW_CODE_NUMBER) {
    char *end = NULL;
    const uint64_t number = strtoull(token->text, &end, 0);
    return token->doubtful || end[strspn(end, "uUlL")] || number > INT64_MAX
               ? unknown
               : known((int64_t)number);
  }
  p->failed |= token->kind != OPW_CODE_WORD;
  for (int open = accept(p, "("); open && p->next < p->end; p->next++) /* a header's macro */
    open += opw_code_is(p->next, "(") - opw_code_is(p->next, ")");
  if (token->doubtful) return unknown;
  if (opw_code_among(token, "true false")) return known(*token->text == 't');
  return opw_is_defined(p->expander, token->text) == OPW_NO ? known(0) : unknown;
}

static value read_unary(parser *p) {
  p->failed |= p->next == p->end || p->depth >= MAX_DEPTH;
  if (p->failed) return unknown;
  const char sign = *p->next->text;
  value v;
  p->depth++;
  if (accept(p, "(")) {
    v = read_choice(p);
    p->failed |= !accept(p, ")");
  } else if (accept(p, "!") || accept(p, "not") || accept(p, "-") || accept(p, "+") ||
             accept(p, "~")) {
    v = read_unary(p);
    if (sign == '-') v.number = (int64_t)(0 - (uint64_t)v.number);
    if (sign == '~') v.number = ~v.number;
    if (sign == '!' || sign == 'n') v.number = !v.number;
  } else {
    v = read_atom(p);
  }
  p->depth--;
  return v;
}

/* One side may be enough. */
static value join(value a, bool either, value b) {
  if ((a.known && !!a.number == either) || (b.known && !!b.number == either)) return known(either);
  return a.known && b.known ? known(!either) : unknown;
}

static value apply(int64_t a, const char *sign, int64_t b) {
  int64_t result = 0;
  if (opw_is_among(sign, "<< >>")) {
    if (a < 0 || b < 0 || b > 62) return unknown;
    return *sign == '>' ? known(a >> b) : apply(a, "*", (int64_t)1 << b);
  }
  switch (*sign) {
    case '+': return __builtin_add_overflow(a, b, &result) ? unknown : known(result);
    case '-': return __builtin_sub_overflow(a, b, &result) ? unknown : known(result);
    case '*': return __builtin_mul_overflow(a, b, &result) ? unknown : known(result);
    case '/': return b > 0 ? known(a / b) : unknown;
    case '%': return b > 0 ? known(a % b) : unknown;
    case '&': return known(a & b);
    case '|': return known(a | b);
    case '^': return known(a ^ b);
    case '<': return known(sign[1] ? a <= b : a < b);
    case '>': return known(sign[1] ? a >= b : a > b);
    default: return known((a == b) == (*sign == '='));
  }
}

static value read_binary(parser *p, int level) {
  static const char *const levels[] = {"|| or", "&& and",    "|",     "^",   "&",
                                       "== !=", "< <= > >=", "<< >>", "+ -", "* / %"};
  if (level == OPW_COUNT(levels)) return read_unary(p);
  value left = read_binary(p, level + 1);
  while (!p->failed && p->next < p->end && opw_code_among(p->next, levels[level])) {
    const char *sign = p->next++->text;
    const value right = read_binary(p, level + 1);
    left = level < 2                   ? join(left, level == 0, right)
           : left.known && right.known ? apply(left.number, sign, right.number)
                                       : unknown;
  }
  return left;
}

static value read_choice(parser *p) {
  const value test = read_binary(p, 0);
  if (p->failed || !accept(p, "?")) return test;
  p->depth++;
  const value yes = read_choice(p);
  p->failed |= !accept(p, ":");
  const value no = read_choice(p);
  p->depth--;
  return !test.known ? unknown : test.number ? yes : no;
}

/* In place, and before the names are expanded. */
static int replace_defined(const opw_expander *e, opw_code_tokens line) {
  static const char *const numbers[] = {[OPW_NO] = "0", [OPW_YES] = "1", [OPW_UNDECIDED] = "?"};
  int count = 0;
  for (int i = 0; i < line.count; i++) {
    opw_code_token token = line.items[i];
    const int bracketed = i + 3 < line.count && opw_code_is(&line.items[i + 1], "(");
    if (opw_code_is(&token, "defined") && i + 1 < line.count) {
      token.kind = OPW_CODE_NUMBER;
      token.text = numbers[opw_is_defined(e, line.items[i + 1 + bracketed].text)];
      i += 1 + 2 * bracketed;
    }
    line.items[count++] = token;
  }
  return count;
}

opw_verdict opw_decide(opw_expander *e, opw_code_tokens condition) {
  condition.count = replace_defined(e, condition);
  e->in_condition = true;
  const opw_code_tokens tokens = opw_expand_alone(e, condition);
  e->in_condition = false;
  if (!tokens.count) return OPW_UNDECIDED;
  parser p = {e, tokens.items, tokens.items + tokens.count};
  const value result = read_choice(&p);
  if (p.failed || p.next < p.end || !result.known) return OPW_UNDECIDED;
  return result.number ? OPW_YES : OPW_NO;
}
