#include "runtime/api/registry.h"

#include <pthread.h>
#include <string.h>

#include "base/table.h"
#include "opwright/plugin.h"
#include "runtime/graph/onnx.h"
#include "schema/plugins/origins.h"

enum { REMEMBERED_GRAPHS = 64, MOST_SUGGESTED = 1000 };

struct opw_registry {
  pthread_mutex_t lock; /* for everything but look-ups in `table` */
  opw_scope scope;
  opw_table table;
  opw_table origins;
  opw_table failures; /* why a name from OPW_REGISTER or a newer library has no operator */
  const opw_tables **libraries;
  int library_count;
  const opw_op **ops;
  size_t count, room;
  opw_error lost; /* a failure of OPW_REGISTER that could not be kept under its name */
  opw_graph *graphs[REMEMBERED_GRAPHS];
  unsigned next_graph;
};

static opw_registry *or_default(opw_registry *registry) {
  static opw_registry process = {PTHREAD_MUTEX_INITIALIZER};
  return registry ? registry : &process;
}

opw_registry *opw_registry_new(void) {
  opw_arena memory = {0};
  opw_registry *registry = opw_arena_add(&memory, sizeof *registry, OPW_CACHE_LINE);
  if (registry) *registry = (opw_registry){PTHREAD_MUTEX_INITIALIZER, {memory}};
  return registry;
}

void opw_registry_free(opw_registry *registry) {
  if (!registry) return;
  for (int i = 0; i < REMEMBERED_GRAPHS; i++) opw_graph_free(registry->graphs[i]);
  opw_scope scope = registry->scope;
  opw_scope_release(&scope);
}

static opw_status run_locked(opw_registry *registry, opw_job *job, void *data, opw_error *error) {
  pthread_mutex_lock(&registry->lock);
  const opw_status status = opw_scope_run(&registry->scope, job, data, error);
  pthread_mutex_unlock(&registry->lock);
  return status;
}

/* Operators are compiled outside the lock, in memory that the registry takes over if they go in. */
typedef struct {
  opw_registry *registry;
  const opw_descriptor *descriptor;
  const opw_tables *tables;
  const char *file;
  opw_scope memory;
  opw_op *ops;
  int count;
} addition;

static void compile(opw_scope *scope, void *data) {
  addition *a = data;
  if (a->tables) {
    a->ops = opw_ops_from_tables(scope, a->tables, opw_format(scope, "%s(ops.yaml)", a->file));
    a->count = a->tables->op_count;
  } else {
    opw_op_from_descriptor(scope, a->ops = OPW_NEW(scope, opw_op, a->count = 1), a->descriptor);
  }
}

static void add_place(opw_error *error, opw_place at) {
  opw_error_add(error, "%s", at.file ? at.file : "a place that was not given");
  if (at.file && at.line) opw_error_add(error, ":%d", at.line);
}

static void release_memory(void *scope) { opw_scope_release(scope); }

static bool has_library(const opw_registry *registry, const opw_tables *tables) {
  for (int i = 0; i < registry->library_count; i++) {
    if (registry->libraries[i] == tables) return true;
  }
  return false;
}

