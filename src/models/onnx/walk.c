/* Walks a model's graph, subgraphs and functions, and collects the edits that map their nodes. */
#include <string.h>

#include "models/onnx/fields.h"
#include "models/onnx/imports.h"
#include "models/onnx/node.h"
#include "models/onnx/standard.h"
#include "support/pages.h"
#include "support/warnings.h"

typedef struct {
  opw_scope *scope;
  const opw_walk *walk;
  opw_onnx_functions functions;
  opw_table standard, arguments, trained;
  opw_table untyped; /* from a function to a result of it whose type the model does not declare */
  opw_data_files files;
} walker;

/* A graph, or a function's body. */
typedef struct {
  opw_onnx_setting setting;
  opw_imports *imports;
  opw_edits *edits;
  int depth;
} place;

static void walk_body(walker *w, place in, opw_bytes message, bool is_function);

static void note_sparse(walker *w, opw_bytes sparse) {
  opw_note_data_file(w->scope, &w->files, opw_wire_find(w->scope, sparse, ONNX_SPARSE_VALUES));
  opw_note_data_file(w->scope, &w->files, opw_wire_find(w->scope, sparse, ONNX_SPARSE_INDICES));
}

static void walk_attr(walker *w, const place *in, const opw_wire *attr) {
  for (opw_wire at = opw_wire_open(w->scope, opw_wire_bytes(attr)); opw_wire_next(&at);) {
    switch (at.field) {
      case ONNX_ATTR_GRAPH:
      case ONNX_ATTR_GRAPHS: walk_body(w, *in, opw_wire_bytes(&at), false); break;
      case ONNX_ATTR_TENSOR:
      case ONNX_ATTR_TENSORS: opw_note_data_file(w->scope, &w->files, opw_wire_bytes(&at)); break;
      case ONNX_ATTR_SPARSE:
      case ONNX_ATTR_SPARSES: note_sparse(w, opw_wire_bytes(&at)); break;
      default: break;
    }
  }
}

/* `function` is the one that the node calls, or NULL. */
static void walk_attrs(walker *w, const place *in, opw_bytes node, const char *function) {
  for (opw_wire at = opw_wire_open(w->scope, node); opw_wire_next(&at);) {
    if (at.field != ONNX_NODE_ATTR) continue;
    walk_attr(w, in, &at);
    if (function) opw_note_argument(w->scope, &in->setting, function, at.bytes);
  }
}

/* Gives the domain that the node has moved to, or NULL. */
static const char *visit(walker *w, const place *in, const opw_wire *at, opw_origin origin,
                         const char *function, opw_text *notes) {
  /* Its subgraphs are mapped first, since they may become attributes of the new node. */
  opw_edits inner_edits = {0};
  place inner = *in;
  inner.edits = &inner_edits;
  walk_attrs(w, &inner, at->bytes, function);
  const opw_bytes message = opw_edited_bytes(w->scope, &inner_edits, at->bytes);
  const opw_onnx_node *node = opw_read_onnx_node(w->scope, &in->setting, origin, message);
  const opw_mapped_node *mapped = w->walk->visitor->visit(w->walk->visitor, &node->source);
  if (mapped)
    opw_note_mapped_types(notes,
                          at->field == ONNX_FUNCTION_NODE ? ONNX_FUNCTION_NOTE : ONNX_GRAPH_NOTE,
                          node, mapped);
  if (!w->walk->out || (!mapped && !inner_edits.count)) return NULL;
  opw_edit_replace(w->scope, in->edits, at->bytes,
                   mapped ? opw_write_mapped_node(w->scope, node, mapped) : message);
  return mapped ? opw_mapped_domain(mapped) : NULL;
}

static void note_untyped(walker *w, const place *in, opw_bytes call, const char *function) {
  const char *untyped =
      in->setting.function ? opw_table_get(&w->untyped, in->setting.function) : NULL;
  for (opw_wire wire = opw_wire_open(w->scope, call);
       !in->setting.function && opw_wire_next(&wire);) {
    if (wire.field != ONNX_NODE_OUTPUT || !opw_wire_bytes(&wire).size) continue;
    const char *name = opw_wire_text(&wire);
    if (!opw_onnx_find(in->setting.values, name)) untyped = name;
  }
  if (untyped) opw_table_put(w->scope, &w->untyped, function, untyped);
}

