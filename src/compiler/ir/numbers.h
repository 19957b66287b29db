/* The types of numbers in a kernel.
 *
 * A kernel is read for one variant, or for all at once. In the first case a type is an opw_dtype.
 * In the second it may depend on type variables, so that one text can be written for them all. */
#ifndef OPW_COMPILER_IR_NUMBERS_H
#define OPW_COMPILER_IR_NUMBERS_H

#include "schema/rules/schema.h"

/* An opw_dtype, and above it a bit for each type variable. With those, f32 means "float, unless one
 * of these variables is f64". */
typedef uint32_t opw_number;

enum {
  OPW_EVERY_VARIANT = -1,
  OPW_VARIABLES_SHIFT = 8,
  OPW_AS_STORED = 1 << 16,  /* the variable's own type, which may be narrower than its T_acc */
  OPW_MAY_BE_F64 = 1 << 17, /* of a real one that is as stored */
};

static inline opw_dtype opw_dtype_of(opw_number type) { return (opw_dtype)(type & 0xff); }
static inline unsigned opw_variables_of(opw_number type) {
  return type >> OPW_VARIABLES_SHIFT & 0xff;
}
static inline int opw_width(opw_number type) { return opw_dtypes[opw_dtype_of(type)].size; }
static inline bool opw_is_real(opw_number type) { return opw_dtype_is_real(opw_dtype_of(type)); }
static inline bool opw_is_signed(opw_number type) {
  return opw_dtypes[opw_dtype_of(type)].family == OPW_IS_SIGNED;
}
/* Such a real is a struct, which only opw_load and opw_store convert. */
static inline bool opw_is_narrow(opw_number type) {
  return opw_is_real(type) && opw_width(type) < 4;
}

/* The type of the value that an element holds. */
opw_number opw_held_type(opw_number element);

/* C's usual arithmetic conversions. */
opw_number opw_common_type(opw_number a, opw_number b);

/* Whether every value of one type is a value of the other. */
bool opw_fits_in(opw_number type, opw_number wider);

/* The value that converting to an integer type gives. */
int64_t opw_wrap(opw_number type, uint64_t value);

/* Read for every variant, a variable that has real types stands for those alone. */
opw_number opw_variable_type(const opw_schema *schema, int variant, int variable);
opw_number opw_accumulating_type(opw_number element);

/* What a kernel's pointer to the operand points to. */
opw_number opw_element_type(const opw_schema *schema, int variant, const opw_operand *operand);

const char *opw_c_type_name(opw_scope *scope, const opw_schema *schema, opw_number type);

#endif
