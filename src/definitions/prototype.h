/* An operator as other formats see one: lists of tensors and attributes, with no rule language.
 * Readers fill one in and make a definition of it; writers and `gen` get one from a schema. */
#ifndef OPW_DEFINITIONS_PROTOTYPE_H
#define OPW_DEFINITIONS_PROTOTYPE_H

#include "definitions/literal.h"
#include "definitions/spellings.h"
#include "schema/rules/foreign.h"
#include "support/warnings.h"

enum { OPW_MAX_SIGNATURES = 1 << 14 };

typedef struct {
  const char *type, *format;
} opw_form;

typedef enum { OPW_ONE, OPW_OPTIONAL, OPW_VARIADIC, OPW_MIXED } opw_arity;

typedef struct {
  const char *name, *doc;
  opw_place at;
  opw_arity arity;
  bool mut;
  const char *count;    /* of a variadic one, if that is known */
  const char *variable; /* its type variable, if the format has named one */
  /* What it takes. Tensors of one group go through their lists in step, and groups combine freely.
   */
  opw_form *forms;
  int form_count, group;
  const char *vague; /* "untyped" or "opaque", in place of a list; a writer has a broad one too */
  /* For readers: "[*S]". */
  const char *axes;
  bool broadcast;
  /* For writers. */
  const opw_operand *operand;
  int stride;
} opw_tensor_spec;

typedef struct {
  const char *name, *doc;
  opw_place at;
  const char *type; /* "int[]", without a length; an enum is a "str" */
  int64_t length;   /* 0 if any */
  opw_words choices;
  const char *variable; /* that a dtype sets */
  bool optional;
  opw_value fallback; /* as literal.h has it */
  bool has_minimum;   /* of an int, or of a list's length */
  int64_t minimum;
} opw_attr_spec;

typedef struct {
  opw_tensor_spec *items;
  int count;
} opw_tensor_specs;

typedef struct {
  const char *name, *doc;
  opw_place at;
  opw_tensor_specs inputs, outputs;
  opw_attr_spec *attrs;
  int attr_count;
  bool stateful;
  /* For readers. */
  opw_entry *require, *kept;
  int require_count, kept_count;
  /* For writers. Past OPW_MAX_SIGNATURES the count stops. */
  const opw_schema *schema;
  int signature_count;
} opw_prototype;

opw_definition opw_definition_of(opw_scope *scope, const opw_prototype *op);
opw_prototype opw_prototype_of(opw_scope *scope, const opw_schema *schema);
opw_attr_spec opw_attr_spec_of(opw_scope *scope, const opw_schema *schema, const opw_attr *attr);

/* The inputs, and then the outputs. */
static inline int opw_tensor_count(const opw_prototype *op) {
  return op->inputs.count + op->outputs.count;
}
static inline opw_tensor_spec *opw_tensor_of(const opw_prototype *op, int index) {
  return index < op->inputs.count ? &op->inputs.items[index]
                                  : &op->outputs.items[index - op->inputs.count];
}

static inline opw_form opw_form_in(const opw_tensor_spec *tensor, int signature) {
  return tensor->forms[signature / tensor->stride % tensor->form_count];
}

/* Raises unless every signature can be listed. */
void opw_check_signature_count(opw_scope *scope, const opw_prototype *op);

/* Each once, in order. */
opw_words opw_distinct_types(opw_scope *scope, const opw_tensor_spec *tensor);

/* NULL if there is none. */
opw_attr_spec *opw_find_attr_spec(const opw_prototype *op, const char *name);

/* What a format said that the notation has no place for, under a key such as "torch.alpha". */
void opw_keep(opw_scope *scope, opw_prototype *op, const char *format, const char *name,
              const char *text);
const char *opw_kept(opw_scope *scope, const opw_prototype *op, const char *format,
                     const char *name);

/* "RmsNorm" for rms_norm, as TensorFlow and Ascend name types. Other names stay as they are. */
const char *opw_type_name(opw_scope *scope, const char *name);

/* `wanted`, with underscores after it until no attribute has that name. */
const char *opw_unused_name(opw_scope *scope, const opw_prototype *op, const char *wanted);

#endif