static void walk_node(walker *w, const place *in, const opw_wire *at, opw_text *notes) {
  opw_scope *scope = w->scope;
  const opw_bytes node = opw_wire_bytes(at);
  const char *domain = opw_onnx_domain(scope, node, ONNX_NODE_DOMAIN);
  const int64_t opset = opw_imported_opset(in->imports, domain);
  const opw_origin origin = {domain, opw_wire_find_text(scope, node, ONNX_NODE_TYPE), opset, opset};
  if (!*origin.type)
    opw_raise(scope, OPW_NOWHERE,
              "this is not an ONNX model, or it is damaged: a node has no type");
  const char *name = opw_format(scope, "%s::%s", domain, origin.type);
  const char *function = opw_called_function(scope, &w->functions, node);
  if (function) note_untyped(w, in, node, function);
  const opw_onnx_standard *standard = function ? NULL : opw_table_get(&w->standard, name);
  /* Before its opset, the name was someone's own. 1 also stands for a domain that is not imported.
   */
  if (standard && opset > 1 && opset < standard->since) standard = NULL;
  if (standard) opw_onnx_infer(scope, in->setting.values, node, standard->result);
  const char *library = NULL;
  if (w->walk->visitor->wants(w->walk->visitor, origin, function || standard)) {
    library = visit(w, in, at, origin, function, notes);
  } else {
    walk_attrs(w, in, node, function);
  }
  if (!library && strcmp(name, OPW_ONNX_DOMAIN "::Constant") == 0)
    opw_onnx_declare_constant(scope, in->setting.values, node);
  opw_note_domain(scope, in->imports, domain, library);
}

static void declare_in_graph(walker *w, const place *in, const opw_wire *wire) {
  switch (wire->field) {
    case ONNX_GRAPH_SPARSE: note_sparse(w, opw_wire_bytes(wire)); return;
    case ONNX_GRAPH_CONSTANT: opw_note_data_file(w->scope, &w->files, opw_wire_bytes(wire)); break;
    case ONNX_GRAPH_INPUT:
    case ONNX_GRAPH_OUTPUT:
    case ONNX_GRAPH_NOTE: break;
    default: return;
  }
  opw_onnx_declare(w->scope, in->setting.values, wire->field, opw_wire_bytes(wire));
}

static void declare_in_function(walker *w, const place *in, const opw_wire *at) {
  if (at->field == ONNX_FUNCTION_NOTE)
    opw_onnx_declare(w->scope, in->setting.values, ONNX_GRAPH_NOTE, opw_wire_bytes(at));
  if (at->field != ONNX_FUNCTION_DEFAULT) return;
  walk_attr(w, in, at);
  opw_note_argument(w->scope, &in->setting, in->setting.function, at->bytes);
}

static void walk_body(walker *w, place in, opw_bytes message, bool is_function) {
  if (in.depth++ > OPW_DEEPEST_ONNX)
    opw_raise(w->scope, OPW_NOWHERE, "subgraphs nest more than %d deep", OPW_DEEPEST_ONNX);
  opw_onnx_values values = {in.setting.values};
  in.setting.values = &values;
  for (opw_wire at = opw_wire_open(w->scope, message); opw_wire_next(&at);) {
    if (is_function) {
      declare_in_function(w, &in, &at);
    } else {
      declare_in_graph(w, &in, &at);
    }
  }
  opw_text notes = opw_text_new(w->scope);
  for (opw_wire at = opw_wire_open(w->scope, message); opw_wire_next(&at);) {
    if (at.field == (is_function ? ONNX_FUNCTION_NODE : ONNX_GRAPH_NODE))
      walk_node(w, &in, &at, &notes);
  }
  if (w->walk->out) opw_edit_append(w->scope, in.edits, message, opw_text_bytes(notes));
}

