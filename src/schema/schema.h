/* A checked, parsed operator. It is read-only once compiled, so threads may share it. */
#ifndef OPW_SCHEMA_SCHEMA_H
#define OPW_SCHEMA_SCHEMA_H

#include "base/text.h"
#include "base/value.h"
#include "schema/definition.h"
#include "schema/expr.h"

enum {
  OPW_MAX_OPERANDS = 32, /* inputs, and outputs too */
  OPW_MAX_NAMES = 64,    /* attributes, axes, runs and lets together */
  OPW_MAX_TYPE_VARIABLES = 8,
  OPW_MAX_VARIANTS = 1024,
  OPW_MAX_STEPS = 512,
  OPW_MAX_NAME_LENGTH = 100,
  OPW_MAX_ARGUMENTS = OPW_MAX_OPERANDS + OPW_MAX_NAMES,
  OPW_MAX_SLOTS = 2 * OPW_MAX_OPERANDS + 3 * OPW_MAX_NAMES,
  OPW_NO_INDEX = -1,
};

typedef struct {
  const opw_entry *entry;
  opw_dtype choices[OPW_DTYPE_COUNT];
  int count;
  int8_t position[OPW_DTYPE_COUNT + 1]; /* each type's index in `choices`, or OPW_NO_INDEX */
  int stride;                           /* a variant's number is the sum of position * stride */
} opw_type_variable;

typedef enum {
  OPW_DIM_NAME,    /* D: a bare axis or let, bound by the first input that has it */
  OPW_DIM_RUN,     /* *rows, ... or an int[] attribute spread out */
  OPW_DIM_FORMULA, /* 4, 2 * D */
  OPW_DIM_CHOSEN,  /* K <= N */
} opw_dim_kind;

typedef struct {
  opw_dim_kind kind;
  opw_formula size; /* just the name, for a run and a chosen size */
  opw_formula bound;
  int name; /* unless it is a formula */
} opw_dim;

typedef struct {
  const opw_entry *entry;
  int type_variable; /* OPW_NO_INDEX if the type is `dtype` */
  opw_dtype dtype;
  bool optional, mut, summed;
  bool has_shape; /* imported definitions often have none */
  opw_dim *dims;
  int dim_count;
  opw_name_set reads, runs;
  opw_formula low, high, total; /* in low..high; sum total */
  bool ascending;
  bool has_contract;     /* any of the above four */
  opw_formula condition; /* when an output exists */
} opw_operand;

typedef struct {
  const opw_entry *entry;
  opw_kind kind;
  bool optional;
  opw_value fallback; /* OPW_NONE if there is no default */
  int64_t length;     /* of int[2], else OPW_NO_INDEX */
  opw_words choices;  /* of an enum */
} opw_attr;

/* Each name has slots in the kernel's arguments, which follow those of the inputs and outputs. */
typedef enum {
  OPW_NAME_ATTR,   /* the value, or a list's items and count; then `has_`, if it is optional */
  OPW_NAME_AXIS,   /* the size */
  OPW_NAME_LET,    /* the value */
  OPW_NAME_RUN,    /* the product, the axes, their count */
  OPW_NAME_CHOSEN, /* the size, its bound, the size's address */
} opw_name_kind;

typedef struct {
  const char *text;
  opw_name_kind kind;
  opw_place at;
  int slot, slot_count;
  int list_slot;       /* the items of a run or list, followed by their count; else OPW_NO_INDEX */
  opw_formula formula; /* a let's value, or a chosen size's bound */
} opw_name;

typedef enum {
  OPW_STEP_REQUIRE, /* check a condition */
  OPW_STEP_SHAPE,   /* divide an input's axes among its dims; bind its bare names and runs */
  OPW_STEP_LET,     /* work out a let, or solve it for its one unknown */
  OPW_STEP_FORMULA, /* check one dim of an input, or solve it for its one unknown */
} opw_step_kind;

typedef struct {
  opw_step_kind kind;
  int owner; /* the input, or the let's name */
  int dim;
  opw_formula formula;
  opw_name_set reads, solvable, binds;
} opw_step;

typedef struct opw_schema {
  const opw_definition *definition;
  const char *name;
  opw_type_variable *types;
  opw_operand *inputs, *outputs;
  opw_attr *attrs;
  opw_name *names; /* the attributes come first */
  opw_step *steps; /* in an order that works when every input is present */
  int type_count, input_count, output_count, attr_count, name_count, step_count;
  int variant_count, slot_count, mut_count;
  opw_name_set sizes, lets, chosen; /* `sizes` has every axis, run and let */
  bool has_contracts;
  int parallel; /* a name, or OPW_NO_INDEX */
  opw_formula flops;
} opw_schema;

/* The schema borrows the definition. */
const opw_schema *opw_schema_compile(opw_scope *scope, const opw_definition *definition);

/* Raises unless `name` is an identifier of a sane length. `what` says what it names. */
void opw_check_identifier(opw_scope *scope, const char *what, const char *name, opw_place at);

/* Each gives an index, or OPW_NO_INDEX. */
int opw_find_name(const opw_schema *schema, const char *text);
int opw_find_entry(opw_entries entries, const char *name);

opw_words opw_entry_names(opw_scope *scope, opw_entries entries);

/* The input whose gradient an operand named d_<input> is, or OPW_NO_INDEX. */
int opw_gradient_target(opw_entries candidates, const char *operand);

/* Variants number the combinations of the type variables; the last variable changes fastest. */
static inline opw_dtype opw_variant_type(const opw_schema *schema, int variant, int variable) {
  const opw_type_variable *type = &schema->types[variable];
  return type->choices[variant / type->stride % type->count];
}

static inline opw_dtype opw_operand_type(const opw_schema *schema, int variant,
                                         const opw_operand *operand) {
  if (operand->type_variable == OPW_NO_INDEX) return operand->dtype;
  return opw_variant_type(schema, variant, operand->type_variable);
}

/* In hosts where tensors cannot change, each `mut` input is one more result after the outputs. */
const opw_operand *opw_result_operand(const opw_schema *schema, int result);

/* Whether a step can run, given the known names and the inputs whose shape step has run. */
static inline bool opw_step_ready(const opw_step *step, opw_name_set known, uint32_t shaped) {
  const opw_name_set unknown = step->reads & ~known;
  if (step->kind == OPW_STEP_FORMULA && !(shaped >> step->owner & 1)) return false;
  if (!unknown) return true;
  if (unknown & (unknown - 1) || !(unknown & step->solvable)) return false;
  return step->kind != OPW_STEP_LET || known & opw_only(step->owner);
}

#endif
