/* The parsed form of an expression. */
#ifndef OPW_SCHEMA_RULES_EXPR_H
#define OPW_SCHEMA_RULES_EXPR_H

#include "base/scope.h"
#include "base/value.h"

/* One field of a kernel's arguments, and the value of one expression. */
typedef union {
  int64_t integer; /* a bool too, as 0 or 1 */
  double real;
  const void *pointer;
} opw_slot;

/* A set of a schema's names, by index. */
typedef uint64_t opw_name_set;

static inline opw_name_set opw_only(int name) { return (opw_name_set)1 << name; }
/* The lowest member of a set that has one. */
static inline int opw_first(opw_name_set names) { return __builtin_ctzll(names); }

/* Arithmetic keeps these values in a trace, which is part of the library format. */
typedef enum {
  OPW_ADD = '+',
  OPW_SUB = '-',
  OPW_MUL = '*',
  OPW_DIV = '/',
  OPW_MOD = '%',
  OPW_CDIV = '^',
  OPW_MIN = '<',
  OPW_MAX = '>',
  OPW_SAME = '=',      /* in a trace only: the two sizes must be equal */
  OPW_UP_TO = '?',     /* in a trace only: a size that the kernel chooses, up to the left operand */
  OPW_BROADCAST = '~', /* in a trace only: the size that two sizes broadcast to */
  OPW_CONSTANT = 128,
  OPW_NAME,
  OPW_HAS,
  OPW_TO_FLOAT,
  OPW_ITEM, /* from here to OPW_LIST_MAX, the left operand names a list or a run */
  OPW_LEN,
  OPW_LIST_SUM,
  OPW_LIST_MIN,
  OPW_LIST_MAX,
  OPW_EQ,
  OPW_NE,
  OPW_LT,
  OPW_LE,
  OPW_GT,
  OPW_GE,
  OPW_AND,
  OPW_OR,
  OPW_NOT,
} opw_operation;

static inline bool opw_reads_list(opw_operation op) { return op >= OPW_ITEM && op <= OPW_LIST_MAX; }
static inline bool opw_compares(opw_operation op) { return op >= OPW_EQ && op <= OPW_GE; }

typedef struct opw_expr {
  opw_operation op;
  opw_kind type;
  struct opw_expr *left, *right;
  opw_slot constant;
  const char *name;   /* of OPW_NAME and OPW_HAS */
  int index;          /* the slot of an OPW_NAME; the argument of an OPW_HAS */
  int weight;         /* how many nodes an evaluation visits */
  opw_name_set reads; /* the names that must be known first */
  opw_place at;
} opw_expr;

/* An expression, with its text for messages. `expr` is NULL where the rule has none. */
typedef struct {
  opw_expr *expr;
  const char *text;
} opw_formula;

#endif
