/* What Ascend's two forms of IR, JSON and sheets, share. */
#ifndef OPW_DEFINITIONS_IR_H
#define OPW_DEFINITIONS_IR_H

#include "definitions/import.h"

/* The key of a required attribute's default, which the notation has no place for. */
#define OPW_KEPT_ASCEND "ascend"

/* A key of JSON, or the header of a column. */
typedef struct {
  const char *name;
  const char *spellings; /* that are read, as opw_ir_keyword gives them */
  const char *slips;     /* that surely mean it, though not near it; NULL if no slip is refused */
} opw_ir_field;

/* In lower case, and without separators. */
const char *opw_ir_keyword(opw_scope *scope, const char *text);
/* The index of the field that the keyword names, or -1. */
int opw_find_ir_field(const opw_ir_field *fields, int count, const char *keyword);
/* Whether the keyword, which names no field, was meant to name this one. */
bool opw_nearly_names(opw_scope *scope, const char *keyword, const opw_ir_field *field);

/* Gives a tensor its forms. The lists pair up by position, and one of a single item is stretched.
 * Otherwise they combine freely if `freely`, and are refused if not. */
void opw_read_ir_forms(opw_import *import, opw_tensor_spec *tensor, opw_words types,
                       opw_words formats, bool freely);

/* A type that is not a slip for a known one is `opaque`, with a warning. */
const char *opw_read_ir_attr_type(opw_import *import, const opw_attr_spec *attr, const char *word);

/* Ascend has no input that is written in place: there it is also an output, of the same name.
 * Attributes of a type that it lacks are dropped. */
opw_prototype opw_as_ascend_sees(opw_export *export);

/* Notes what neither form can say of the operator's tensors. */
void opw_lose_from_ir(opw_export *export);

/* An attribute's default, or the one kept beside a required attribute; OPW_NONE if there is
 * neither. */
opw_value opw_ir_default(opw_scope *scope, const opw_prototype *op, const opw_attr_spec *attr);

/* "required", "optional" or "dynamic" */
const char *opw_ir_param_type(const opw_tensor_spec *tensor);

#endif
