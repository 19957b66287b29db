/* Visits a Caffe net's layers, and makes a graph of them. */
#include <string.h>

#include "base/file.h"
#include "base/output.h"
#include "models/caffe/caffe_layers.h"
#include "models/caffe/net.h"
#include "models/model.h"
#include "runtime/graph/onnx.h"
#include "support/warnings.h"

/* What a blob holds between two layers that write it. */
typedef struct {
  opw_caffe_value port;
  bool consumed;
} value;

typedef struct {
  value *now;
  int writes_left;
  bool is_input;
} blob;

typedef struct {
  opw_scope *scope;
  const opw_walk *walk;
  const char *weights_path; /* NULL if there is none */
  opw_table weights, blobs, made_up_names;
  value **values; /* those that layers make */
  opw_node *nodes;
  opw_named *constants;
  int value_count, node_count, constant_count, kept_count;
  opw_words kept_types;
  opw_table seen_types;
} walker;

typedef struct {
  walker *w;
  const opw_caffe_layer *layer;
  opw_caffe_blobs weights;
  opw_source_node source;
  const opw_mapped_node *mapped;
} visit;

static blob *blob_named(walker *w, const char *name) {
  blob *found = opw_table_get(&w->blobs, name);
  if (!found) opw_table_put(w->scope, &w->blobs, name, found = OPW_NEW(w->scope, blob, 1));
  return found;
}

static value *new_value(opw_scope *scope, opw_caffe_value port) {
  value *made = OPW_NEW(scope, value, 1);
  made->port = port;
  return made;
}

/* "<stem>.<number>", with the next number that makes it new. */
static const char *make_up_name(walker *w, const char *stem) {
  int *next = opw_table_get(&w->made_up_names, stem);
  if (!next) opw_table_put(w->scope, &w->made_up_names, stem, next = OPW_NEW(w->scope, int, 1));
  for (;;) {
    const char *name = opw_format(w->scope, "%s.%d", stem, (*next)++);
    if (!opw_table_get(&w->blobs, name)) return name;
  }
}

static void find_weights(walker *w) {
  const char *net = w->walk->path;
  const char *suffix = strrchr(net, '.');
  const int stem = (int)(suffix ? (size_t)(suffix - net) : strlen(net));
  const char *beside = opw_format(w->scope, "%.*s.caffemodel", stem, net);
  w->weights_path = w->walk->weights;
  if (!w->weights_path && opw_exists(beside)) w->weights_path = beside;
  if (!w->weights_path) return;
  opw_check_out(w->scope, w->walk, w->weights_path);
  opw_read_caffe_weights(w->scope, w->weights_path, &w->weights);
}

static void declare_blobs(walker *w, const opw_caffe_net *net) {
  for (int i = 0; !w->walk->out && i < net->training_inputs.count; i++) {
    const char *name = net->training_inputs.items[i];
    blob_named(w, name)->now = new_value(w->scope, (opw_caffe_value){name, &opw_caffe_shapeless});
  }
  for (int i = 0; i < net->input_count; i++)
    *blob_named(w, net->inputs[i].name) =
        (blob){new_value(w->scope, net->inputs[i]), .is_input = true};
  for (int i = 0; i < net->layer_count; i++) {
    const opw_caffe_layer *layer = &net->layers[i];
    for (int j = 0; j < layer->tops.count; j++)
      blob_named(w, layer->tops.items[j])->writes_left += layer->in_test;
  }
}

static opw_value constant_input(opw_scope *scope, const opw_source_node *node, int input) {
  const visit *v = node->self;
  const int index = input - v->layer->bottoms.count;
  if (index < 0 || index >= v->weights.count) return (opw_value){OPW_NONE};
  opw_tensor aligned = v->weights.items[index];
  int64_t size = 0;
  opw_dense_bytes(aligned.dtype, aligned.rank, aligned.shape, &size);
  if (size)
    aligned.data = memcpy(opw_alloc(scope, (size_t)size / sizeof(float), sizeof(float)),
                          aligned.data, (size_t)size);
  return opw_tensor_value(aligned);
}

static void take_inputs(visit *v) {
  walker *w = v->w;
  const opw_caffe_layer *layer = v->layer;
  const int count = layer->bottoms.count + v->weights.count;
  const char **names = OPW_NEW(w->scope, const char *, count);
  const opw_tensor_type **types = OPW_NEW(w->scope, const opw_tensor_type *, count);
  for (int i = 0; i < layer->bottoms.count; i++) {
    const blob *bottom = opw_table_get(&w->blobs, layer->bottoms.items[i]);
    if (!bottom || !bottom->now) {
      opw_raise(w->scope, layer->message->at,
                "layer '%.200s' has the bottom '%.200s', which is not an input or the top of an "
                "earlier layer%s",
                layer->name, layer->bottoms.items[i], w->walk->out ? " in the TEST phase" : "");
    }
    bottom->now->consumed = true;
    names[i] = bottom->now->port.name;
    types[i] = bottom->now->port.type;
  }
  for (int i = layer->bottoms.count; i < count; i++) {
    names[i] = make_up_name(w, opw_format(w->scope, "%s.blob", layer->name));
    types[i] = opw_type_of_tensor(w->scope, &v->weights.items[i - layer->bottoms.count], NULL);
  }
  v->source.node.inputs = (opw_names){names, count};
  v->source.input_types = types;
}

