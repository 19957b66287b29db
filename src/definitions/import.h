/* What the readers and writers of other definition formats share. */
#ifndef OPW_DEFINITIONS_IMPORT_H
#define OPW_DEFINITIONS_IMPORT_H

#include "base/table.h"
#include "definitions/code/tokens.h"
#include "definitions/files.h"
#include "definitions/prototype.h"
#include "definitions/sheets/workbook.h"

enum { OPW_MAX_UNREAD = 10000 };

typedef struct {
  opw_definition definition;
  opw_definition_format format;
  bool withdrawn; /* the file defines it in another way too */
} opw_imported;

/* Starts zeroed, but for its first five members. */
typedef struct {
  opw_scope *scope;
  const char *path;
  const char *only; /* the one operator to read; may be NULL */
  opw_text *warnings;
  opw_definition_format format;
  const char *library; /* if the file names one */
  opw_imported **ops;
  int count;
  opw_table by_name, mentioned;
  opw_words passed_over;
  /* Why each operator that was asked for is not read; and each that may or may not be `only`. */
  opw_words unread, nameless;
  const char *current; /* what a fault would lose */
  bool is_named;       /* whether that is known to be wanted */
} opw_import;

/* Runs a job that reads all or part of the current operator. If it raises, that is noted as unread,
 * and this gives false. */
bool opw_import_try(opw_import *import, opw_job *read, void *data);
/* The same, for a job that starts an operator. */
void opw_import_one(opw_import *import, opw_job *read, void *data);
/* What to call the current operator until its name is known. May be NULL. */
void opw_import_expect(opw_import *import, const char *label);

/* Names the current operator. A fault in one that is not wanted does not matter, so readers ask
 * first. */
bool opw_import_wants(opw_import *import, const char *name);
void opw_import_add(opw_import *import, const opw_prototype *op);

/* True once for each subject, so that a warning is not repeated. */
bool opw_import_first_mention(opw_import *import, const char *subject);

/* Each raises, so that time stays in step with the file's size, once an operator has more than the
 * notation allows. */
opw_tensor_spec *opw_add_tensor_spec(opw_scope *scope, opw_tensor_specs *side, opw_place at);
opw_attr_spec *opw_add_attr_spec(opw_scope *scope, opw_prototype *op, opw_place at);

/* Appends a type, or each of a group. */
void opw_add_forms(opw_scope *scope, opw_tensor_spec *tensor, opw_words types, const char *format);

/* If so it is a list of them, whatever words its names and defaults hold. */
bool opw_starts_with_torch_schema(const char *text);

void opw_read_register_ops(opw_import *import, const opw_code_token *tokens);
void opw_read_torch_cpp(opw_import *import, const opw_code_token *tokens);
void opw_read_torch_python(opw_import *import, const opw_code_token *tokens);
void opw_read_torch_lines(opw_import *import, opw_source *source);
void opw_read_ir_json(opw_import *import, opw_source *source);
void opw_read_ir_sheets(opw_import *import, opw_workbook workbook);

/* What a writer's format cannot hold, gathered for one operator. */
typedef struct {
  opw_scope *scope;
  const opw_prototype *op;
  opw_words lost;
} opw_export;

OPW_PRINTF(2) void opw_lose(opw_export *export, const char *format, ...);

enum {
  OPW_HOLDS_DOCS = 1,
  OPW_HOLDS_SHAPES = 2,
  OPW_HOLDS_FORMATS = 4,
  OPW_HOLDS_CHOICES = 8,
  OPW_HOLDS_MINIMUMS = 16,
  OPW_HOLDS_LENGTHS = 32,
  OPW_HOLDS_STATE = 64,
};

/* Warns of what the writer has noted, and of all else that is not in `holds`. `kept` is the
 * format's key there. */
void opw_report_losses(opw_export *export, const char *format, const char *kept, unsigned holds,
                       opw_text *warnings);

typedef struct {
  const opw_prototype *items;
  int count;
  const char *library;
} opw_prototypes;

opw_bytes opw_write_register_ops(opw_scope *scope, opw_prototypes ops, opw_text *warnings);
opw_bytes opw_write_torch_schemas(opw_scope *scope, opw_prototypes ops, opw_text *warnings);
opw_bytes opw_write_ir_json(opw_scope *scope, opw_prototypes ops, opw_text *warnings);
opw_sheet opw_write_ir_sheet(opw_scope *scope, opw_prototypes ops, opw_text *warnings);

#endif
