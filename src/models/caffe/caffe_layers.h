/* The layers that Caffe itself has. */
#ifndef OPW_MODELS_CAFFE_CAFFE_LAYERS_H
#define OPW_MODELS_CAFFE_CAFFE_LAYERS_H

#include <stdbool.h>

bool opw_is_caffe_layer(const char *type);

/* Whether caffe.proto has a message <name>Parameter, or Ascend's copy of it does. */
bool opw_is_caffe_parameter(const char *name);

#endif
