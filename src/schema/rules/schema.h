/* A checked, parsed operator. It is read-only once compiled, so threads may share it. */
#ifndef OPW_SCHEMA_RULES_SCHEMA_H
#define OPW_SCHEMA_RULES_SCHEMA_H

#include "base/text.h"
#include "base/value.h"
#include "opwright/query.h"
#include "schema/rules/expr.h"

enum {
  OPW_MAX_OPERANDS = 32, /* inputs, and outputs too */
  OPW_MAX_NAMES = 64,    /* attributes, axes, runs and lets together */
  OPW_MAX_TYPE_VARIABLES = 8,
  OPW_MAX_VARIANTS = 1024,
  OPW_MAX_STEPS = 512,
  OPW_MAX_NAME_LENGTH = 100,
  OPW_MAX_ITEMS = 1 << 16, /* of a variadic operand */
  OPW_MAX_LIST_DEPTH = 8,  /* of lists in `any` */
  OPW_MAX_ARGUMENTS = OPW_MAX_OPERANDS + OPW_MAX_NAMES,
  OPW_MAX_SLOTS = 2 * OPW_MAX_OPERANDS + 3 * OPW_MAX_NAMES,
  OPW_NO_INDEX = -1,
};

typedef struct {
  const opw_entry *entry;
  opw_words names;                    /* of all its types, with those that no kernel can take */
  opw_dtype choices[OPW_DTYPE_COUNT]; /* the others; or just OPW_UNKNOWN_TYPE */
  int count;
  int8_t position[OPW_DTYPE_COUNT]; /* each type's index in `choices`, or OPW_NO_INDEX */
  int stride;                       /* a variant's number is the sum of position * stride */
} opw_type_variable;

typedef enum {
  OPW_DIM_NAME,     /* D: a bare axis or let, bound by the first input that has it */
  OPW_DIM_RUN,      /* *rows, ... or an int[] attribute spread out */
  OPW_DIM_FORMULA,  /* 4, 2 * D */
  OPW_DIM_CHOSEN,   /* K <= N */
  OPW_DIM_ITEM,     /* n[i]: an axis that differs among a variadic input's tensors */
  OPW_DIM_ITEM_RUN, /* *s[i]: a run that does, in its length too */
} opw_dim_kind;

typedef struct {
  opw_dim_kind kind;
  opw_formula size; /* just the name, for a run and a chosen size */
  opw_formula bound;
  opw_formula position; /* S at axis */
  int name;             /* unless it is a formula */
} opw_dim;

static inline bool opw_is_run(const opw_dim *dim) {
  return dim->kind == OPW_DIM_RUN || dim->kind == OPW_DIM_ITEM_RUN;
}

/* Where some results of `any` get their kinds and shapes. */
typedef struct {
  const opw_expr *name;
  int argument; /* an input, or a graph attribute */
  int64_t item; /* of a variadic or `any` input; OPW_NO_INDEX for all */
} opw_any_source;

typedef struct {
  const opw_entry *entry;
  int type_variable; /* OPW_NO_INDEX if the type is `dtype` */
  bool acc;          /* T_acc: it has the type that its variable computes in */
  opw_dtype dtype;
  const char *foreign; /* the type's name, if no kernel can take it */
  bool uncounted;      /* for i < ? */
  bool optional, mut, summed, parameter, on_host;
  bool broadcast; /* over its first dim, which is its only run */
  bool strided;
  int stride_slot;   /* the first of one for each dim, if it is strided */
  bool lends_layout; /* an input of an elementwise operator, whose order in memory outputs may take
                      */
  bool any;
  bool several;   /* `any`, or variadic: its argument is a list */
  bool has_shape; /* imported definitions often have none */
  opw_dim *dims;
  int dim_count;
  opw_name_set reads, runs;
  opw_formula low, high, other, total; /* in low..high or other; sum total */
  bool ascending;
  bool has_contract;     /* any of the above */
  opw_formula condition; /* when an output exists */
  opw_formula fill_low, fill_high;
  /* for index < count. An `any` input's count is its name with _len. */
  opw_formula index, count;
  opw_any_source *likes;
  int like_count;
} opw_operand;

