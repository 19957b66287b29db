/* Definition files of every format. */
#ifndef OPW_DEFINITIONS_FILES_H
#define OPW_DEFINITIONS_FILES_H

#include "base/table.h"
#include "definitions/ops_yaml.h"

enum { OPW_MAX_DEFINITION_BYTES = 16 << 20 };

typedef enum {
  OPW_YAML,
  OPW_IR_JSON,
  OPW_IR_SHEET,
  OPW_REGISTER_OP,
  OPW_TORCH_SCHEMAS
} opw_definition_format;

typedef struct {
  opw_project project;
  opw_definition_format format;
  const opw_definition_format *formats; /* of each operator, unless YAML: C++ may have two */
  const char *folder;                   /* of an ops.yaml, where its kernels are; else NULL */
  const opw_schema **ops;               /* those asked for */
  int count;
  int unread;        /* how many more were asked for; each has a line among the warnings */
  opw_table derived; /* by an operator's name, the text of its kernel, which has no file */
} opw_definitions;

/* `path` may also be a project's folder, a built library, or a torch schema itself. Of any format
 * but YAML, the operators that are sound are read, and it raises if there is none. An ops.yaml
 * takes no notice of `only`, since its kernels may add operators to choose from. */
opw_definitions opw_read_definitions(opw_scope *scope, const char *path, const char *only,
                                     opw_text *warnings);

/* Sets those asked for: the one that `only` names, or all if it is NULL. */
void opw_choose_operators(opw_scope *scope, opw_definitions *read, const char *only);

/* Raises if an operator that was asked for is missing. `outcome` says what became of the rest. */
void opw_check_all_read(opw_scope *scope, const opw_definitions *read, const char *outcome);

/* Raises unless the word names a format. */
opw_definition_format opw_format_named(opw_scope *scope, const char *word);
void opw_write_definitions(opw_scope *scope, const opw_project *project,
                           opw_definition_format format, const char *path, opw_text *warnings);

/* Whether what a user typed means this operator, as RmsNorm means rms_norm. */
bool opw_names_operator(opw_scope *scope, const char *typed, const char *name);

/* The last part of a path, as near as an identifier can come to it; NULL if that is not near. */
const char *opw_name_from_path(opw_scope *scope, const char *path);

#endif
