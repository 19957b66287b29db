/* A checked, parsed plugin. */
#ifndef OPW_SCHEMA_PLUGINS_PLUGIN_H
#define OPW_SCHEMA_PLUGINS_PLUGIN_H

#include "schema/rules/schema.h"

typedef enum { OPW_ONNX, OPW_TENSORFLOW, OPW_CAFFE } opw_framework;
extern const char *const opw_framework_names[3];
opw_framework opw_framework_named(opw_scope *scope, const char *name, opw_place at);

/* Only ONNX has a domain, which is "ai.onnx" for the default one, and opsets. */
typedef struct {
  const char *domain, *type;
  int64_t first, last; /* the last is INT64_MAX for "7.." */
} opw_origin;

opw_origin opw_parse_origin(opw_scope *scope, opw_framework framework, const char *text,
                            opw_place at);
const char *opw_origin_text(opw_scope *scope, opw_origin origin);

/* Where one of our attributes gets its value. */
typedef struct {
  const char *name; /* of their attribute; NULL if it is one of the others */
  int input;        /* the position of a constant input, or OPW_NO_INDEX */
  opw_value constant;
  bool states_default;      /* as in "alpha = 0.01", for a node that omits its source */
  opw_value stated_default; /* of our attribute's kind; OPW_NONE for "= none" */
} opw_attr_source;

typedef struct opw_compiled_plugin {
  const opw_plugin *plugin;
  const opw_schema *schema;
  opw_framework framework;
  opw_origin *origins;
  opw_attr_source *attrs;
  int *inputs; /* each one's position among theirs, or OPW_NO_INDEX; NULL if they come in order */
  bool ignores_all;
} opw_compiled_plugin;

/* Borrows both. */
opw_compiled_plugin opw_plugin_compile(opw_scope *scope, const opw_schema *schema,
                                       const opw_plugin *plugin);

#endif
