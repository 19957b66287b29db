/* What a Caffe net's two files say. */
#ifndef OPW_MODELS_CAFFE_NET_H
#define OPW_MODELS_CAFFE_NET_H

#include "base/table.h"
#include "models/caffe/prototxt.h"
#include "opwright/graph.h"
#include "runtime/graph/tensor_type.h"

typedef struct {
  const opw_field *message;
  const char *name;
  const char *type; /* a Python layer's is "Python.<class>" */
  opw_words bottoms, tops;
  bool in_test;
  opw_attrs attrs;
  int implied_count;
} opw_caffe_layer;

typedef struct {
  const char *name;
  const opw_tensor_type *type;
} opw_caffe_value;

/* A blob whose shape is not known. */
extern const opw_tensor_type opw_caffe_shapeless;

typedef struct {
  opw_caffe_value *inputs;
  opw_caffe_layer *layers; /* of every phase, without Input layers */
  int input_count, layer_count;
  opw_words training_inputs; /* those of other phases than TEST */
} opw_caffe_net;

opw_caffe_net opw_read_caffe_net(opw_scope *scope, const char *path);

/* Fills in every layer's attributes. */
void opw_read_caffe_attrs(opw_scope *scope, const opw_caffe_net *net);

typedef struct {
  opw_tensor *items; /* f32, whose data may be unaligned */
  int count;
} opw_caffe_blobs;

/* Fills a table from layers' names to their opw_caffe_blobs. */
void opw_read_caffe_weights(opw_scope *scope, const char *path, opw_table *out_layers);

/* Raises unless the field is a phase. */
bool opw_is_caffe_test(opw_scope *scope, const opw_field *phase);

#endif
