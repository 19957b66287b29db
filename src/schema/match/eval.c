/* Expression evaluation, in checked 64-bit arithmetic. */
#include <math.h>
#include <string.h>

#include "schema/match/match.h"

static const char overflows[] = "overflows 64 bits";

static bool fail(opw_match *match, const char *fault) {
  match->fault = fault;
  return false;
}

int64_t opw_record(opw_trace *trace, opw_operation op, int64_t left, int64_t right) {
  if (left == OPW_UNKNOWN || right == OPW_UNKNOWN || trace->count == trace->room)
    return OPW_UNKNOWN;
  trace->terms[trace->count] = (opw_term){op, left, right};
  return opw_symbol(trace->given + trace->count++);
}

static bool calculate_with_symbol(opw_match *match, opw_operation op, int64_t left, int64_t right,
                                  int64_t *out) {
  if (!match->trace) return fail(match, overflows);
  if (right == 0 && (op == OPW_DIV || op == OPW_MOD || op == OPW_CDIV))
    return fail(match, "divides by zero");
  const bool additive = op == OPW_ADD || op == OPW_SUB;
  if ((additive && right == 0) || ((op == OPW_MUL || op == OPW_DIV) && right == 1)) {
    *out = left;
  } else if ((op == OPW_ADD && left == 0) || (op == OPW_MUL && left == 1)) {
    *out = right;
  } else {
    *out = opw_record(match->trace, op, left, right);
  }
  return true;
}

bool opw_calculate(opw_match *match, opw_operation op, int64_t left, int64_t right, int64_t *out) {
  if (OPW_UNLIKELY(opw_is_symbol(left) || opw_is_symbol(right))) {
    return calculate_with_symbol(match, op, left, right, out);
  }
  bool overflow = false;
  switch (op) {
    case OPW_ADD: overflow = __builtin_add_overflow(left, right, out); break;
    case OPW_SUB: overflow = __builtin_sub_overflow(left, right, out); break;
    case OPW_MUL: overflow = __builtin_mul_overflow(left, right, out); break;
    case OPW_MIN: *out = left < right ? left : right; break;
    case OPW_MAX: *out = left > right ? left : right; break;
    default: {
      if (right == 0) return fail(match, "divides by zero");
      const int64_t rest = left % right; /* C rounds towards zero; rules round down */
      const bool negative = rest != 0 && (rest < 0) != (right < 0);
      const int64_t floor = left / right - negative;
      *out = op == OPW_DIV    ? floor
             : op == OPW_CDIV ? floor + (rest != 0)
                              : rest + (negative ? right : 0);
    }
  }
  return !(overflow || opw_is_symbol(*out)) || fail(match, overflows);
}

static bool combine(opw_match *match, opw_kind type, opw_operation op, opw_slot left,
                    opw_slot right, opw_slot *out) {
  if (type != OPW_FLOAT)
    return opw_calculate(match, op, left.integer, right.integer, &out->integer);
  switch (op) {
    case OPW_ADD: out->real = left.real + right.real; break;
    case OPW_SUB: out->real = left.real - right.real; break;
    case OPW_MUL: out->real = left.real * right.real; break;
    case OPW_DIV: out->real = left.real / right.real; break;
    case OPW_MIN: out->real = fmin(left.real, right.real); break;
    default: out->real = fmax(left.real, right.real);
  }
  return true;
}

static opw_slot item_at(const opw_slot *list, int64_t index) {
  opw_slot item;
  memcpy(&item, (const char *)list->pointer + index * (int64_t)sizeof item, sizeof item);
  return item;
}