static void walk_function(walker *w, place in, const opw_wire *at) {
  opw_imports imports = opw_read_imports(w->scope, at->bytes, ONNX_FUNCTION_OPSET, in.imports);
  in.imports = &imports;
  in.setting.function = opw_function_key(w->scope, at->bytes);
  walk_body(w, in, at->bytes, true);
  const char *untyped = opw_table_get(&w->untyped, in.setting.function);
  if (untyped && imports.libraries.count) {
    opw_warn(w->walk->warnings, (opw_place){.file = w->walk->path},
             "ONNX Runtime infers no types through the custom operators in the function %s; "
             "declare its calls' outputs, such as '%s', in value_info",
             in.setting.function, untyped);
  }
  opw_edit_imports(w->scope, &imports, in.edits);
}

static void walk_training(walker *w, const place *in, const opw_wire *training) {
  for (opw_wire at = opw_wire_open(w->scope, opw_wire_bytes(training)); opw_wire_next(&at);) {
    if (at.field == ONNX_TRAINING_START || at.field == ONNX_TRAINING_STEP)
      walk_body(w, *in, opw_wire_bytes(&at), false);
  }
}

static void note_trained(walker *w, opw_bytes training) {
  for (opw_wire wire = opw_wire_open(w->scope, training); opw_wire_next(&wire);) {
    if (wire.field != ONNX_TRAINING_START_SETS && wire.field != ONNX_TRAINING_STEP_SETS) continue;
    const char *name = opw_wire_find_text(w->scope, opw_wire_bytes(&wire), ONNX_ENTRY_KEY);
    opw_table_put(w->scope, &w->trained, name, name);
  }
}

static void check_model(opw_scope *scope, opw_bytes model) {
  enum { FIRST_IR_WITH_OPSETS = 3 };
  const uint64_t version = opw_wire_find_number(scope, model, ONNX_MODEL_IR);
  if (!opw_wire_find(scope, model, ONNX_MODEL_GRAPH).data)
    opw_raise(scope, OPW_NOWHERE, "this is not an ONNX model, or it is cut short: it has no graph");
  if (version >= FIRST_IR_WITH_OPSETS && !opw_wire_find(scope, model, ONNX_MODEL_OPSET).data)
    opw_raise(scope, OPW_NOWHERE, "the model is cut short or damaged: it imports no opset");
}

void opw_walk_onnx(opw_scope *scope, const opw_walk *walk) {
  opw_check_out(scope, walk, walk->path);
  const opw_bytes model = opw_map_file(scope, walk->path, OPW_MAX_MODEL_BYTES);
  check_model(scope, model);
  walker w = {scope, walk, .files = {walk->path}};
  opw_add_standard_onnx(scope, &w.standard);
  opw_wire *functions = NULL;
  int count = 0;
  for (opw_wire at = opw_wire_open(scope, model); opw_wire_next(&at);) {
    if (at.field == ONNX_MODEL_TRAINING) note_trained(&w, opw_wire_bytes(&at));
    if (at.field == ONNX_MODEL_FUNCTION) *OPW_PUSH(scope, functions, count) = at;
  }
  opw_read_onnx_functions(scope, &w.functions, model);
  opw_edits edits = {0};
  opw_imports imports = opw_read_imports(scope, model, ONNX_MODEL_OPSET, NULL);
  const opw_onnx_setting setting = {
      .files = &w.files,
      .functions = &w.functions,
      .arguments = &w.arguments,
      .inputs_have_defaults =
          opw_wire_find_number(scope, model, ONNX_MODEL_IR) >= ONNX_IR_WITH_DEFAULTS,
      .trained = &w.trained};
  const place top = {setting, &imports, &edits};
  for (opw_wire at = opw_wire_open(scope, model); opw_wire_next(&at);) {
    if (at.field == ONNX_MODEL_GRAPH) walk_body(&w, top, opw_wire_bytes(&at), false);
    if (at.field == ONNX_MODEL_TRAINING) walk_training(&w, &top, &at);
  }
  /* Exporters put a function after those that it calls, and a caller's arguments are wanted first.
   */
  while (count) walk_function(&w, top, &functions[--count]);
  opw_edit_imports(scope, &imports, &edits);
  if (walk->visitor->finish) walk->visitor->finish(walk->visitor);
  if (walk->out) opw_save_onnx(scope, &w.files, opw_splice(scope, &edits, model), walk->out);
}
