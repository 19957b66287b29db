/* What an operator and its parts are called in TensorFlow, for the adapter and for `map`. */
#ifndef OPW_RUNTIME_TENSORFLOW_H
#define OPW_RUNTIME_TENSORFLOW_H

#include "proto/attr_value.h"
#include "schema/schema.h"

/* ours, its name in C after TF_, its name in an op's definition, its number */
/* clang-format off */
#define OPW_TF_TYPES(X)                                                                      \
  X(OPW_F32, FLOAT, "float", 1) X(OPW_F64, DOUBLE, "double", 2) X(OPW_I32, INT32, "int32", 3) \
  X(OPW_U8, UINT8, "uint8", 4) X(OPW_I16, INT16, "int16", 5) X(OPW_I8, INT8, "int8", 6)       \
  X(OPW_C64, COMPLEX64, "complex64", 8) X(OPW_I64, INT64, "int64", 9)                         \
  X(OPW_BOOL, BOOL, "bool", 10) X(OPW_BF16, BFLOAT16, "bfloat16", 14)                         \
  X(OPW_U16, UINT16, "uint16", 17) X(OPW_C128, COMPLEX128, "complex128", 18)                  \
  X(OPW_F16, HALF, "half", 19) X(OPW_U32, UINT32, "uint32", 22) X(OPW_U64, UINT64, "uint64", 23)
/* clang-format on */

unsigned opw_tf_type(opw_dtype dtype);
opw_dtype opw_tf_dtype(uint64_t type);

/* A number, a flag, a type or a text. */
opw_value opw_tf_plain_item(opw_scope *scope, const opw_tf_items *items, int64_t index);
/* `kind` is OPW_INTS or OPW_FLOATS. */
opw_value opw_tf_number_list(opw_scope *scope, const opw_tf_items *items, opw_kind kind);

/* A SavedModel leaves out each attribute that equals its default, and so would take on those of a
 * later build. This string attribute keeps them, as a NodeDef. */
#define OPW_TF_DEFAULTS_ATTRIBUTE "opw_defaults"

/* TensorFlow has no absent attribute. What stands for an absent list; OPW_NONE for other kinds. */
opw_value opw_tf_absent_list(const opw_attr *attr);
/* The op's default: ours, or a marker for it. OPW_NONE if there is neither. */
opw_value opw_tf_default(opw_scope *scope, const opw_attr *attr);

/* The string attribute of base/exact.h, or NULL if this one has none beside it. It also holds a
 * real value that would otherwise be read as a marker, or as the default rounded. */
const char *opw_tf_exact_name(opw_scope *scope, const opw_attr *attr);
/* Its text for a value; NULL if it needs none. */
const char *opw_tf_exact_digits(opw_scope *scope, const opw_attr *attr, const opw_value *value);
/* What a node means by the two; OPW_NONE for an absent attribute, or for the default. */
opw_value opw_tf_meant_value(opw_scope *scope, const opw_attr *attr, opw_value own,
                             opw_bytes digits);

const char *opw_tf_op_type(opw_scope *scope, const char *library, const opw_schema *schema);
const char *opw_tf_input_name(opw_scope *scope, const opw_schema *schema, int argument);
const char *opw_tf_output_name(opw_scope *scope, const opw_schema *schema, int result);

/* The op's attribute that holds one of ours. */
const char *opw_tf_attr_name(opw_scope *scope, const opw_attr *attr);
/* The one that counts an argument's tensors, or lists their types; NULL if it always has one. */
const char *opw_tf_count_name(opw_scope *scope, const opw_schema *schema, int argument);
const char *opw_tf_output_count_name(opw_scope *scope, const opw_schema *schema, int result);
/* The one that holds a type variable. */
const char *opw_tf_type_name(opw_scope *scope, int variable);

#endif
