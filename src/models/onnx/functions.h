/* A model's local functions, and what their calls give them. */
#ifndef OPW_MODELS_ONNX_FUNCTIONS_H
#define OPW_MODELS_ONNX_FUNCTIONS_H

#include "base/table.h"
#include "models/onnx/files.h"
#include "schema/plugins/omitted.h"

enum { OPW_DEEPEST_ONNX = 64 }; /* protobuf's own parsers stop at about half of that */

/* Starts zeroed. A function's key is "domain::name", and then ":overload" if it has one. */
typedef struct {
  opw_table by_key;
  opw_table parameters; /* by "key attribute" */
} opw_onnx_functions;

void opw_read_onnx_functions(opw_scope *scope, opw_onnx_functions *functions, opw_bytes model);

const char *opw_function_key(opw_scope *scope, opw_bytes message);
/* The key of the function that a node calls, or NULL. */
const char *opw_called_function(opw_scope *scope, const opw_onnx_functions *functions,
                                opw_bytes node);

opw_declared opw_function_attrs(opw_scope *scope, const opw_onnx_functions *functions,
                                const char *key, const opw_data_files *files);

/* Whether some call leaves the function's attribute with no value. */
bool opw_may_be_omitted(opw_scope *scope, const opw_onnx_functions *functions, const char *key,
                        const char *attr);

#endif
