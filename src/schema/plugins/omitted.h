/* What our attribute is when a node of another framework leaves out its source. That is the
 * framework's default, which ours need not be. */
#ifndef OPW_SCHEMA_PLUGINS_OMITTED_H
#define OPW_SCHEMA_PLUGINS_OMITTED_H

#include "schema/plugins/plugin.h"

/* The attributes that another framework's operator has, each with its default or OPW_NONE. */
typedef struct {
  bool known;
  opw_attrs attrs;
} opw_declared;

/* Known for ONNX's own operators, at the origin's first opset, and for Caffe's own layers. */
opw_declared opw_standard_attrs(opw_scope *scope, opw_framework framework, opw_origin origin);

/* NULL if there is none of that name. */
const opw_value *opw_find_attr(opw_attrs attrs, const char *name);

typedef struct {
  /* Of the framework's kind, if it is the framework's. OPW_NONE leaves our attribute out. */
  opw_value value;
  const char *refusal; /* if not NULL, nothing tells the value, and this says what to write */
} opw_omission;

opw_omission opw_when_omitted(opw_scope *scope, const opw_compiled_plugin *plugin, int attr,
                              opw_declared theirs);

/* Whether an attribute of ours could take a value of this kind. */
bool opw_suits_attr(const opw_attr *attr, opw_kind kind);

/* Whether leaving our attribute out gives this value, as nearly as 32 bits of a float tell. */
bool opw_is_own_default(const opw_attr *attr, opw_value value);

#endif