typedef struct {
  const opw_entry *entry;
  opw_kind kind;
  /* The type's name, if no kernel can take it. The kind is then OPW_LIST, and a default is text. */
  const char *foreign;
  bool optional;
  opw_value fallback; /* OPW_NONE if there is no default */
  int64_t length;     /* of int[2], else OPW_NO_INDEX */
  opw_words choices;  /* of an enum */
  int type_variable;  /* that dtype(T) sets, else OPW_NO_INDEX */
} opw_attr;

/* Each name has slots in the kernel's arguments, which follow those of the inputs and outputs. */
typedef enum {
  OPW_NAME_ATTR,   /* the value, or a list's items and count; then `has_`, if it is optional */
  OPW_NAME_AXIS,   /* the size */
  OPW_NAME_LET,    /* the value */
  OPW_NAME_RUN,    /* the product, the axes, their count */
  OPW_NAME_CHOSEN, /* the size, its bound, the size's address */
  OPW_NAME_ITEMS,  /* n of n[i]: the sizes, their count. s of *s[i]: the products, their count, and
                      an opw_axes for each */
  OPW_NAME_INDEX,  /* i: the item being matched */
} opw_name_kind;

typedef struct {
  const char *text;
  opw_name_kind kind;
  opw_place at;
  int slot, slot_count;
  int list_slot;       /* the items of a run or list, followed by their count; else OPW_NO_INDEX */
  opw_formula formula; /* a let's value, or a chosen size's bound */
  uint32_t lists;      /* the inputs that give n of n[i], or s of *s[i] */
  bool holds_runs;     /* s of *s[i] */
} opw_name;

typedef enum {
  OPW_STEP_REQUIRE,   /* check a condition */
  OPW_STEP_SHAPE,     /* divide an input's axes among its dims; bind its bare names and runs */
  OPW_STEP_ANCHOR,    /* the same for the dims before one that is `at` a position */
  OPW_STEP_LET,       /* work out a let, or solve it for its one unknown */
  OPW_STEP_FORMULA,   /* check one dim of an input, or solve it for its one unknown */
  OPW_STEP_BROADCAST, /* work out a run from the inputs that broadcast over it, or check them */
} opw_step_kind;

typedef struct {
  opw_step_kind kind;
  int owner; /* the input, or the name of the let or the run */
  int dim;
  opw_formula formula;
  opw_name_set reads, solvable, binds;
} opw_step;

/* What `counts:` and the operands say about a node's numbers of inputs and outputs. */
typedef struct {
  opw_range ranges[2];            /* of inputs, and of outputs */
  const struct opw_schema *names; /* has the two as attributes, for the formulas to read */
  opw_formula *conditions;
  int condition_count;
  opw_formula calculator;
} opw_counts;

typedef struct {
  int input, output;
  bool onward; /* and each later pair, one to one */
  bool enforced;
} opw_pair;

typedef struct opw_schema {
  const opw_definition *definition;
  const char *name;
  opw_type_variable *types;
  opw_operand *inputs, *outputs;
  opw_attr *attrs;
  opw_name *names; /* the attributes come first */
  opw_step *steps; /* in an order that works when every input is present */
  int type_count, input_count, output_count, attr_count, name_count, step_count;
  int variant_count, slot_count, mut_count, chosen_count;
  opw_name_set sizes, lets, chosen; /* `sizes` has every axis, run and let */
  opw_name_set indices, input_counts;
  int variadic_inputs, variadic_outputs, mut_lists;
  opw_name_set items; /* each n of n[i], and s of *s[i] */
  bool needs_counts;  /* the number of a node's inputs may not tell which operand has which */
  bool takes_any, gives_any;       /* as its last input, or output */
  bool has_contracts, has_objects; /* an object is a tensor or graph attribute */
  bool limits_inputs, enforces_in_place, has_strided;
  bool has_acc_inputs;
  int dtype_limit; /* its kernels know the types whose numbers are below this */
  opw_counts counts;
  opw_pair *pairs;
  int pair_count;
  const struct opw_compiled_plugin *plugins; /* as many as the definition has */
  const int *parallel; /* the names whose product is sliced, which start with those of `batch:` */
  int parallel_count, batch_count;
  bool takes_views; /* along the batch axes, since nothing needs to see an input whole */
  opw_name_set batch, batch_lets; /* the lets are those that read a batch axis */
  opw_name_set
      tied; /* batch axes whose rules hold only of the whole, so no host cuts or joins them */
  opw_formula flops;
  const char *autocast;      /* the policy's word, or NULL for the default */
  uint32_t autocast_leaders; /* a bit for each input that `like` names */
} opw_schema;

