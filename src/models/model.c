#include "models/model.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/output.h"

typedef struct {
  const char *suffix;
  opw_framework framework;
  const char *instead; /* if it is not read */
} model_kind;

/* NULL if it is not a model's. */
static const model_kind *kind_of(const char *path) {
  static const model_kind kinds[] = {
      {".onnx", OPW_ONNX},
      {".pb", OPW_TENSORFLOW},
      {".prototxt", OPW_CAFFE},
      {".pbtxt", OPW_TENSORFLOW, "TensorFlow's text form is not read; save it as a binary .pb"},
      {".caffemodel", OPW_CAFFE, "these are weights; give the net's .prototxt"}};
  char inside[PATH_MAX];
  snprintf(inside, sizeof inside, "%s/" OPW_SAVED_MODEL, path);
  const char *suffix = strrchr(opw_exists(inside) ? inside : path, '.');
  for (int i = 0; suffix && i < OPW_COUNT(kinds); i++) {
    if (strcasecmp(suffix, kinds[i].suffix) == 0) return &kinds[i];
  }
  return NULL;
}

bool opw_is_model(const char *path, opw_framework *out_framework) {
  const model_kind *kind = kind_of(path);
  if (kind) *out_framework = kind->framework;
  return kind;
}

void opw_check_out(opw_scope *scope, const opw_walk *walk, const char *read) {
  if (walk->out) opw_check_output(scope, walk->out, (opw_words){&read, 1});
}

static void walk_by_name(opw_scope *scope, void *data) {
  const opw_walk *walk = data;
  const model_kind *kind = kind_of(walk->path);
  if (!kind)
    opw_raise(
        scope, OPW_NOWHERE,
        "a model is a .onnx file, a GraphDef's .pb, a SavedModel's folder, or Caffe's .prototxt");
  if (kind->instead) opw_raise(scope, OPW_NOWHERE, "%s", kind->instead);
  const opw_framework framework = kind->framework;
  if (walk->weights && framework != OPW_CAFFE)
    opw_raise(scope, OPW_NOWHERE, "--weights is for a Caffe net");
  (framework == OPW_ONNX    ? opw_walk_onnx
   : framework == OPW_CAFFE ? opw_walk_caffe
                            : opw_walk_tensorflow)(scope, walk);
}

void opw_walk_model(opw_scope *scope, const opw_walk *walk) {
  const opw_status status = opw_scope_run(scope, walk_by_name, (void *)walk, scope->error);
  if (status && !opw_starts_with(scope->error->message, walk->path))
    opw_error_prefix(scope->error, status, "%s: ", walk->path);
  opw_scope_check(scope, status);
}
