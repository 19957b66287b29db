/* Expressions, from loosest to tightest: or, and, not, comparisons, + -, * / %, sign, atoms. */
#include <strings.h>

#include "schema/rules/parse.h"

enum { MAX_WEIGHT = 512, MAX_DEPTH = 32 };

typedef struct {
  const char *token;
  opw_operation op;
} spelling;

static opw_expr *parse_or(opw_lexer *lexer);

opw_expr *opw_expr_new(opw_scope *scope, opw_operation op, opw_place at, opw_expr *left,
                       opw_expr *right) {
  opw_expr *expr = OPW_NEW(scope, opw_expr, 1);
  *expr = (opw_expr){.op = op, .left = left, .right = right, .at = at};
  expr->weight = 1 + (left ? left->weight : 0) + (right ? right->weight : 0);
  if (expr->weight > MAX_WEIGHT) {
    opw_raise(scope, at, "the expression has more than %d parts; name some with let:", MAX_WEIGHT);
  }
  return expr;
}

static opw_expr *constant(opw_lexer *lexer, opw_place at, opw_kind type, opw_slot value) {
  opw_expr *expr = opw_expr_new(lexer->scope, OPW_CONSTANT, at, NULL, NULL);
  expr->type = type;
  expr->constant = value;
  return expr;
}

static opw_expr *parse_nested(opw_lexer *lexer, opw_expr *parse(opw_lexer *)) {
  if (++lexer->depth > MAX_DEPTH) {
    opw_raise(lexer->scope, opw_lexer_place(lexer),
              "the expression nests more than %d deep; name some parts with let:", MAX_DEPTH);
  }
  opw_expr *expr = parse(lexer);
  lexer->depth--;
  return expr;
}

static opw_expr *parse_call(opw_lexer *lexer, const char *name, opw_place at) {
  static const char *const names[] = {"min", "max", "cdiv", "len", "sum", "has"};
  static const struct {
    opw_operation of_one, of_two; /* 0 where it takes no such count */
    const char *form;
  } functions[] = {
      {OPW_LIST_MIN, OPW_MIN, "min(a, b, ...) or min(list)"},
      {OPW_LIST_MAX, OPW_MAX, "max(a, b, ...) or max(list)"},
      {0, OPW_CDIV, "cdiv(a, b)"},
      {OPW_LEN, 0, "len(list)"},
      {OPW_LIST_SUM, 0, "sum(list)"},
      {OPW_HAS, 0, "has(name)"},
  };
  int which = 0;
  while (which < OPW_COUNT(names) && strcasecmp(name, names[which]) != 0) which++;
  if (which == OPW_COUNT(names)) {
    opw_raise(lexer->scope, at, "unknown function '%s'%s", name,
              opw_suggest(lexer->scope, name, OPW_WORDS(names)));
  }
  const opw_operation of_one = functions[which].of_one;
  const opw_operation of_two = functions[which].of_two;
  opw_expr *expr = parse_nested(lexer, parse_or);
  int count = 1;
  for (; opw_lexer_accept(lexer, ","); count++) {
    expr = opw_expr_new(lexer->scope, of_two, at, expr, parse_nested(lexer, parse_or));
  }
  opw_lexer_expect(lexer, ")");
  const bool fits = count == 1 ? of_one && expr->op == OPW_NAME : of_two && (count == 2 || of_one);
  if (!fits) opw_raise(lexer->scope, at, "%s is written %s", name, functions[which].form);
  if (of_one == OPW_HAS) {
    expr->op = OPW_HAS;
    return expr;
  }
  return count == 1 ? opw_expr_new(lexer->scope, of_one, at, expr, NULL) : expr;
}

static opw_expr *parse_word(opw_lexer *lexer, opw_place at) {
  const char *word = opw_lexer_take_text(lexer);
  if (opw_lexer_accept(lexer, "(")) return parse_call(lexer, word, at);
  opw_expr *name = opw_expr_new(lexer->scope, OPW_NAME, at, NULL, NULL);
  name->name = word;
  if (!opw_lexer_accept(lexer, "[")) return name;
  opw_expr *item = opw_expr_new(lexer->scope, OPW_ITEM, at, name, parse_nested(lexer, parse_or));
  opw_lexer_expect(lexer, "]");
  return item;
}

