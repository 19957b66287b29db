/* Walks a GraphDef or a SavedModel, with the functions in its library. */
#include <string.h>

#include "base/file.h"
#include "base/output.h"
#include "models/model.h"
#include "models/tensorflow/graph.h"
#include "models/tensorflow/save.h"
#include "support/embedded.h"

typedef struct {
  opw_scope *scope;
  const opw_walk *walk;
  opw_table standard;
  opw_bytes model;
  opw_edits edits;
} walker;

/* One GraphDef. A SavedModel may have several. */
typedef struct {
  opw_table definitions, functions;
  opw_table replaced, kept; /* the ops of the nodes that were mapped, and of the others */
  opw_table fed;
} inventory;

static void read_standard_ops(walker *w) {
  const opw_words lines =
      opw_split(w->scope, opw_render(w->scope, "tensorflow/ops.txt", NULL, 0).data, "\n");
  const char *heading = "";
  for (int i = 0; i < lines.count; i++) {
    if (*lines.items[i] == '#') continue;
    const opw_words words = opw_split(w->scope, lines.items[i], " []");
    if (*lines.items[i] == '[') {
      heading = words.items[0];
      continue;
    }
    for (int j = 0; j < words.count; j++)
      opw_table_put(w->scope, &w->standard, words.items[j], heading);
  }
}

static void rename_references(walker *w, const opw_tf_graph *graph, opw_bytes message, int field) {
  OPW_WIRE_EACH(wire, w->scope, message, field) {
    const char *old = opw_wire_text(&wire);
    const char *fresh = opw_tf_new_reference(graph, old);
    if (fresh != old)
      opw_edit_replace(w->scope, &w->edits, wire.bytes, (opw_bytes){fresh, strlen(fresh)});
  }
}

static void rewrite(walker *w, opw_tf_graph *graph, opw_bytes message) {
  for (int i = 0; i < graph->count; i++) {
    opw_tf_node *node = graph->nodes[i];
    if (node->mapped) {
      opw_edit_replace(w->scope, &w->edits, node->message, opw_tf_write_node(graph, node));
    } else if (graph->is_function) {
      rename_references(w, graph, node->message, TF_NODE_INPUT);
    }
  }
  if (!graph->is_function) return;
  OPW_WIRE_EACH(ret, w->scope, message, TF_FUNCTION_RET)
    rename_references(w, graph, opw_wire_bytes(&ret), TF_ENTRY_VALUE);
}

static void walk_nodes(walker *w, inventory *ops, opw_bytes message, bool is_function) {
  opw_visitor *visitor = w->walk->visitor;
  opw_tf_graph *graph = OPW_NEW(w->scope, opw_tf_graph, 1);
  *graph = (opw_tf_graph){w->scope, &w->standard, &ops->definitions, is_function, &ops->fed};
  opw_tf_read_graph(graph, message);
  bool changed = false;
  for (int i = 0; i < graph->count; i++) {
    opw_tf_node *node = graph->nodes[i];
    const bool standard =
        opw_table_get(&w->standard, node->op) || opw_table_get(&ops->functions, node->op);
    if (visitor->wants(visitor, (opw_origin){"", node->op}, standard)) {
      const opw_source_node source = opw_tf_source(graph, node);
      node->mapped = visitor->visit(visitor, &source);
    }
    if (node->mapped) opw_tf_place_outputs(graph, node);
    changed |= node->mapped != NULL;
    opw_table_put(w->scope, node->mapped ? &ops->replaced : &ops->kept, node->op, node);
  }
  if (changed && w->walk->out) rewrite(w, graph, message);
}

static const char *define(opw_scope *scope, inventory *ops, opw_bytes op_def) {
  const char *name = opw_wire_find_text(scope, op_def, TF_NAME);
  opw_bytes *kept = OPW_NEW(scope, opw_bytes, 1);
  *kept = op_def;
  opw_table_put(scope, &ops->definitions, name, kept);
  return name;
}

