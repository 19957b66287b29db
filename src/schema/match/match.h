/* The one interpreter of rules. It binds a call's arguments to a schema's names, checks them, and
 * gives the outputs' shapes.
 *
 * With a trace, sizes may be symbols. Arithmetic on a symbol is then recorded and not done, and a
 * check that depends on one is left for the real call. A host replays the record on its own
 * symbolic integers, so no host has a second copy of the rules. */
#ifndef OPW_SCHEMA_MATCH_MATCH_H
#define OPW_SCHEMA_MATCH_MATCH_H

#include "schema/rules/schema.h"

/* Symbols are the lowest int64_t values, which checked arithmetic treats as overflow. The first is
 * OPW_UNKNOWN, about which nothing is recorded. */
#define OPW_UNKNOWN INT64_MIN
enum { OPW_MAX_SYMBOLS = 1 << 20 };

static inline bool opw_is_symbol(int64_t value) { return value < OPW_UNKNOWN + OPW_MAX_SYMBOLS; }
static inline int64_t opw_symbol(int64_t index) { return OPW_UNKNOWN + 1 + index; }

typedef struct {
  int64_t op, left, right; /* an opw_operation, and two numbers or symbols */
} opw_term;

/* Term i defines symbol `given + i`. Once `room` is used up, results are OPW_UNKNOWN. */
typedef struct {
  opw_term *terms;
  int64_t room, count;
  int64_t given; /* how many symbols the arguments bring */
} opw_trace;

typedef struct {
  const opw_schema *schema;
  const opw_value *args; /* inputs, then attributes */
  opw_trace *trace;
  opw_error *error;
  opw_name_set known;
  opw_name_set absent; /* known only in that nothing was given for them; they count as 0 */
  uint32_t shaped;
  int variant;
  const char *fault; /* why the last evaluation failed */
  bool undecided;    /* under a trace: what is unknown stays so, and matching is over */
  unsigned typed;    /* the type variables that are bound */
  int64_t item;      /* of the variadic operand at hand */
  bool vague;        /* a float was made from a symbol */
  opw_dtype types[OPW_MAX_TYPE_VARIABLES];
  int8_t source[OPW_MAX_NAMES];  /* the input that bound each name, for messages */
  opw_slot slots[OPW_MAX_SLOTS]; /* laid out as the kernel's argument struct */
  opw_workspace workspace;       /* the caller opens and closes it */
} opw_match;

/* An input's tensors are the items of its list, if it is variadic; else itself, unless absent. */
static inline int64_t opw_item_count(const opw_value *arg) {
  return arg->kind == OPW_LIST ? arg->list.count : arg->kind != OPW_NONE;
}

static inline const opw_value *opw_item(const opw_value *arg, int64_t item) {
  return arg->kind == OPW_LIST ? &arg->list.values[item] : arg;
}

/* Makes the operand's index stand for this item, in formulas and in messages. */
static inline void opw_select_item(opw_match *match, const opw_operand *operand, int64_t item) {
  match->item = item;
  if (operand->index.expr) match->slots[operand->index.expr->index].integer = item;
}

typedef struct {
  const int64_t *sizes;
  int64_t count; /* OPW_UNKNOWN_RANK under a trace that does not tell */
} opw_axes;

/* The axes of a run that is bound. Those of *s[i] are the selected item's. */
static inline opw_axes opw_run_axes(const opw_match *match, const opw_dim *dim) {
  const opw_slot *list = &match->slots[match->schema->names[dim->name].list_slot];
  if (dim->kind == OPW_DIM_RUN || list[1].integer == OPW_UNKNOWN_RANK)
    return (opw_axes){list[0].pointer, list[1].integer};
  if (match->item >= list[1].integer) return (opw_axes){0};
  const opw_axes *runs = list[2].pointer; /* NULL if each run counts as one axis */
  return runs ? runs[match->item] : (opw_axes){(const int64_t *)list[0].pointer + match->item, 1};
}

static inline opw_dtype opw_match_type(const opw_match *match, const opw_operand *operand) {
  return operand->type_variable == OPW_NO_INDEX
             ? operand->dtype
             : opw_type_given(operand, match->types[operand->type_variable]);
}

/* Borrows `args`. Under a trace, an input may have OPW_UNKNOWN_RANK. A size that the kernel chooses
 * stands at its bound, or under a trace is a new symbol. */
opw_status opw_match_args(opw_match *match, const opw_schema *schema, const opw_value *args,
                          opw_trace *trace, opw_error *error);

/* Checks the attributes among `args` by themselves, for a host that sees them before any input. */
opw_status opw_check_attrs(const opw_schema *schema, const opw_value *args, opw_error *error);

/* No rule limits the types in `any`, in some attributes and in a subgraph's results. This keeps
 * from an older kernel those that it would misread. */
opw_status opw_check_known_types(const opw_schema *schema, const opw_value *values, int64_t count,
                                 opw_error *error);

/* How many tensors an output that is not `any` has in this call. Under a trace it may be a symbol.
 */
opw_status opw_match_count(opw_match *match, const opw_operand *output, int64_t *out_count);

/* The shape that the rule gives the selected item. Under a trace its rank may be unknown. */
opw_status opw_match_shape(opw_match *match, const opw_operand *operand, opw_shape *out_shape);

/* Checks `in`, `ascending` and `sum` on an operand's data, which may be a view. */
opw_status opw_check_values(opw_match *match, const opw_operand *operand, const opw_tensor *tensor);

/* The limits that it checks against. Those that read an absent input's names do not apply. */
typedef struct {
  bool ranged, summed;
  bool has_other; /* the value after `or`, unless it is absent or the type cannot hold it */
  opw_slot low, high, other, total; /* as doubles for a floating type */
} opw_contract;

opw_status opw_eval_contract(opw_match *match, const opw_operand *operand, opw_dtype dtype,
                             opw_contract *out);

/* These return false and set `fault` on overflow, division by zero or an index out of range. */
bool opw_eval_node(opw_match *match, const opw_expr *expr, opw_slot *out_value);
bool opw_calculate(opw_match *match, opw_operation op, int64_t left, int64_t right, int64_t *out);

/* Gives 0, 1 or OPW_UNKNOWN. A comparison of something absent is unknown. */
bool opw_eval_condition(opw_match *match, const opw_expr *expr, opw_slot *out_value);

static inline bool opw_eval(opw_match *match, const opw_expr *expr, opw_slot *out_value) {
  if (expr->op == OPW_NAME) {
    *out_value = match->slots[expr->index];
  } else if (expr->op == OPW_CONSTANT) {
    *out_value = expr->constant;
  } else {
    return opw_eval_node(match, expr, out_value);
  }
  return true;
}

/* Adds a term to the trace, and returns its symbol. */
int64_t opw_record(opw_trace *trace, opw_operation op, int64_t left, int64_t right);

#endif
