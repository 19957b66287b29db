/* The opsets that a model or one of its functions imports. */
#ifndef OPW_MODELS_ONNX_IMPORTS_H
#define OPW_MODELS_ONNX_IMPORTS_H

#include "base/table.h"
#include "proto/edits.h"

typedef struct opw_imports {
  struct opw_imports *model; /* of a function, whose nodes the runtime inlines there */
  opw_bytes message;
  int field;
  opw_table domains;
  opw_words libraries; /* of the mapped nodes */
} opw_imports;

opw_imports opw_read_imports(opw_scope *scope, opw_bytes message, int field, opw_imports *model);

/* 1 for a domain that is not imported. */
int64_t opw_imported_opset(const opw_imports *imports, const char *domain);

/* Notes a node of `domain`, which stays if `library` is NULL and otherwise moves there. */
void opw_note_domain(opw_scope *scope, opw_imports *imports, const char *domain,
                     const char *library);

/* Imports the libraries, and drops the foreign domains that every node has left. */
void opw_edit_imports(opw_scope *scope, opw_imports *imports, opw_edits *edits);

#endif
