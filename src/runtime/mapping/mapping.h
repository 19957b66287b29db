/* Applies a plugin to a node of another framework. */
#ifndef OPW_RUNTIME_MAPPING_MAPPING_H
#define OPW_RUNTIME_MAPPING_MAPPING_H

#include "opwright/plugin.h"
#include "runtime/call/op.h"
#include "runtime/graph/tensor_type.h"
#include "schema/compile/division.h"
#include "schema/plugins/omitted.h"

typedef struct opw_source_node {
  opw_framework framework;
  opw_origin origin; /* with one opset */
  /* Its `op` is not read. A list of anything but numbers is an OPW_LIST, and an element type an
   * OPW_DTYPE, except in ONNX, which has only its number. */
  opw_node node;
  /* So many attributes, at the end, need not be mapped: those that only give types or counts, say.
   */
  int implied_count;
  /* For each input and output. Either may be NULL. */
  const opw_tensor_type *const *input_types, *const *output_types;
  /* The model does not declare the outputs: there may be more, and their types are guesses. */
  bool guesses_outputs;
  /* The tensor that an input always is, or OPW_NONE. Raises if the input only looks constant. May
   * be NULL. */
  opw_value (*constant)(opw_scope *scope, const struct opw_source_node *node, int input);
  void *self;
  opw_declared declared; /* if the model defines the operator */
  bool stateful;         /* the model says that the operator is */
  opw_words unsure;      /* the attributes that some call of the function around it leaves out */
} opw_source_node;

typedef struct {
  const opw_op *op;
  const char *library; /* "" if it has none */
  /* With the source's name and outputs, and "" for those that it did not know of. An absent input
   * is "", and left off the end. It has the attributes that were mapped, each of its declared kind.
   */
  opw_node node;
  opw_division division;
  const int
      *positions; /* of each input among the source's; OPW_NO_INDEX if it is not one of them */
  const opw_dtype *types; /* of each type variable; OPW_UNKNOWN_TYPE if nothing tells */
  const opw_tensor_type *const
      *output_types; /* as far as they can be inferred; items may be NULL */
} opw_mapped_node;

/* Verifies the new node against its schema, and raises if it fails. */
opw_mapped_node opw_apply_plugin(opw_scope *scope, const opw_op *op,
                                 const opw_compiled_plugin *plugin, const opw_source_node *source);

#endif
