/* A net's inputs and layers. */
#include "models/caffe/net.h"

#include <string.h>

#include "models/caffe/caffe_layers.h"

enum { OLD_RANK = 4 };

typedef struct {
  opw_scope *scope;
  opw_caffe_net net;
  opw_table input_names;
  int64_t level;
  opw_table stages;
} reader;

static opw_words texts_of(opw_scope *scope, const opw_field *message, const char *name) {
  opw_words texts = {0};
  OPW_EACH_FIELD(field, message, name) opw_words_add(scope, &texts, opw_field_text(scope, field));
  return texts;
}

static int64_t size_of(opw_scope *scope, const opw_field *dim) {
  const int64_t size = opw_field_int(scope, dim);
  if (size < 0) opw_raise(scope, dim->at, "an input's size cannot be negative");
  return size;
}

const opw_tensor_type opw_caffe_shapeless = {OPW_F32, "f32", OPW_UNKNOWN_RANK};

typedef struct {
  opw_tensor_type *items;
  int count;
} type_list;

static void add_type(opw_scope *scope, type_list *types, const int64_t *shape, int rank) {
  opw_tensor_type *type = OPW_PUSH(scope, types->items, types->count);
  *type = opw_caffe_shapeless;
  opw_set_sizes(scope, type, rank, shape);
}

static type_list shapes_of(opw_scope *scope, const opw_field *message, const char *name) {
  type_list types = {0};
  OPW_EACH_FIELD(field, message, name) {
    int64_t shape[OPW_MAX_RANK];
    int rank = 0;
    opw_field_message(scope, field);
    OPW_EACH_FIELD(dim, field, "dim") {
      if (rank == OPW_MAX_RANK)
        opw_raise(scope, dim->at, "an input has at most %d axes", OPW_MAX_RANK);
      shape[rank++] = size_of(scope, dim);
    }
    add_type(scope, &types, shape, rank);
  }
  return types;
}

static void add_inputs(reader *r, opw_place at, opw_words names, type_list types) {
  if (types.count > 1 && types.count != names.count) {
    opw_raise(r->scope, at, "there are %d shapes for %d inputs; give one for each", types.count,
              names.count);
  }
  for (int i = 0; i < names.count; i++) {
    if (opw_table_get(&r->input_names, names.items[i]))
      opw_raise(r->scope, at, "the input '%.200s' is declared twice", names.items[i]);
    opw_table_put(r->scope, &r->input_names, names.items[i], names.items[i]);
    *OPW_PUSH(r->scope, r->net.inputs, r->net.input_count) = (opw_caffe_value){
        names.items[i], types.count ? &types.items[i % types.count] : &opw_caffe_shapeless};
  }
}

static void read_old_inputs(reader *r, const opw_field *top) {
  type_list types = shapes_of(r->scope, top, "input_shape");
  int64_t shape[OLD_RANK];
  int count = 0;
  opw_place last = top->at;
  OPW_EACH_FIELD(dim, top, "input_dim") {
    last = dim->at;
    shape[count++ % OLD_RANK] = size_of(r->scope, dim);
    if (count % OLD_RANK == 0) add_type(r->scope, &types, shape, OLD_RANK);
  }
  if (count % OLD_RANK)
    opw_raise(r->scope, last, "each input takes 4 input_dim; for another rank use input_shape");
  const opw_field *first = opw_find_field(top->first, "input");
  const opw_words names = texts_of(r->scope, top, "input");
  if (types.count == 1 && names.count > 1)
    opw_raise(r->scope, first->at, "there is 1 shape for %d inputs; give one for each",
              names.count);
  add_inputs(r, first ? first->at : top->at, names, types);
}

bool opw_is_caffe_test(opw_scope *scope, const opw_field *phase) {
  if (phase->value.kind == OPW_INT) return phase->value.integer == 1;
  if (phase->value.kind != OPW_STRING || !opw_is_among(phase->value.list.text, "TRAIN TEST"))
    opw_raise(scope, phase->at, "a phase is TRAIN or TEST");
  return strcmp(phase->value.list.text, "TEST") == 0;
}

static bool meets(const reader *r, const opw_field *term) {
  if (strcmp(term->name, "phase") == 0) return opw_is_caffe_test(r->scope, term);
  if (strcmp(term->name, "min_level") == 0) return r->level >= opw_field_int(r->scope, term);
  if (strcmp(term->name, "max_level") == 0) return r->level <= opw_field_int(r->scope, term);
  if (!opw_is_among(term->name, "stage not_stage"))
    opw_raise(r->scope, term->at, "a rule has phase, min_level, max_level, stage or not_stage");
  const bool staged = opw_table_get(&r->stages, opw_field_text(r->scope, term));
  return staged == (strcmp(term->name, "stage") == 0);
}

