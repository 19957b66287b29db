/* The blobs in a .caffemodel. */
#include <string.h>

#include "base/file.h"
#include "models/caffe/net.h"
#include "proto/wire.h"
#include "runtime/graph/graph.h"

/* Field numbers, by message. */
enum { NET_OLD_LAYER = 2, NET_LAYER = 100 };
enum { LAYER_NAME = 1, LAYER_BLOB = 7, OLD_LAYER_V0 = 1, OLD_LAYER_NAME = 4, OLD_LAYER_BLOB = 6 };
enum { BLOB_WIDTH = 4, BLOB_FLOATS = 5, BLOB_SHAPE = 7, BLOB_DOUBLES = 8, SHAPE_DIM = 1 };

typedef struct {
  const char *path;
  opw_table *layers;
} reading;

/* One packed run, which is what Caffe writes, is not copied. */
static void add_floats(const opw_wire *wire, opw_bytes *first, opw_text *rest) {
  if (wire->type != OPW_WIRE_BYTES) {
    const uint32_t bits = (uint32_t)opw_wire_number(wire, OPW_WIRE_32_BITS);
    opw_text_add_bytes(rest, (const char *)&bits, sizeof bits);
  } else if (first->size || rest->length) {
    opw_text_add_bytes(rest, wire->bytes.data, wire->bytes.size);
  } else {
    *first = wire->bytes;
  }
}

static opw_bytes joined(opw_bytes first, opw_text rest) {
  if (!rest.length) return first;
  if (!first.size) return opw_text_bytes(rest);
  opw_text all = opw_text_new(rest.scope);
  opw_text_add_bytes(&all, first.data, first.size);
  opw_text_add_bytes(&all, rest.chars, rest.length);
  return opw_text_bytes(all);
}

static opw_bytes narrowed(opw_scope *scope, opw_repeated doubles) {
  float *floats = OPW_NEW(scope, float, doubles.count);
  for (int64_t i = 0; i < doubles.count; i++) {
    double real = 0;
    memcpy(&real, &doubles.items[i], sizeof real);
    floats[i] = (float)real;
  }
  return (opw_bytes){(const char *)floats, (size_t)doubles.count * sizeof *floats};
}

static opw_repeated read_shape(opw_scope *scope, opw_bytes message) {
  opw_repeated dims = {0};
  for (opw_wire wire = opw_wire_open(scope, message); opw_wire_next(&wire);) {
    if (wire.field == SHAPE_DIM) opw_wire_numbers(&wire, OPW_WIRE_VARINT, &dims);
  }
  return dims;
}

static opw_tensor read_blob(opw_scope *scope, opw_bytes message, const char *layer, int index) {
  opw_repeated dims = {0};
  opw_repeated old_dims = {OPW_NEW(scope, uint64_t, BLOB_WIDTH), 0};
  opw_repeated doubles = {0};
  opw_bytes first = {0};
  opw_text rest = opw_text_new(scope);
  for (opw_wire wire = opw_wire_open(scope, message); opw_wire_next(&wire);) {
    if (wire.field == BLOB_FLOATS) add_floats(&wire, &first, &rest);
    if (wire.field == BLOB_DOUBLES) opw_wire_numbers(&wire, OPW_WIRE_64_BITS, &doubles);
    if (wire.field == BLOB_SHAPE) dims = read_shape(scope, opw_wire_bytes(&wire));
    if (wire.field > BLOB_WIDTH) continue;
    old_dims.items[wire.field - 1] = opw_wire_number(&wire, OPW_WIRE_VARINT);
    old_dims.count = BLOB_WIDTH;
  }
  if (old_dims.count) dims = old_dims;
  if (dims.count > OPW_MAX_RANK) {
    opw_raise(scope, OPW_NOWHERE, "blob %d of layer '%.200s' has more than %d axes", index, layer,
              OPW_MAX_RANK);
  }
  const opw_bytes data = doubles.count ? narrowed(scope, doubles) : joined(first, rest);
  const opw_tensor blob = {(void *)data.data, (const int64_t *)dims.items, NULL, (int)dims.count,
                           OPW_F32};
  int64_t size = 0;
  if (!opw_dense_bytes(OPW_F32, blob.rank, blob.shape, &size) || (size_t)size != data.size) {
    opw_raise(scope, OPW_NOWHERE, "blob %d of layer '%.200s' is %s, but has %zu numbers", index,
              layer, opw_port_type(scope, &blob, NULL), data.size / sizeof(float));
  }
  return blob;
}

static void read_layer(opw_scope *scope, opw_bytes message, bool old, opw_table *layers) {
  if (old && opw_wire_find(scope, message, OLD_LAYER_V0).data)
    opw_raise(scope, OPW_NOWHERE,
              "this is Caffe's V0 format; its upgrade_net_proto_binary converts it");
  const opw_bytes spelled = opw_wire_find(scope, message, old ? OLD_LAYER_NAME : LAYER_NAME);
  const char *name = spelled.size ? opw_copy(scope, spelled.data, spelled.size) : "";
  opw_caffe_blobs *blobs = OPW_NEW(scope, opw_caffe_blobs, 1);
  for (opw_wire wire = opw_wire_open(scope, message); opw_wire_next(&wire);) {
    if (wire.field != (old ? OLD_LAYER_BLOB : LAYER_BLOB)) continue;
    const opw_tensor blob = read_blob(scope, opw_wire_bytes(&wire), name, blobs->count);
    *OPW_PUSH(scope, blobs->items, blobs->count) = blob;
  }
  if (blobs->count || !opw_table_get(layers, name)) opw_table_put(scope, layers, name, blobs);
}

static void read_net(opw_scope *scope, void *data) {
  const reading *r = data;
  const opw_bytes file = opw_read_file(scope, r->path, OPW_MAX_MODEL_BYTES);
  for (opw_wire wire = opw_wire_open(scope, file); opw_wire_next(&wire);) {
    if (wire.field == NET_LAYER || wire.field == NET_OLD_LAYER)
      read_layer(scope, opw_wire_bytes(&wire), wire.field == NET_OLD_LAYER, r->layers);
  }
  if (!r->layers->count)
    opw_raise(scope, OPW_NOWHERE, "this has no layers; weights come in a binary .caffemodel");
}

void opw_read_caffe_weights(opw_scope *scope, const char *path, opw_table *out_layers) {
  const opw_status status =
      opw_scope_run(scope, read_net, &(reading){path, out_layers}, scope->error);
  if (status && !opw_starts_with(scope->error->message, path))
    opw_error_prefix(scope->error, status, "%s: ", path);
  opw_scope_check(scope, status);
}
