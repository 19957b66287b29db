/* A kernel's settings, from its NodeDef. Nothing else tells it which op it is. */
#include <string.h>

#include "base/wire.h"
#include "hosts/tensorflow/adapter.h"
#include "runtime/kinds.h"
#include "runtime/unpack.h"

enum { NODE_OP = 2, NODE_ATTR = 5, ENTRY_KEY = 1, ENTRY_VALUE = 2 };
/* The fields of an AttrValue, and of the list in one. */
enum { ATTR_LIST = 1, ATTR_STRING = 2, ATTR_INT = 3, ATTR_FLOAT = 4, ATTR_BOOL = 5, ATTR_TYPE = 6 };

/* One value, or the items of a list. */
typedef struct {
  opw_repeated numbers;
  opw_bytes text;
  int64_t count;
} items;

static void read_items(opw_scope *scope, opw_bytes message, items *found, bool in_list) {
  for (opw_wire wire = opw_wire_open(scope, message); opw_wire_next(&wire);) {
    if (wire.field == ATTR_LIST && !in_list) read_items(scope, opw_wire_bytes(&wire), found, true);
    if (wire.field == ATTR_STRING) {
      found->text = opw_wire_bytes(&wire);
      found->count++;
    } else if (wire.field >= ATTR_INT && wire.field <= ATTR_TYPE) {
      opw_wire_numbers(&wire, wire.field == ATTR_FLOAT ? OPW_WIRE_32_BITS : OPW_WIRE_VARINT,
                       &found->numbers);
      found->count = found->numbers.count;
    }
  }
}

/* The count is -1 if the node has no such attribute. */
static items attr_items(opw_scope *scope, opw_bytes node, const char *name) {
  items found = {.count = -1};
  for (opw_wire wire = opw_wire_open(scope, node); opw_wire_next(&wire);) {
    if (wire.field != NODE_ATTR) continue;
    const opw_bytes key = opw_wire_find(scope, opw_wire_bytes(&wire), ENTRY_KEY);
    if (key.size != strlen(name) || memcmp(key.data, name, key.size) != 0) continue;
    found.count = 0;
    read_items(scope, opw_wire_find(scope, wire.bytes, ENTRY_VALUE), &found, false);
  }
  return found;
}

static opw_value text_in(opw_scope *scope, items found) {
  const char *text = found.text.size ? opw_copy(scope, found.text.data, found.text.size) : "";
  return (opw_value){OPW_STRING, .list = {.text = text, .count = (int64_t)found.text.size}};
}

static opw_value own_value(opw_scope *scope, const opw_attr *attr, items found) {
  const opw_value none = {OPW_NONE};
  const bool list = attr->kind == OPW_INTS || attr->kind == OPW_FLOATS;
  if (found.count < 0 || (!list && !found.count)) return none;
  if (!list && found.count > 1)
    opw_raise(scope, OPW_NOWHERE, "attribute %s is a list of one value, or of none",
              attr->entry->name);
  if (attr->kind == OPW_STRING || attr->kind == OPW_GRAPH) return text_in(scope, found);
  const int64_t count = found.numbers.count;
  const int64_t *ints = (const int64_t *)found.numbers.items;
  if (attr->kind == OPW_INTS) return opw_ints(ints, count);
  if (!list && !count) return none;
  if (attr->kind == OPW_DTYPE)
    return (opw_value){OPW_DTYPE, .integer = opw_tf_dtype(*found.numbers.items)};
  if (attr->kind == OPW_INT || attr->kind == OPW_FLAG)
    return (opw_value){attr->kind, .integer = *ints};
  double *reals = OPW_NEW(scope, double, count);
  for (int64_t i = 0; i < count; i++) reals[i] = opw_wire_real(found.numbers.items[i]);
  return list ? opw_floats(reals, count) : opw_float(*reals);
}

static opw_value meant_value(opw_scope *scope, opw_bytes node, const opw_attr *attr) {
  const items own = attr_items(scope, node, opw_tf_attr_name(scope, attr));
  const char *exact = opw_tf_exact_name(scope, attr);
  return opw_tf_meant_value(scope, attr, own_value(scope, attr, own),
                            exact ? attr_items(scope, node, exact).text : (opw_bytes){0});
}

/* A float that is the default has been read as absent. */
static bool is_default(const opw_value *value, const opw_value *fallback) {
  if (value->kind != fallback->kind) return !value->kind;
  if (value->kind == OPW_INT || value->kind == OPW_FLAG || value->kind == OPW_DTYPE)
    return value->integer == fallback->integer;
  if (value->kind != OPW_STRING && value->kind != OPW_INTS) return false;
  const size_t bytes = (size_t)value->list.count * (value->kind == OPW_INTS ? sizeof(int64_t) : 1);
  return value->list.count == fallback->list.count &&
         (!bytes || memcmp(value->list.text, fallback->list.text, bytes) == 0);
}

static opw_value read_attr(opw_scope *scope, opw_bytes node, const opw_attr *attr) {
  const opw_value value = meant_value(scope, node, attr);
  if (!is_default(&value, &attr->fallback)) return value;
  return meant_value(scope, attr_items(scope, node, OPW_TF_DEFAULTS_ATTRIBUTE).text, attr);
}

typedef struct {
  opw_bytes type;
  const opw_op *op;
} op_search;

static void find_op(opw_scope *scope, void *data) {
  op_search *search = data;
  const opw_op *ops = opw_module_ops(scope->error);
  for (int i = 0; ops && i < opw_built.op_count; i++) {
    const char *ours = opw_tf_op_type(scope, opw_built.name, ops[i].schema);
    search->op = &ops[i];
    if (strlen(ours) == search->type.size && !memcmp(ours, search->type.data, search->type.size))
      return;
  }
  opw_raise(scope, OPW_NOWHERE, "%s was asked for an op that it does not have", opw_built.name);
}

/* In a scope of its own, or each node would keep every name that was tried. */
static const opw_op *op_of(opw_scope *scope, opw_bytes node) {
  op_search search = {opw_wire_find(scope, node, NODE_OP)};
  opw_scope_check(scope, opw_scope_once(find_op, &search, scope->error));
  return search.op;
}

opw_tf_settings opw_tf_read_node(opw_scope *scope, opw_bytes node_def) {
  opw_tf_settings settings = {op_of(scope, node_def)};
  const opw_schema *schema = settings.op->schema;
  const int total = schema->input_count + schema->attr_count;
  settings.args = OPW_NEW(scope, opw_value, total);
  settings.counts = OPW_NEW(scope, int64_t, total);
  bool counted = false;
  for (int i = 0; i < total; i++) {
    const opw_attr *attr = i < schema->input_count ? NULL : &schema->attrs[i - schema->input_count];
    const char *count = opw_tf_count_name(scope, schema, i);
    counted |= count != NULL;
    if (count) {
      const items found = attr_items(scope, node_def, count);
      const bool of_types = attr || schema->inputs[i].any;
      settings.counts[i] =
          of_types || !found.numbers.count ? found.numbers.count : (int64_t)*found.numbers.items;
    } else if (attr && attr->kind != OPW_TENSOR) {
      settings.args[i] = read_attr(scope, node_def, attr);
    } else {
      settings.counts[i] = 1;
    }
  }
  if (!counted) settings.counts = NULL; /* one thing less for each call to fetch */
  const items kinds = attr_items(scope, node_def, OPW_KINDS_ATTRIBUTE);
  if (kinds.count > 0) settings.kinds = text_in(scope, kinds).list.text;
  opw_scope_check(scope, opw_unpack_attrs(scope, settings.op, settings.args, scope->error));
  return settings;
}
