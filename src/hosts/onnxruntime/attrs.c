/* Reads a node's attributes as whatever they are. Whether that is the declared type, and what an
 * absent one defaults to, is for the call path to say. */
#include <string.h>

#include "hosts/onnxruntime/adapter.h"

/* Kernel creation and shape inference have different calls for the same attribute. */
typedef struct {
  opw_scope *scope;
  const ort_node *node;
  const ort_attr *attr;
  const char *name;
} source;

static bool succeeded(ort_status *status) {
  if (status) opw_ort.ReleaseStatus(status);
  return !status;
}

static bool read_scalar(const source *from, unsigned type, void *out) {
  size_t size = 0;
  if (from->attr)
    return succeeded(opw_ort.ReadOpAttr(from->attr, type, out, sizeof(int64_t), &size));
  return succeeded(type == OPW_ORT_ATTR_INT
                       ? opw_ort.KernelInfoGetAttribute_int64(from->node, from->name, out)
                       : opw_ort.KernelInfoGetAttribute_float(from->node, from->name, out));
}

/* With no buffer it only gives the count. */
static bool read_items(const source *from, unsigned type, void *out, size_t *count) {
  if (from->attr) {
    const size_t size = type == OPW_ORT_ATTR_INTS ? 8 : type == OPW_ORT_ATTR_FLOATS ? 4 : 1;
    size_t bytes = 0;
    const bool read = succeeded(opw_ort.ReadOpAttr(from->attr, type, out, *count * size, &bytes));
    *count = bytes / size;
    return read || (!out && bytes);
  }
  const ort_node *node = from->node;
  switch (type) {
    case OPW_ORT_ATTR_INTS:
      return succeeded(opw_ort.KernelInfoGetAttributeArray_int64(node, from->name, out, count));
    case OPW_ORT_ATTR_FLOATS:
      return succeeded(opw_ort.KernelInfoGetAttributeArray_float(node, from->name, out, count));
    default: return succeeded(opw_ort.KernelInfoGetAttribute_string(node, from->name, out, count));
  }
}

static bool read_list(const source *from, unsigned type, opw_value *out) {
  size_t count = 0;
  if (!read_items(from, type, NULL, &count)) return false;
  void *items =
      opw_alloc(from->scope, count + 1, type == OPW_ORT_ATTR_STRING ? 1 : sizeof(opw_slot));
  if (count && !read_items(from, type, items, &count)) return false;
  out->list.items = items;
  out->list.count = (int64_t)count;
  return true;
}

static void widen_to_doubles(opw_scope *scope, unsigned type, opw_value *value) {
  double *reals = OPW_NEW(scope, double, value->list.count);
  for (int64_t i = 0; i < value->list.count; i++) {
    reals[i] = type == OPW_ORT_ATTR_INTS ? (double)((const int64_t *)value->list.items)[i]
                                         : (double)((const float *)value->list.items)[i];
  }
  value->kind = OPW_FLOATS;
  value->list.items = reals;
}

static opw_value read_value(const source *from, opw_kind declared) {
  opw_value value = {.kind = OPW_INT};
  if (read_scalar(from, OPW_ORT_ATTR_INT, &value.integer)) return value;
  float real[2];
  if (read_scalar(from, OPW_ORT_ATTR_FLOAT, real))
    return (opw_value){.kind = OPW_FLOAT, .real = real[0]};

  /* Some versions read any attribute as an empty list or string, so an empty one proves little. */
  opw_value text = {.kind = OPW_STRING};
  const bool is_text = read_list(from, OPW_ORT_ATTR_STRING, &text);
  /* Whether the count takes in the final NUL depends on the call and the version. */
  if (is_text && text.list.count && !((const char *)text.list.items)[text.list.count - 1]) {
    text.list.count--;
  }
  if (is_text && (text.list.count || declared == OPW_STRING)) return text;
  bool is_list = false;
  static const unsigned list_types[] = {OPW_ORT_ATTR_INTS, OPW_ORT_ATTR_FLOATS};
  for (int i = 0; i < OPW_COUNT(list_types) && !(is_list && value.list.count); i++) {
    if (!read_list(from, list_types[i], &value)) continue;
    is_list = true;
    value.kind = OPW_INTS;
    if (declared == OPW_FLOATS || (value.list.count && list_types[i] == OPW_ORT_ATTR_FLOATS)) {
      widen_to_doubles(from->scope, list_types[i], &value);
    }
  }
  if (is_list) return value;
  /* PyTorch's exporter cannot write an empty list, so empty text stands for one. */
  if (declared == OPW_INTS || declared == OPW_FLOATS) text.kind = declared;
  return is_text ? text : (opw_value){.kind = OPW_TENSOR};
}

/* An absent attribute and one of another type give the same error code, with different text. */
static bool node_has(const ort_node *node, const char *name) {
  int64_t unused = 0;
  opw_error error;
  return !opw_ort_take(opw_ort.KernelInfoGetAttribute_int64(node, name, &unused), &error) ||
         !strstr(error.message, "No attribute");
}

void opw_ort_read_attrs(opw_scope *scope, const opw_schema *schema, const ort_node *node,
                        const ort_inference *inference, opw_value *args) {
  for (int i = 0; i < schema->attr_count; i++) {
    source from = {.scope = scope, .node = node, .name = schema->attrs[i].entry->name};
    const bool given =
        node
            ? node_has(node, from.name)
            : succeeded(opw_ort.ShapeInferContext_GetAttribute(inference, from.name, &from.attr)) &&
                  from.attr;
    args[schema->input_count + i] =
        given ? read_value(&from, schema->attrs[i].kind) : (opw_value){0};
  }
}
