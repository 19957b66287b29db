/* What the reader and the writer of TensorFlow's REGISTER_OP share. */
#ifndef OPW_DEFINITIONS_REGISTER_OP_H
#define OPW_DEFINITIONS_REGISTER_OP_H

#include "definitions/import.h"

#define OPW_KEPT_TENSORFLOW "tensorflow"
#define OPW_KEPT_TENSORFLOW_NAME "tensorflow.op.name"

/* The text of one .Attr(). */
typedef struct {
  opw_attr_spec spec;
  opw_words types; /* that a type attribute allows; none if any */
} opw_tf_attr;

opw_tf_attr opw_parse_tf_attr(opw_scope *scope, const char *text, opw_place at);
/* The text for all that the notation can say of it. */
const char *opw_tf_attr_text(opw_scope *scope, const opw_tf_attr *attr);

/* Gives the operator the rule that the shape function at `function` stands for, if that is one that
 * is known. `bodies` has the opening brace of each function in the file. */
bool opw_read_shape_function(opw_scope *scope, opw_prototype *op, const opw_code_token *function,
                             const opw_table *bodies);

#endif
