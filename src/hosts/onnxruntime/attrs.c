/* Reads a node's attributes as whatever they are. Whether that is the declared type, and what an
 * absent one defaults to, is for the call path to say. */
#include <string.h>

#include "base/exact.h"
#include "hosts/onnxruntime/adapter.h"
#include "runtime/call/kinds.h"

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

static void widen_to_doubles(opw_scope *scope, opw_value *value) {
  double *reals = OPW_NEW(scope, double, value->list.count);
  for (int64_t i = 0; i < value->list.count; i++) reals[i] = ((const float *)value->list.items)[i];
  *value = opw_floats(reals, value->list.count);
}

static void release_value(void *value) { opw_ort.ReleaseValue(value); }
static void close_workspace(void *workspace) { opw_workspace_close(workspace); }

static bool read_tensor(const source *from, opw_value *out) {
  ort_allocator *allocator = NULL;
  ort_value *value = NULL;
  opw_ort_check(from->scope, opw_ort.GetAllocatorWithDefaultOptions(&allocator));
  if (!succeeded(opw_ort.KernelInfoGetAttribute_tensor(from->node, from->name, allocator, &value)))
    return false;
  opw_defer(from->scope, release_value, value);
  opw_workspace *memory = OPW_NEW(from->scope, opw_workspace, 1);
  opw_defer(from->scope, close_workspace, memory);
  out->kind = OPW_TENSOR;
  opw_scope_check(from->scope, opw_ort_view(memory, value, &out->tensor, from->scope->error));
  return true;
}

static opw_value read_value(const source *from, opw_kind declared) {
  opw_value value = {.kind = OPW_INT};
  if (read_scalar(from, OPW_ORT_ATTR_INT, &value.integer)) return value;
  float real[2];
  if (read_scalar(from, OPW_ORT_ATTR_FLOAT, real)) return opw_float(real[0]);
  if (from->node && read_tensor(from, &value)) return value;

  /* Some versions read any attribute as an empty list or string, so an empty one proves little. */
  opw_value text = {.kind = OPW_STRING};
  const bool is_text = read_list(from, OPW_ORT_ATTR_STRING, &text);
  const bool counts_nul = from->node || opw_ort.version < OPW_ORT_MODERN;
  if (is_text && counts_nul && text.list.count && !text.list.text[text.list.count - 1])
    text.list.count--;
  if (is_text && (text.list.count || declared == OPW_STRING)) return text;
  /* A shape function cannot read a tensor, and rules need nothing from one. */
  if (declared == OPW_TENSOR && !from->node)
    return opw_dense(OPW_F32, OPW_UNKNOWN_RANK, NULL, NULL);
  value.kind = OPW_INTS;
  const bool is_ints = read_list(from, OPW_ORT_ATTR_INTS, &value);
  if (is_ints && value.list.count) return value;
  if (read_list(from, OPW_ORT_ATTR_FLOATS, &value)) {
    widen_to_doubles(from->scope, &value);
    return value;
  }
  return is_ints ? value : is_text ? text : opw_list(NULL, 0);
}

/* An absent attribute and one of another type give the same error code, with different text. */
static bool node_has(const ort_node *node, const char *name) {
  int64_t unused = 0;
  opw_error error;
  return !opw_ort_take(opw_ort.KernelInfoGetAttribute_int64(node, name, &unused), &error) ||
         !strstr(error.message, "No attribute");
}

static opw_value read_attr(source from, const ort_inference *inference, opw_kind declared) {
  const bool given =
      from.node
          ? node_has(from.node, from.name)
          : succeeded(opw_ort.ShapeInferContext_GetAttribute(inference, from.name, &from.attr)) &&
                from.attr;
  return given ? opw_attr_from_onnx(from.scope, declared, read_value(&from, declared))
               : (opw_value){OPW_NONE};
}

static opw_value read_declared(source from, const ort_inference *inference, opw_kind declared) {
  opw_value value = read_attr(from, inference, declared);
  if (value.kind != OPW_FLOAT && value.kind != OPW_FLOATS) return value;
  const opw_named own = {from.name, value};
  from.name = opw_exact_name(from.scope, from.name);
  return opw_with_exact_digits(from.scope, own, read_attr(from, inference, OPW_STRING));
}

static bool is_allowed(const opw_schema *schema, const char *name) {
  return opw_find_entry(schema->definition->attrs, name) != OPW_NO_INDEX ||
         strcmp(name, OPW_KINDS_ATTRIBUTE) == 0 || strcmp(name, OPW_COUNTS_ATTRIBUTE) == 0 ||
         opw_starts_with(name, OPW_EXACT_PREFIX) || opw_is_annotation(name);
}

void opw_ort_refuse_undeclared(opw_scope *scope, const opw_schema *schema, const ort_node *node) {
  const opw_words names = opw_ort_likely_attrs(scope, node);
  for (int i = 0; i < names.count; i++) {
    if (!is_allowed(schema, names.items[i]) && node_has(node, names.items[i]))
      opw_refuse_unknown_attr(scope, schema, names.items[i]);
  }
}

const char *opw_ort_read_attrs(opw_scope *scope, const opw_schema *schema, const ort_node *node,
                               const ort_inference *inference, opw_value *args) {
  for (int i = 0; i < schema->attr_count; i++) {
    const source from = {scope, node, .name = schema->attrs[i].entry->name};
    args[schema->input_count + i] = read_declared(from, inference, schema->attrs[i].kind);
  }
  if (!schema->takes_any) return NULL;
  const opw_value kinds =
      read_attr((source){scope, node, .name = OPW_KINDS_ATTRIBUTE}, inference, OPW_STRING);
  return kinds.kind == OPW_STRING ? kinds.list.text : NULL;
}

const int *opw_ort_read_shares(opw_scope *scope, const opw_schema *schema, const ort_node *node,
                               const ort_inference *inference, const opw_value *args,
                               size_t count) {
  opw_named attrs[OPW_MAX_NAMES + 1] = {
      {OPW_COUNTS_ATTRIBUTE,
       read_attr((source){scope, node, .name = OPW_COUNTS_ATTRIBUTE}, inference, OPW_INTS)}};
  for (int i = 0; i < schema->attr_count; i++)
    attrs[i + 1] = (opw_named){schema->attrs[i].entry->name, args[schema->input_count + i]};
  const opw_node outline = {.inputs.count = (int)count, .attrs = {attrs, schema->attr_count + 1}};
  opw_division division;
  opw_scope_check(scope, opw_divide_node(schema, &outline, &division, scope->error));
  return opw_keep_shares(scope, schema, &division);
}