static bool eval_list_read(opw_match *match, const opw_expr *expr, opw_slot *out) {
  const opw_slot *list = &match->slots[expr->left->index];
  const int64_t count = list[1].integer;
  opw_slot index = {0};
  if (expr->right && !opw_eval(match, expr->right, &index)) return false;
  if (match->trace && (count == OPW_UNKNOWN_RANK || opw_is_symbol(index.integer))) {
    match->vague |= expr->type == OPW_FLOAT;
    out->integer = OPW_UNKNOWN;
    return true;
  }
  if (expr->op == OPW_LEN || (expr->op == OPW_LIST_SUM && count == 0)) {
    out->integer = count;
    return true;
  }
  if (index.integer < -count || index.integer >= count)
    return fail(match, "reads past a list's end");
  *out = item_at(list, index.integer + (index.integer < 0 ? count : 0));
  if (expr->op == OPW_ITEM) return true;
  const opw_operation op = expr->op == OPW_LIST_SUM   ? OPW_ADD
                           : expr->op == OPW_LIST_MIN ? OPW_MIN
                                                      : OPW_MAX;
  for (int64_t i = 1; i < count; i++) {
    if (!combine(match, expr->type, op, *out, item_at(list, i), out)) return false;
  }
  return true;
}

/* 0, 1 or OPW_UNKNOWN. */
static int64_t compare(opw_match *match, const opw_expr *expr, opw_slot left, opw_slot right) {
  bool less = false;
  bool equal = false;
  bool greater = false;
  if (expr->left->type == OPW_STRING) {
    equal = left.pointer && right.pointer && strcmp(left.pointer, right.pointer) == 0;
  } else if (expr->left->type == OPW_FLOAT) {
    if (match->vague) return OPW_UNKNOWN;
    less = left.real < right.real;
    equal = left.real == right.real;
    greater = left.real > right.real;
  } else {
    if (match->trace && (opw_is_symbol(left.integer) || opw_is_symbol(right.integer))) {
      return OPW_UNKNOWN;
    }
    less = left.integer < right.integer;
    equal = left.integer == right.integer;
    greater = left.integer > right.integer;
  }
  switch (expr->op) {
    case OPW_EQ: return equal;
    case OPW_NE: return !equal;
    case OPW_LT: return less;
    case OPW_LE: return less || equal;
    case OPW_GT: return greater;
    default: return greater || equal;
  }
}

/* The right side is not evaluated if the left decides, and cannot fail if the left might. */
static bool eval_logic(opw_match *match, const opw_expr *expr, opw_slot *out,
                       bool eval(opw_match *, const opw_expr *, opw_slot *)) {
  if (!eval(match, expr->left, out)) return false;
  const int64_t left = out->integer;
  if (expr->op == OPW_NOT) {
    if (left != OPW_UNKNOWN) out->integer = !left;
    return true;
  }
  const int64_t deciding = expr->op == OPW_OR;
  if (left == deciding) return true;
  const bool evaluated = eval(match, expr->right, out);
  if (left != OPW_UNKNOWN) return evaluated;
  if (!evaluated || out->integer != deciding) out->integer = OPW_UNKNOWN;
  return true;
}

bool opw_eval_condition(opw_match *match, const opw_expr *expr, opw_slot *out_value) {
  if (!(expr->reads & match->absent)) return opw_eval(match, expr, out_value);
  if (expr->op >= OPW_AND) return eval_logic(match, expr, out_value, opw_eval_condition);
  out_value->integer = OPW_UNKNOWN;
  return true;
}

bool opw_eval_node(opw_match *match, const opw_expr *expr, opw_slot *out_value) {
  if (expr->op == OPW_HAS) {
    out_value->integer = match->args[expr->index].kind != OPW_NONE;
    return true;
  }
  if (opw_reads_list(expr->op)) return eval_list_read(match, expr, out_value);
  if (expr->op >= OPW_AND) return eval_logic(match, expr, out_value, opw_eval);
  opw_slot left;
  if (!opw_eval(match, expr->left, &left)) return false;
  if (expr->op == OPW_TO_FLOAT) {
    match->vague |= match->trace && opw_is_symbol(left.integer);
    out_value->real = (double)left.integer;
    return true;
  }
  opw_slot right;
  if (!opw_eval(match, expr->right, &right)) return false;
  if (!opw_compares(expr->op)) return combine(match, expr->type, expr->op, left, right, out_value);
  out_value->integer = compare(match, expr, left, right);
  match->vague = false;
  return true;
}