/* The last value of a blob has its name, unless an input has it. */
static void name_outputs(visit *v) {
  walker *w = v->w;
  const opw_caffe_layer *layer = v->layer;
  const char **names = OPW_NEW(w->scope, const char *, layer->tops.count);
  const opw_tensor_type **types = OPW_NEW(w->scope, const opw_tensor_type *, layer->tops.count);
  for (int i = 0; i < layer->tops.count; i++) {
    const char *name = layer->tops.items[i];
    blob *top = blob_named(w, name);
    const bool in_place = i < layer->bottoms.count && strcmp(layer->bottoms.items[i], name) == 0;
    if (w->walk->out && top->now && !in_place) {
      opw_raise(w->scope, layer->message->at,
                "the top '%.200s' of layer '%.200s' is made twice; rename it, or make it the "
                "layer's bottom too",
                name, layer->name);
    }
    const bool renamed = layer->in_test && (--top->writes_left > 0 || top->is_input);
    names[i] = renamed ? make_up_name(w, name) : name;
    types[i] = &opw_caffe_shapeless;
  }
  v->source.node.outputs = (opw_names){names, layer->tops.count};
  v->source.output_types = types;
}

static void call_visitor(opw_scope *scope, void *data) {
  (void)scope;
  visit *v = data;
  v->mapped = v->w->walk->visitor->visit(v->w->walk->visitor, &v->source);
}

static void visit_layer(visit *v) {
  const walker *w = v->w;
  opw_error *error = w->scope->error;
  const opw_status status = opw_scope_run(w->scope, call_visitor, v, error);
  if (status == OPW_OK) return;
  if (!v->weights.count && strstr(error->message, "input")) {
    if (w->weights_path) {
      opw_error_add(error, "; %s has no blobs for this layer, so are these the right --weights?",
                    w->weights_path);
    } else {
      opw_error_add(error,
                    "; if the layer has weights, give its .caffemodel to map with --weights, or "
                    "put it beside the net under the same name");
    }
  }
  const opw_place at = v->layer->message->at;
  opw_scope_check(w->scope,
                  opw_error_prefix(error, status, "%s:%d:%d: ", at.file, at.line, at.column));
}

static const opw_tensor_type *output_type(const visit *v, int index) {
  if (v->mapped) {
    const opw_tensor_type *type = v->mapped->output_types ? v->mapped->output_types[index] : NULL;
    return type ? type : &opw_caffe_shapeless;
  }
  const bool keeps_shape = opw_is_among(
      v->layer->type,
      "AbsVal BNLL BatchNorm Bias Clip Dropout ELU Eltwise Exp LRN Log MVN PReLU Power ReLU Scale "
      "Sigmoid Softmax Split Swish TanH Threshold");
  return keeps_shape && v->layer->bottoms.count ? v->source.input_types[0] : &opw_caffe_shapeless;
}

static void give_outputs(const visit *v) {
  walker *w = v->w;
  for (int i = 0; i < v->layer->tops.count; i++) {
    blob *top = blob_named(w, v->layer->tops.items[i]);
    if (top->now && !v->layer->in_test) continue;
    top->now =
        new_value(w->scope, (opw_caffe_value){v->source.node.outputs.items[i], output_type(v, i)});
    *OPW_PUSH(w->scope, w->values, w->value_count) = top->now;
  }
}

/* A graph has no attribute for a list of texts, so they are joined. */
static opw_value savable(opw_scope *scope, opw_value given) {
  if (given.kind != OPW_LIST) return given;
  opw_words texts = {0};
  for (int64_t i = 0; i < given.list.count; i++) {
    const opw_value *item = &given.list.values[i];
    if (item->kind == OPW_STRING) opw_words_add(scope, &texts, item->list.text);
  }
  return opw_string(opw_words_join(scope, texts, ", "));
}