static bool meets_any(const reader *r, const opw_field *layer, const char *name) {
  OPW_EACH_FIELD(rule, layer, name) {
    const opw_field *term = opw_field_message(r->scope, rule)->first;
    while (term && meets(r, term)) term = term->next;
    if (!term) return true;
  }
  return false;
}

static void read_state(reader *r, const opw_field *state) {
  const opw_field *level = opw_only_field(r->scope, opw_field_message(r->scope, state), "level");
  if (level) r->level = opw_field_int(r->scope, level);
  OPW_EACH_FIELD(stage, state, "stage")
  opw_table_put(r->scope, &r->stages, opw_field_text(r->scope, stage), stage);
}

/* INNER_PRODUCT is now InnerProduct. A fork's own enum stays as it is. */
static const char *renamed_type(opw_scope *scope, const char *old) {
  static const char *const irregular[][2] = {
      {"ABSVAL", "AbsVal"},      {"ARGMAX", "ArgMax"},
      {"HDF5_DATA", "HDF5Data"}, {"HDF5_OUTPUT", "HDF5Output"},
      {"RELU", "ReLU"},          {"SOFTMAX_LOSS", "SoftmaxWithLoss"},
      {"TANH", "TanH"}};
  for (int i = 0; i < OPW_COUNT(irregular); i++) {
    if (strcmp(old, irregular[i][0]) == 0) return irregular[i][1];
  }
  const char *type = opw_camel_case(scope, opw_lower_case(scope, old), "");
  return opw_is_caffe_layer(type) ? type : old;
}

static const char *type_of(opw_scope *scope, const opw_field *layer) {
  if (opw_find_field(layer->first, "layer")) {
    opw_raise(scope, layer->at,
              "a layer within a layer is Caffe's V0 format, or a '}' is missing; "
              "Caffe's upgrade_net_proto_text converts V0");
  }
  const opw_field *field = opw_only_field(scope, layer, "type");
  if (!field) opw_raise(scope, layer->at, "this layer has no type");
  const char *type = opw_field_text(scope, field);
  if (strcmp(layer->name, "layers") == 0) type = renamed_type(scope, type);
  if (strcmp(type, "Python") != 0) return type;
  /* Each class is an operator of its own. */
  const opw_field *param = opw_only_field(scope, layer, "python_param");
  const opw_field *class_name = param ? opw_only_field(scope, param, "layer") : NULL;
  return class_name ? opw_format(scope, "Python.%s", opw_field_text(scope, class_name)) : type;
}

static void read_layer(reader *r, const opw_field *message) {
  opw_scope *scope = r->scope;
  opw_caffe_layer layer = {message, .type = type_of(scope, message)};
  const opw_field *name = opw_only_field(scope, message, "name");
  layer.name = name ? opw_field_text(scope, name) : layer.type;
  layer.bottoms = texts_of(scope, message, "bottom");
  layer.tops = texts_of(scope, message, "top");
  layer.in_test = opw_find_field(message->first, "include") ? meets_any(r, message, "include")
                                                            : !meets_any(r, message, "exclude");
  if (strcmp(layer.type, "Input") != 0) {
    *OPW_PUSH(scope, r->net.layers, r->net.layer_count) = layer;
  } else if (layer.in_test) {
    const opw_field *param = opw_only_field(scope, message, "input_param");
    add_inputs(r, message->at, layer.tops,
               param ? shapes_of(scope, param, "shape") : (type_list){0});
  } else {
    opw_words_extend(scope, &r->net.training_inputs, layer.tops);
  }
}

opw_caffe_net opw_read_caffe_net(opw_scope *scope, const char *path) {
  static const char *const known[] = {"name",  "layer",       "layers",
                                      "input", "input_shape", "input_dim"};
  const opw_field *top = opw_read_prototxt(scope, path);
  reader r = {scope};
  const opw_field *state = opw_only_field(scope, top, "state");
  if (state) read_state(&r, state);
  read_old_inputs(&r, top);
  for (const opw_field *field = top->first; field; field = field->next) {
    if (opw_is_among(field->name, "layer layers")) {
      read_layer(&r, opw_field_message(scope, field));
    } else if (opw_find_field(field->first, "top") || opw_find_field(field->first, "bottom")) {
      /* Forks add settings to a net, so only what looks like a layer is refused. */
      opw_raise(scope, field->at, "a net has no field '%s'%s", field->name,
                opw_suggest(scope, field->name, OPW_WORDS(known)));
    }
  }
  if (!r.net.layer_count) {
    opw_raise(scope, top->at, "this has no layers that compute; %s",
              opw_find_field(top->first, "base_lr")
                  ? "it is a solver, so give the net that it names"
                  : "a Caffe net has layer { ... } blocks");
  }
  opw_read_caffe_attrs(scope, &r.net);
  return r.net;
}