/* The schema borrows the definition. */
const opw_schema *opw_schema_compile(opw_scope *scope, const opw_definition *definition);
/* As a stored library means it. No kernel there takes a type that is newer than the library, even
 * if the definition lists one. */
const opw_schema *opw_schema_compile_for(opw_scope *scope, const opw_definition *definition,
                                         int dtype_limit);

/* Each type that the operand may have is a bit. */
unsigned opw_possible_types(const opw_schema *schema, const opw_operand *operand);

/* Raises unless `name` is an identifier of a sane length. `what` says what it names. */
void opw_check_identifier(opw_scope *scope, const char *what, const char *name, opw_place at);

/* What follows the "::" in "library::operator", or all of a name without one. */
const char *opw_short_name(const char *name);

/* Raises unless the call path can run the operator. A definition may be valid and not be so. */
void opw_check_runnable(opw_scope *scope, const opw_schema *schema);

static inline bool opw_is_required(const opw_attr *attr) {
  return !attr->optional && !attr->fallback.kind;
}

static inline bool opw_has_shape_callback(const opw_operand *output) {
  return output->entry->shape || output->entry->shape_name;
}

/* Each gives an index, or OPW_NO_INDEX. */
int opw_find_name(const opw_schema *schema, const char *text);
int opw_find_entry(opw_entries entries, const char *name);

/* Of an input or an attribute, by its place among the arguments. */
const opw_entry *opw_argument_entry(const opw_schema *schema, int argument);

static inline opw_words opw_words_of(opw_names names) {
  return (opw_words){(const char **)names.items, names.count};
}

opw_words opw_entry_names(opw_scope *scope, opw_entries entries);

/* Variants number the combinations of the type variables; the last variable changes fastest. */
static inline opw_dtype opw_variant_type(const opw_schema *schema, int variant, int variable) {
  const opw_type_variable *type = &schema->types[variable];
  return type->choices[variant / type->stride % type->count];
}

/* Of an operand whose type variable is `dtype`. */
static inline opw_dtype opw_type_given(const opw_operand *operand, opw_dtype dtype) {
  return operand->acc ? opw_dtypes[dtype].acc : dtype;
}

/* How many of the variable's types compute in `acc`, and the first of them if there is one. */
int opw_types_computing_in(const opw_type_variable *variable, opw_dtype acc, opw_dtype *out_first);

/* As its rule spells it: "T", "T_acc" or "f32". */
const char *opw_operand_type_name(opw_scope *scope, const opw_schema *schema,
                                  const opw_operand *operand);

static inline opw_dtype opw_operand_type(const opw_schema *schema, int variant,
                                         const opw_operand *operand) {
  if (operand->type_variable == OPW_NO_INDEX) return operand->dtype;
  return opw_type_given(operand, opw_variant_type(schema, variant, operand->type_variable));
}

/* The inputs, and then the outputs. */
static inline const opw_operand *opw_operand_of(const opw_schema *schema, int index) {
  return index < schema->input_count ? &schema->inputs[index]
                                     : &schema->outputs[index - schema->input_count];
}

/* In hosts where tensors cannot change, each `mut` input is one more result after the outputs, or
 * one more list of them. */
const opw_operand *opw_result_operand(const opw_schema *schema, int result);

/* Whether a step can run, given the known names and the inputs whose shape step has run. */
static inline bool opw_step_ready(const opw_step *step, opw_name_set known, uint32_t shaped) {
  const opw_name_set unknown = step->reads & ~known;
  if (step->kind == OPW_STEP_FORMULA && !(shaped >> step->owner & 1)) return false;
  if (!unknown) return true;
  if (step->kind == OPW_STEP_ANCHOR && step->formula.expr->reads & unknown) return false;
  if (unknown & (unknown - 1) || !(unknown & step->solvable)) return false;
  return step->kind != OPW_STEP_LET || known & opw_only(step->owner);
}

#endif
