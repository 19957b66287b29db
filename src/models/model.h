/* Other frameworks' models. One walk over a model's nodes serves `show`, `new --from` and `map`. */
#ifndef OPW_MODELS_MODEL_H
#define OPW_MODELS_MODEL_H

#include "runtime/mapping/mapping.h"

#define OPW_SAVED_MODEL "saved_model.pb"

typedef struct opw_visitor {
  /* Asked for every node, before any more of it is read. A node is standard if the framework has
   * its operator, or the model defines it as a function. */
  bool (*wants)(struct opw_visitor *visitor, opw_origin origin, bool standard);
  /* Gives the node to put in its place, or NULL to keep it. That lasts as long as the scope, and
   * the visitor keeps nothing of `node` but what is in the scope. */
  const opw_mapped_node *(*visit)(struct opw_visitor *visitor, const opw_source_node *node);
  /* After the last node, and before anything is written. May be NULL. */
  void (*finish)(struct opw_visitor *visitor);
} opw_visitor;

typedef struct {
  const char *path;
  const char *weights; /* Caffe's; may be NULL */
  const char *out;     /* where to write the model with its new nodes; NULL to only read it */
  opw_visitor *visitor;
  opw_text *warnings;
} opw_walk;

/* Each raises on a file that is damaged or of another kind, and then has written nothing. */
void opw_walk_onnx(opw_scope *scope, const opw_walk *walk);
void opw_walk_tensorflow(opw_scope *scope, const opw_walk *walk);
void opw_walk_caffe(opw_scope *scope, const opw_walk *walk);

/* For a model that is written as one file. Raises if that would replace the file `read`. */
void opw_check_out(opw_scope *scope, const opw_walk *walk, const char *read);

/* By its name, or for a folder by its saved_model.pb. False if it is not a model's. */
bool opw_is_model(const char *path, opw_framework *out_framework);

/* Walks with the reader that the path calls for. A message begins with the path. */
void opw_walk_model(opw_scope *scope, const opw_walk *walk);

#endif