static opw_expr *parse_atom(opw_lexer *lexer) {
  const opw_place at = opw_lexer_place(lexer);
  if (opw_lexer_accept(lexer, "-")) {
    opw_expr *zero = constant(lexer, at, OPW_INT, (opw_slot){0});
    return opw_expr_new(lexer->scope, OPW_SUB, at, zero, parse_nested(lexer, parse_atom));
  }
  if (opw_lexer_accept(lexer, "(")) {
    opw_expr *inner = parse_nested(lexer, parse_or);
    opw_lexer_expect(lexer, ")");
    return inner;
  }
  if (opw_lexer_accept(lexer, "true")) return constant(lexer, at, OPW_FLAG, (opw_slot){1});
  if (opw_lexer_accept(lexer, "false")) return constant(lexer, at, OPW_FLAG, (opw_slot){0});
  switch (lexer->kind) {
    case OPW_TOKEN_INT:
      return constant(lexer, at, OPW_INT, (opw_slot){opw_lexer_take_int(lexer, false)});
    case OPW_TOKEN_FLOAT:
      return constant(lexer, at, OPW_FLOAT, (opw_slot){.real = opw_lexer_take_float(lexer)});
    case OPW_TOKEN_STRING:
      return constant(lexer, at, OPW_STRING, (opw_slot){.pointer = opw_lexer_take_text(lexer)});
    case OPW_TOKEN_WORD: return parse_word(lexer, at);
    default: opw_lexer_unexpected(lexer, "a name or a number");
  }
}

/* The operation that the next token spells, or 0. The list ends with a NULL token. */
static opw_operation accept_any(opw_lexer *lexer, const spelling *spellings) {
  while (spellings->token && !opw_lexer_accept(lexer, spellings->token)) spellings++;
  return spellings->op;
}

static opw_expr *parse_chain(opw_lexer *lexer, const spelling *spellings,
                             opw_expr *parse_operand(opw_lexer *)) {
  opw_expr *expr = parse_operand(lexer);
  for (opw_operation op; (op = accept_any(lexer, spellings));) {
    expr = opw_expr_new(lexer->scope, op, expr->at, expr, parse_operand(lexer));
  }
  return expr;
}

static opw_expr *parse_product(opw_lexer *lexer) {
  static const spelling spellings[] = {{"*", OPW_MUL}, {"/", OPW_DIV}, {"%", OPW_MOD}, {0}};
  return parse_chain(lexer, spellings, parse_atom);
}

static opw_expr *parse_sum(opw_lexer *lexer) {
  static const spelling spellings[] = {{"+", OPW_ADD}, {"-", OPW_SUB}, {0}};
  return parse_chain(lexer, spellings, parse_product);
}

/* 2 <= W <= 4 means 2 <= W and W <= 4. */
static opw_expr *parse_comparison(opw_lexer *lexer) {
  static const spelling spellings[] = {{"==", OPW_EQ},
                                       {"!=", OPW_NE},
                                       {"<", OPW_LT},
                                       {"<=", OPW_LE},
                                       {">", OPW_GT},
                                       {">=", OPW_GE},
                                       {0}};
  opw_expr *left = parse_sum(lexer);
  opw_expr *all = NULL;
  for (opw_operation op; (op = accept_any(lexer, spellings));) {
    opw_expr *right = parse_sum(lexer);
    opw_expr *one = opw_expr_new(lexer->scope, op, left->at, left, right);
    all = all ? opw_expr_new(lexer->scope, OPW_AND, all->at, all, one) : one;
    left = right;
  }
  if (opw_lexer_sees(lexer, "=")) opw_lexer_unexpected(lexer, "'=='");
  return all ? all : left;
}

static opw_expr *parse_not(opw_lexer *lexer) {
  const opw_place at = opw_lexer_place(lexer);
  if (!opw_lexer_accept(lexer, "not")) return parse_comparison(lexer);
  return opw_expr_new(lexer->scope, OPW_NOT, at, parse_nested(lexer, parse_not), NULL);
}

static opw_expr *parse_and(opw_lexer *lexer) {
  static const spelling spellings[] = {{"and", OPW_AND}, {0}};
  return parse_chain(lexer, spellings, parse_not);
}

static opw_expr *parse_or(opw_lexer *lexer) {
  static const spelling spellings[] = {{"or", OPW_OR}, {0}};
  return parse_chain(lexer, spellings, parse_and);
}

static opw_formula parse_formula(opw_lexer *lexer, opw_expr *parse(opw_lexer *)) {
  const char *start = lexer->start;
  opw_expr *expr = parse(lexer);
  return (opw_formula){expr, opw_copy(lexer->scope, start, (size_t)(lexer->previous_end - start))};
}

opw_formula opw_parse_size(opw_lexer *lexer) { return parse_formula(lexer, parse_sum); }
opw_formula opw_parse_condition(opw_lexer *lexer) { return parse_formula(lexer, parse_or); }

opw_formula opw_parse_rule(opw_scope *scope, const opw_entry *entry, const char *form) {
  opw_lexer lexer = opw_lexer_open(scope, entry->rule, entry->rule_at, form);
  const opw_formula formula = opw_parse_condition(&lexer);
  opw_lexer_expect_end(&lexer);
  return formula;
}