static void note_fed(opw_scope *scope, inventory *ops, opw_bytes meta) {
  OPW_WIRE_EACH(entry, scope, meta, TF_META_SIGNATURE) {
    const opw_bytes signature = opw_wire_find(scope, opw_wire_bytes(&entry), TF_ENTRY_VALUE);
    OPW_WIRE_EACH(input, scope, signature, TF_SIGNATURE_INPUT) {
      const char *tensor = opw_wire_find_text(
          scope, opw_wire_find(scope, opw_wire_bytes(&input), TF_ENTRY_VALUE), TF_NAME);
      opw_table_put(scope, &ops->fed, opw_copy(scope, tensor, strcspn(tensor, ":")), tensor);
    }
  }
}

/* `meta` is the MetaGraphDef around the graph, if it has one. */
static void walk_graph(walker *w, opw_bytes graph, opw_bytes meta) {
  opw_scope *scope = w->scope;
  inventory *ops = OPW_NEW(scope, inventory, 1);
  note_fed(scope, ops, meta);
  const opw_bytes op_list =
      opw_wire_find(scope, opw_wire_find(scope, meta, TF_META_INFO), TF_INFO_OPS);
  opw_bytes *functions = NULL;
  int count = 0;
  OPW_WIRE_EACH(op, scope, op_list, TF_OPS_OP) define(scope, ops, opw_wire_bytes(&op));
  OPW_WIRE_EACH(library, scope, graph, TF_GRAPH_LIBRARY) {
    OPW_WIRE_EACH(function, scope, opw_wire_bytes(&library), TF_LIBRARY_FUNCTION) {
      *OPW_PUSH(scope, functions, count) = opw_wire_bytes(&function);
      const char *name =
          define(scope, ops, opw_wire_find(scope, function.bytes, TF_FUNCTION_SIGNATURE));
      opw_table_put(scope, &ops->functions, name, name);
    }
  }
  if (!count && !opw_wire_find(scope, graph, TF_GRAPH_NODE).data)
    opw_raise(scope, OPW_NOWHERE, "there are no nodes: this is not a model, or it is cut short");
  walk_nodes(w, ops, graph, false);
  for (int i = 0; i < count; i++) walk_nodes(w, ops, functions[i], true);
  OPW_WIRE_EACH(op, scope, op_list, TF_OPS_OP) {
    const char *name = opw_wire_find_text(scope, op.bytes, TF_NAME);
    if (opw_table_get(&ops->replaced, name) && !opw_table_get(&ops->kept, name))
      opw_edit_remove(scope, &w->edits, op.bytes);
  }
}

static void walk_saved_model(walker *w) {
  opw_scope *scope = w->scope;
  if (!opw_wire_find(scope, w->model, TF_SAVED_META).data)
    opw_raise(scope, OPW_NOWHERE, "there is no graph: this is not a model, or it is cut short");
  OPW_WIRE_EACH(meta, scope, w->model, TF_SAVED_META)
    walk_graph(w, opw_wire_find(scope, meta.bytes, TF_META_GRAPH), meta.bytes);
}

/* NULL if the path is not a SavedModel's. */
static const char *saved_folder(opw_scope *scope, const char *path) {
  if (opw_is_folder(path)) return path;
  if (strcmp(path, OPW_SAVED_MODEL) == 0) return ".";
  return opw_ends_with(path, "/" OPW_SAVED_MODEL)
             ? opw_copy(scope, path, strlen(path) - strlen(OPW_SAVED_MODEL))
             : NULL;
}

void opw_walk_tensorflow(opw_scope *scope, const opw_walk *walk) {
  const char *folder = saved_folder(scope, walk->path);
  if (!folder) opw_check_out(scope, walk, walk->path);
  walker *w = OPW_NEW(scope, walker, 1);
  *w = (walker){scope, walk};
  w->model = opw_read_file(scope, folder ? opw_path(scope, folder, OPW_SAVED_MODEL) : walk->path,
                           INT32_MAX);
  opw_limit_memory(scope, walk->path, OPW_MAX_READING_BYTES + 64 * w->model.size);
  read_standard_ops(w);
  if (folder) {
    walk_saved_model(w);
  } else {
    walk_graph(w, w->model, (opw_bytes){0});
  }
  if (walk->visitor->finish) walk->visitor->finish(walk->visitor);
  if (!walk->out) return;
  opw_spliced mapped = opw_splice(scope, &w->edits, w->model);
  if (folder) {
    opw_tf_save_folder(scope, mapped, folder, walk->out);
  } else {
    opw_write_filled(scope, walk->out, opw_write_spliced, &mapped);
  }
}
