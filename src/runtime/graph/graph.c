/* The public functions of graphs. */
#include "runtime/graph/graph.h"

#include "base/file.h"
#include "runtime/call/request.h"
#include "runtime/graph/onnx.h"

typedef struct {
  opw_registry *registry;
  const opw_graph_source *source;
  opw_scope passing; /* for what the graph does not keep */
  opw_bytes model;
  opw_graph *graph;
} opening;

static void destroy(opw_owner *owner) {
  opw_scope memory = ((opw_graph *)owner)->memory;
  opw_scope_release(&memory);
}

/* A graph from parts goes through ONNX too, so that it is the same before saving as after. */
static void fetch_model(opw_scope *scope, void *data) {
  opening *o = data;
  if (o->source->parts)
    o->model = opw_write_onnx(scope, o->source->parts, (opw_ports){0}, OPW_SUBGRAPHS_AS_GRAPHS);
  if (o->source->path) o->model = opw_read_file(scope, o->source->path, OPW_MAX_MODEL_BYTES);
}

static void read_and_plan(opw_scope *scope, void *data) {
  opening *o = data;
  opw_graph *graph = o->graph = OPW_NEW(scope, opw_graph, 1);
  const opw_bytes text = o->source->text;
  if (o->model.data) {
    opw_read_onnx(scope, o->model, graph, 0);
  } else {
    graph->text = (opw_bytes){opw_copy(scope, text.data, text.size), text.size};
    opw_read_graph_text(scope, text, graph, 0);
  }
  opw_graph_plan(scope, graph, o->registry, o->source->lenient, 0);
}

static void verify(opw_scope *scope, void *graph) { opw_analyse(scope, graph, NULL, false); }

opw_status opw_graph_open(opw_registry *registry, const opw_graph_source *source,
                          opw_graph **out_graph, opw_error *error) {
  opening o = {registry, source};
  opw_scope memory = {0};
  *out_graph = NULL;
  opw_status status = opw_scope_run(&o.passing, fetch_model, &o, error);
  const bool fetched = status == OPW_OK;
  if (fetched) status = opw_scope_run(&memory, read_and_plan, &o, error);
  opw_scope_release(&o.passing);
  if (status == OPW_OK) status = opw_scope_once(verify, o.graph, error);
  if (status) {
    opw_scope_release(&memory);
    if (status == OPW_FAILED) status = OPW_INVALID; /* nothing has run */
    return fetched && source->path ? opw_error_prefix(error, status, "%s: ", source->path) : status;
  }
  o.graph->owner = (opw_owner){1, destroy};
  o.graph->memory = memory;
  *out_graph = o.graph;
  return OPW_OK;
}

opw_status opw_graph_new(opw_registry *registry, const opw_graph_parts *parts,
                         opw_graph **out_graph, opw_error *error) {
  return opw_graph_open(registry, &(opw_graph_source){.parts = parts}, out_graph, error);
}

opw_status opw_graph_load(opw_registry *registry, const char *path, opw_graph **out_graph,
                          opw_error *error) {
  return opw_graph_open(registry, &(opw_graph_source){.path = path}, out_graph, error);
}

void opw_graph_free(opw_graph *graph) {
  if (graph) opw_release(&graph->owner);
}

const opw_graph_parts *opw_graph_parts_of(const opw_graph *graph) { return &graph->parts; }

opw_status opw_graph_run(const opw_graph *graph, const opw_request *request,
                         opw_results *out_results, opw_error *error) {
  opw_evaluation how = {&request->allocator, request->pool};
  return opw_evaluate(graph, request->args.items, request->args.count, &how, out_results, error);
}

typedef struct {
  const opw_graph *graph;
  opw_values args;
  opw_results *results;
} inference_job;

static void infer(opw_scope *scope, void *data) {
  const inference_job *job = data;
  const opw_value *inputs = opw_with_unknowns(scope, job->args.items, job->args.count, 0);
  opw_evaluation how = {.trace = &(opw_trace){0}};
  opw_scope_check(
      scope, opw_evaluate(job->graph, inputs, job->args.count, &how, job->results, scope->error));
  opw_hide_symbols(job->results->items, job->results->count);
}

opw_status opw_graph_infer(const opw_graph *graph, const opw_request *request,
                           opw_results *out_results, opw_error *error) {
  *out_results = (opw_results){0};
  return opw_scope_once(infer, &(inference_job){graph, request->args, out_results}, error);
}