static opw_node kept_node(const visit *v) {
  walker *w = v->w;
  const char *type = v->layer->type;
  w->kept_count++;
  if (!opw_table_get(&w->seen_types, type)) opw_words_add(w->scope, &w->kept_types, type);
  opw_table_put(w->scope, &w->seen_types, type, type);
  opw_node node = v->source.node;
  node.op = opw_format(w->scope, "caffe::%s", type);
  node.attrs.count -= v->source.implied_count;
  opw_named *attrs = OPW_NEW(w->scope, opw_named, node.attrs.count);
  for (int i = 0; i < node.attrs.count; i++)
    attrs[i] = (opw_named){node.attrs.items[i].name, savable(w->scope, node.attrs.items[i].value)};
  node.attrs.items = attrs;
  return node;
}

static void add_node(const visit *v) {
  walker *w = v->w;
  const opw_node node = v->mapped ? v->mapped->node : kept_node(v);
  *OPW_PUSH(w->scope, w->nodes, w->node_count) = node;
  if (!v->weights.count) return;
  opw_table used = {0};
  for (int i = 0; i < node.inputs.count; i++)
    opw_table_put(w->scope, &used, node.inputs.items[i], v);
  for (int i = 0; i < v->weights.count; i++) {
    const char *name = v->source.node.inputs.items[v->layer->bottoms.count + i];
    if (!opw_table_get(&used, name)) continue;
    *OPW_PUSH(w->scope, w->constants, w->constant_count) =
        (opw_named){name, opw_tensor_value(v->weights.items[i])};
  }
}

static void walk_layer(walker *w, const opw_caffe_layer *layer) {
  const opw_field *written = opw_find_field(layer->message->first, "blobs");
  if (written && w->walk->out)
    opw_raise(w->scope, written->at,
              "blobs in a net's text are not read; give a .caffemodel with --weights");
  const opw_caffe_blobs *weights = opw_table_get(&w->weights, layer->name);
  visit v = {w, layer, weights ? *weights : (opw_caffe_blobs){0}};
  v.source = (opw_source_node){OPW_CAFFE,
                               {"", layer->type},
                               {.attrs = layer->attrs, .name = layer->name},
                               layer->implied_count,
                               .constant = constant_input,
                               .self = &v};
  take_inputs(&v);
  name_outputs(&v);
  const bool standard = opw_is_caffe_layer(layer->type) && strcmp(layer->type, "Python") != 0;
  if (w->walk->visitor->wants(w->walk->visitor, v.source.origin, standard)) visit_layer(&v);
  give_outputs(&v);
  if (w->walk->out) add_node(&v);
}

static opw_port port_of(opw_scope *scope, opw_caffe_value named) {
  return (opw_port){named.name, opw_spell_tensor_type(scope, named.type)};
}

static void save(const walker *w, const opw_caffe_net *net) {
  opw_scope *scope = w->scope;
  const opw_place file = {.file = w->walk->path};
  opw_port *ports[2] = {0}; /* outputs, and the rest */
  int counts[2] = {0};
  for (int i = 0; i < w->value_count; i++) {
    const value *made = w->values[i];
    *OPW_PUSH(scope, ports[made->consumed], counts[made->consumed]) = port_of(scope, made->port);
  }
  if (!counts[0])
    opw_raise(scope, file,
              "in the TEST phase this net has no output: a top that no layer consumes");
  opw_port *inputs = OPW_NEW(scope, opw_port, net->input_count);
  for (int i = 0; i < net->input_count; i++) inputs[i] = port_of(scope, net->inputs[i]);
  const opw_graph_parts parts = {{inputs, net->input_count},
                                 {w->constants, w->constant_count},
                                 {w->nodes, w->node_count},
                                 {ports[0], counts[0]}};
  opw_write_file(
      scope, w->walk->out,
      opw_write_onnx(scope, &parts, (opw_ports){ports[1], counts[1]}, OPW_SUBGRAPHS_AS_GRAPHS));
  if (!opw_ends_with(w->walk->out, ".onnx")) {
    opw_warn(w->walk->warnings, (opw_place){.file = w->walk->out},
             "a saved graph is an ONNX file, and `show` knows one by the ending .onnx");
  }
  if (!w->kept_count) return;
  opw_warn(w->walk->warnings, file,
           "%d of %d layers %s not mapped (%s), so the graph can be shown but not run",
           w->kept_count, w->node_count, w->kept_count == 1 ? "is" : "are",
           opw_words_join(scope, w->kept_types, ", "));
}

void opw_walk_caffe(opw_scope *scope, const opw_walk *walk) {
  opw_check_out(scope, walk, walk->path);
  const opw_caffe_net net = opw_read_caffe_net(scope, walk->path);
  walker w = {scope, walk};
  find_weights(&w);
  declare_blobs(&w, &net);
  for (int i = 0; i < net.layer_count; i++) {
    if (net.layers[i].in_test || !walk->out) walk_layer(&w, &net.layers[i]);
  }
  if (walk->visitor->finish) walk->visitor->finish(walk->visitor);
  if (walk->out) save(&w, &net);
}