static void insert(opw_scope *scope, void *data) {
  addition *a = data;
  opw_registry *registry = a->registry;
  if (a->tables && has_library(registry, a->tables)) return;
  for (int i = 0; i < a->count; i++) {
    const opw_definition *added = &a->ops[i].descriptor.schema;
    const opw_op *earlier = opw_table_get(&registry->table, added->name);
    const char *failure = opw_table_get(&registry->failures, added->name);
    if (failure) opw_raise(scope, OPW_NOWHERE, "%s", failure);
    if (!earlier) continue;
    opw_error_set(scope->error, OPW_INVALID, "'%s' is registered twice: at ", added->name);
    add_place(scope->error, earlier->descriptor.schema.at);
    opw_error_add(scope->error, " and at ");
    add_place(scope->error, added->at);
    opw_scope_check(scope, OPW_INVALID);
  }
  const size_t needed = registry->count + (size_t)a->count;
  if (needed > registry->room) {
    const opw_op **grown = OPW_NEW(scope, const opw_op *, 2 * needed);
    for (size_t i = 0; i < registry->count; i++) grown[i] = registry->ops[i];
    registry->ops = grown;
    registry->room = 2 * needed;
  }
  opw_table_reserve(scope, &registry->table, (size_t)a->count);
  if (a->tables) opw_table_reserve(scope, &registry->failures, (size_t)a->count);
  opw_scope *kept = OPW_NEW(scope, opw_scope, 1);
  opw_defer(scope, release_memory, kept);
  *kept = a->memory;
  a->memory = (opw_scope){0};
  /* Two libraries may claim one origin and still serve a host, so that is an error only in mapping.
   */
  for (const opw_op *op = a->ops; op < a->ops + a->count; op++) {
    for (int i = 0; !op->refusal && i < op->descriptor.schema.plugins.count; i++)
      opw_add_origins(scope, &registry->origins, &op->schema->plugins[i], op, !a->tables);
  }
  if (a->tables) *OPW_PUSH(scope, registry->libraries, registry->library_count) = a->tables;
  for (opw_op *op = a->ops; op < a->ops + a->count; op++) {
    op->registry = registry;
    op->subgraphs = &opw_own_subgraphs;
    if (op->refusal) {
      opw_table_put(scope, &registry->failures, opw_op_name(op), op->refusal);
    } else {
      opw_table_put(scope, &registry->table, opw_op_name(op),
                    registry->ops[registry->count++] = op);
    }
  }
}

static opw_status add(addition *a, opw_error *error) {
  opw_status status = opw_scope_run(&a->memory, compile, a, error);
  if (status == OPW_OK) status = run_locked(a->registry, insert, a, error);
  opw_scope_release(&a->memory);
  return status;
}

opw_status opw_register(opw_registry *registry, const opw_descriptor *descriptor,
                        opw_error *error) {
  return add(&(addition){or_default(registry), descriptor}, error);
}

opw_status opw_register_tables(opw_registry *registry, const opw_tables *tables, const char *file,
                               opw_error *error) {
  return add(&(addition){or_default(registry), .tables = tables, .file = file}, error);
}

typedef struct {
  opw_registry *registry;
  const opw_op *op;
  opw_plugin plugin;
} plugin_addition;

static void insert_plugin(opw_scope *scope, void *data) {
  const plugin_addition *a = data;
  opw_plugin *plugin = OPW_NEW(scope, opw_plugin, 1);
  opw_compiled_plugin *compiled = OPW_NEW(scope, opw_compiled_plugin, 1);
  *plugin = a->plugin;
  *compiled = opw_plugin_compile(scope, a->op->schema, plugin);
  opw_add_origins(scope, &a->registry->origins, compiled, a->op, true);
}

opw_status opw_register_plugin(opw_registry *registry, const char *op, const opw_plugin *plugin,
                               opw_error *error) {
  plugin_addition a = {or_default(registry), opw_find(registry, op, error), *plugin};
  return a.op ? run_locked(a.registry, insert_plugin, &a, error) : OPW_INVALID;
}

const opw_table *opw_registry_origins(opw_registry *registry) {
  return &or_default(registry)->origins;
}

typedef struct {
  const char *name;
  opw_error error;
} failed_load;

/* Neither of two operators with one name can be the one that was meant, so the name gives the
 * error. */
static void keep_failure(opw_scope *scope, void *data) {
  const failed_load *load = data;
  opw_registry *registry = or_default(NULL);
  opw_table_put(scope, &registry->failures, load->name,
                opw_format(scope, "%s", load->error.message));
  const opw_op *earlier = opw_table_get(&registry->table, load->name);
  opw_table_put(scope, &registry->table, load->name, NULL);
  size_t kept = 0;
  for (size_t i = 0; i < registry->count; i++) {
    if (registry->ops[i] != earlier) registry->ops[kept++] = registry->ops[i];
  }
  registry->count = kept;
}

