/* One node: as a visitor sees it, and as it is written once mapped. */
#ifndef OPW_MODELS_ONNX_NODE_H
#define OPW_MODELS_ONNX_NODE_H

#include "models/model.h"
#include "models/onnx/functions.h"
#include "models/onnx/values.h"

/* What surrounds a node. */
typedef struct {
  opw_onnx_values *values;
  const opw_data_files *files;
  const opw_onnx_functions *functions;
  const char *function;      /* its key, or NULL outside one */
  opw_table *arguments;      /* from "key attribute" to the bytes that some call gives it */
  bool inputs_have_defaults; /* an initializer with an input's name is no constant */
  const opw_table *trained;  /* the initializers that the model's training changes */
} opw_onnx_setting;

typedef struct {
  opw_source_node source;
  opw_bytes message;
  const opw_onnx_setting *setting;
  opw_bytes *references; /* attributes that are the function's own */
  int reference_count;
} opw_onnx_node;

opw_onnx_node *opw_read_onnx_node(opw_scope *scope, const opw_onnx_setting *setting,
                                  opw_origin origin, opw_bytes message);

/* Notes the attribute that a call gives a function, or that it has by default. The first counts. */
void opw_note_argument(opw_scope *scope, const opw_onnx_setting *setting, const char *function,
                       opw_bytes attr);

const char *opw_mapped_domain(const opw_mapped_node *mapped);

/* Keeps the fields that mapping has nothing to say about. */
opw_bytes opw_write_mapped_node(opw_scope *scope, const opw_onnx_node *node,
                                const opw_mapped_node *mapped);

/* Tells later nodes the outputs' types, and adds to `notes` those that the model does not declare.
 */
void opw_note_mapped_types(opw_text *notes, int field, const opw_onnx_node *node,
                           const opw_mapped_node *mapped);

#endif
