/* A model's files: its own, and those beside it that have its tensors' data. */
#ifndef OPW_MODELS_ONNX_FILES_H
#define OPW_MODELS_ONNX_FILES_H

#include "base/table.h"
#include "opwright/value.h"
#include "proto/edits.h"

typedef struct {
  const char *model; /* its path */
  opw_words locations;
  opw_table seen;
} opw_data_files;

/* Each takes a TensorProto. */
void opw_note_data_file(opw_scope *scope, opw_data_files *files, opw_bytes tensor);
opw_value opw_load_onnx_tensor(opw_scope *scope, const opw_data_files *files, opw_bytes tensor);

/* From an AttributeProto, whose tensor may be in another file. */
opw_named opw_load_onnx_attr(opw_scope *scope, const opw_data_files *files, opw_bytes attr);

/* Writes the edited model at `out`, with the noted files beside it; or raises and writes none. */
void opw_save_onnx(opw_scope *scope, const opw_data_files *files, opw_spliced model,
                   const char *out);

#endif