void opw_register_on_load(const opw_descriptor *descriptor, const char *file, int line) {
  opw_registry *registry = or_default(NULL);
  opw_descriptor placed = *descriptor;
  if (!placed.schema.at.file) placed.schema.at = (opw_place){file, line, 0};
  failed_load load = {placed.schema.name};
  opw_error unused;
  if (opw_register(registry, &placed, &load.error) == OPW_OK) return;
  if (placed.schema.name && run_locked(registry, keep_failure, &load, &unused) == OPW_OK) return;
  pthread_mutex_lock(&registry->lock);
  registry->lost = load.error;
  pthread_mutex_unlock(&registry->lock);
}

typedef struct {
  const opw_registry *registry;
  const char *name;
} miss;

static void explain_miss(opw_scope *scope, void *data) {
  const miss *m = data;
  const char *failure = opw_table_get(&m->registry->failures, m->name);
  if (failure) opw_raise(scope, OPW_NOWHERE, "%s", failure);
  opw_words known = {0};
  for (size_t i = 0; m->registry->count <= MOST_SUGGESTED && i < m->registry->count; i++) {
    opw_words_add(scope, &known, opw_op_name(m->registry->ops[i]));
  }
  const char *lost = m->registry->lost.message;
  opw_raise(scope, OPW_NOWHERE, "there is no operator '%.200s'%s%s", m->name,
            *lost ? "; one could not be registered: " : "",
            *lost ? lost : opw_suggest(scope, m->name, known));
}

const opw_op *opw_find(opw_registry *registry, const char *name, opw_error *error) {
  registry = or_default(registry);
  const opw_op *op = opw_table_get(&registry->table, name);
  if (op || !error) return op;
  pthread_mutex_lock(&registry->lock);
  opw_scope_once(explain_miss, &(miss){registry, name}, error);
  pthread_mutex_unlock(&registry->lock);
  return NULL;
}

size_t opw_list_ops(opw_registry *registry, const opw_op **out_ops, size_t room) {
  registry = or_default(registry);
  pthread_mutex_lock(&registry->lock);
  const size_t count = registry->count;
  for (size_t i = 0; i < count && i < room; i++) out_ops[i] = registry->ops[i];
  pthread_mutex_unlock(&registry->lock);
  return count;
}

/* The last few are remembered, since a host that has only the text gives it with every call. */
static opw_status graph_from_text(opw_registry *registry, opw_bytes text, opw_graph **out_graph,
                                  opw_error *error) {
  *out_graph = NULL;
  pthread_mutex_lock(&registry->lock);
  for (int i = 0; i < REMEMBERED_GRAPHS && !*out_graph; i++) {
    opw_graph *graph = registry->graphs[i];
    if (!graph || graph->text.size != text.size ||
        memcmp(graph->text.data, text.data, text.size) != 0)
      continue;
    opw_retain(&(*out_graph = graph)->owner);
  }
  pthread_mutex_unlock(&registry->lock);
  if (*out_graph) return OPW_OK;
  OPW_TRY(opw_graph_open(registry, &(opw_graph_source){.text = text}, out_graph, error));
  opw_retain(&(*out_graph)->owner);
  pthread_mutex_lock(&registry->lock);
  opw_graph **place = &registry->graphs[registry->next_graph++ % REMEMBERED_GRAPHS];
  opw_graph *forgotten = *place;
  *place = *out_graph;
  pthread_mutex_unlock(&registry->lock);
  opw_graph_free(forgotten);
  return OPW_OK;
}

static void release_graph(void *graph) { opw_graph_free(graph); }

static opw_value read_text(opw_scope *scope, const opw_op *op, opw_kind kind, opw_bytes text) {
  if (kind == OPW_TENSOR) return opw_tensor_from_text(scope, text);
  opw_registry *registry = op->registry ? op->registry : op->find_registry(scope->error);
  if (!registry) opw_raise_no_memory(scope);
  opw_graph *graph = NULL;
  opw_scope_check(scope, graph_from_text(registry, text, &graph, scope->error));
  opw_defer(scope, release_graph, graph);
  return (opw_value){OPW_GRAPH, .graph = graph};
}

const struct opw_subgraph_services opw_own_subgraphs = {opw_evaluate, read_text};
