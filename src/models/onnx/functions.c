#include "models/onnx/functions.h"

#include "models/onnx/fields.h"

typedef struct {
  const char *key;
  opw_bytes message;
  int64_t calls;
} function;

/* One of a function's attributes. */
typedef struct parameter {
  const function *of;
  int64_t given; /* by so many calls */
  bool has_default, omitted;
  struct parameter **passed_to; /* by calls within the function */
  int passed_count;
} parameter;

typedef struct {
  opw_scope *scope;
  opw_onnx_functions *functions;
  parameter **all;
  int count;
} reader;

static const char *key_of(opw_scope *scope, opw_bytes message, int domain, int name, int overload) {
  const char *which = opw_wire_find_text(scope, message, overload);
  return opw_format(scope, "%s::%s%s%s", opw_onnx_domain(scope, message, domain),
                    opw_wire_find_text(scope, message, name), *which ? ":" : "", which);
}

const char *opw_function_key(opw_scope *scope, opw_bytes message) {
  return key_of(scope, message, ONNX_FUNCTION_DOMAIN, ONNX_FUNCTION_NAME, ONNX_FUNCTION_OVERLOAD);
}

static function *callee(opw_scope *scope, const opw_onnx_functions *functions, opw_bytes node) {
  if (!functions->by_key.count) return NULL;
  return opw_table_get(&functions->by_key,
                       key_of(scope, node, ONNX_NODE_DOMAIN, ONNX_NODE_TYPE, ONNX_NODE_OVERLOAD));
}

const char *opw_called_function(opw_scope *scope, const opw_onnx_functions *functions,
                                opw_bytes node) {
  const function *called = callee(scope, functions, node);
  return called ? called->key : NULL;
}

static parameter *parameter_of(reader *r, const function *of, const char *name) {
  const char *key = opw_format(r->scope, "%s %s", of->key, name);
  parameter *found = opw_table_get(&r->functions->parameters, key);
  if (found) return found;
  found = OPW_NEW(r->scope, parameter, 1);
  found->of = of;
  opw_table_put(r->scope, &r->functions->parameters, key, found);
  return *OPW_PUSH(r->scope, r->all, r->count) = found;
}

static void note_argument(reader *r, const function *caller, const function *called,
                          opw_bytes attr) {
  parameter *given = parameter_of(r, called, opw_wire_find_text(r->scope, attr, ONNX_ATTR_NAME));
  given->given++;
  const char *reference = opw_wire_find_text(r->scope, attr, ONNX_ATTR_REFERENCE);
  if (!caller || !*reference) return;
  parameter *source = parameter_of(r, caller, reference);
  *OPW_PUSH(r->scope, source->passed_to, source->passed_count) = given;
}

/* `field` is the one that has the nodes. The walk refuses what is nested too deep. */
static void note_calls(reader *r, const function *caller, opw_bytes body, int field, int depth) {
  opw_scope *scope = r->scope;
  for (opw_wire node = opw_wire_open(scope, body);
       depth <= OPW_DEEPEST_ONNX && opw_wire_next(&node);) {
    if (node.field != (uint64_t)field) continue;
    function *called = callee(scope, r->functions, opw_wire_bytes(&node));
    if (called) called->calls++;
    for (opw_wire attr = opw_wire_open(scope, node.bytes); opw_wire_next(&attr);) {
      if (attr.field != ONNX_NODE_ATTR) continue;
      if (called) note_argument(r, caller, called, opw_wire_bytes(&attr));
      for (opw_wire part = opw_wire_open(scope, opw_wire_bytes(&attr)); opw_wire_next(&part);) {
        if (part.field == ONNX_ATTR_GRAPH || part.field == ONNX_ATTR_GRAPHS)
          note_calls(r, caller, opw_wire_bytes(&part), ONNX_GRAPH_NODE, depth + 1);
      }
    }
  }
}

static void note_function(reader *r, const function *f) {
  for (opw_wire wire = opw_wire_open(r->scope, f->message); opw_wire_next(&wire);) {
    if (wire.field != ONNX_FUNCTION_DEFAULT) continue;
    const char *name = opw_wire_find_text(r->scope, opw_wire_bytes(&wire), ONNX_ATTR_NAME);
    parameter_of(r, f, name)->has_default = true;
  }
  note_calls(r, f, f->message, ONNX_FUNCTION_NODE, 0);
}

/* A call that passes on an attribute with no value omits it too. */
static void find_omitted(const reader *r) {
  parameter **pending = OPW_NEW(r->scope, parameter *, r->count);
  int count = 0;
  for (int i = 0; i < r->count; i++) {
    parameter *p = r->all[i];
    p->omitted = !p->has_default && p->given < p->of->calls;
    if (p->omitted) pending[count++] = p;
  }
  while (count) {
    const parameter *p = pending[--count];
    for (int i = 0; i < p->passed_count; i++) {
      parameter *next = p->passed_to[i];
      if (next->omitted || next->has_default) continue;
      next->omitted = true;
      pending[count++] = next;
    }
  }
}

void opw_read_onnx_functions(opw_scope *scope, opw_onnx_functions *functions, opw_bytes model) {
  function **all = NULL;
  int count = 0;
  for (opw_wire wire = opw_wire_open(scope, model); opw_wire_next(&wire);) {
    if (wire.field != ONNX_MODEL_FUNCTION) continue;
    function *f = *OPW_PUSH(scope, all, count) = OPW_NEW(scope, function, 1);
    *f = (function){opw_function_key(scope, opw_wire_bytes(&wire)), wire.bytes};
    opw_table_put(scope, &functions->by_key, f->key, f);
  }
  if (!count) return;
  reader r = {scope, functions};
  note_calls(&r, NULL, opw_wire_find(scope, model, ONNX_MODEL_GRAPH), ONNX_GRAPH_NODE, 0);
  for (int i = 0; i < count; i++) note_function(&r, all[i]);
  find_omitted(&r);
}

opw_declared opw_function_attrs(opw_scope *scope, const opw_onnx_functions *functions,
                                const char *key, const opw_data_files *files) {
  const function *f = opw_table_get(&functions->by_key, key);
  opw_named *attrs = NULL;
  int count = 0;
  for (opw_wire wire = opw_wire_open(scope, f->message); opw_wire_next(&wire);) {
    if (wire.field == ONNX_FUNCTION_ATTR)
      OPW_PUSH(scope, attrs, count)->name = opw_wire_text(&wire);
    if (wire.field != ONNX_FUNCTION_DEFAULT) continue;
    const opw_named attr = opw_load_onnx_attr(scope, files, opw_wire_bytes(&wire));
    *OPW_PUSH(scope, attrs, count) = attr;
  }
  return (opw_declared){true, {attrs, count}};
}

bool opw_may_be_omitted(opw_scope *scope, const opw_onnx_functions *functions, const char *key,
                        const char *attr) {
  const parameter *p = opw_table_get(&functions->parameters, opw_format(scope, "%s %s", key, attr));
  return !p || p->omitted;
}
