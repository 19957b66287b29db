/* Models: surveyed, mapped and, where they are graphs of ours, analysed, run and saved. */
#include <stdio.h>

#include "fuzz.h"
#include "models/map.h"
#include "models/survey.h"
#include "reports/model_report.h"
#include "support/formats/json.h"

static void register_operators(opw_scope *scope, void *out_registry) {
  const opw_library library = opw_read_ops_yaml(scope, TESTS "/fuzz/ops.yaml").library;
  *(opw_registry **)out_registry = fuzz_register(scope, &library);
}

static opw_registry *registry(opw_scope *scope) {
  static opw_scope lasting;
  static opw_registry *made;
  if (!made)
    opw_scope_check(scope, opw_scope_run(&lasting, register_operators, &made, scope->error));
  return made;
}

static void free_graph(void *graph) { opw_graph_free(graph); }

static const opw_graph *open_graph(opw_scope *scope, const char *path, bool lenient) {
  opw_graph *graph = NULL;
  opw_scope_check(
      scope, opw_graph_open(registry(scope), &(opw_graph_source){.path = path, .lenient = lenient},
                            &graph, scope->error));
  opw_defer(scope, free_graph, graph);
  return graph;
}

static void describe_graph(opw_scope *scope, void *path) {
  const opw_graph *graph = open_graph(scope, path, true);
  const opw_analysis analysis = opw_analyse(scope, graph, NULL, true);
  opw_list_model(scope, graph, &analysis);
  opw_json_text(scope, opw_describe_model(scope, graph, &analysis));
}

/* Zeros of the declared type, with 2 for each size that is open. */
static opw_value zeros_for(opw_scope *scope, opw_tensor declared) {
  int64_t *shape = OPW_NEW(scope, int64_t, OPW_MAX_RANK);
  int64_t bytes = 0;
  if (declared.rank < 0) declared.rank = 0;
  for (int i = 0; i < declared.rank; i++) shape[i] = declared.shape[i] < 0 ? 2 : declared.shape[i];
  const bool small =
      opw_dense_bytes(declared.dtype, declared.rank, shape, &bytes) && bytes < 1 << 16;
  return opw_dense(declared.dtype, declared.rank, shape,
                   small ? OPW_NEW(scope, char, bytes) : NULL);
}

static void run_graph(opw_scope *scope, void *path) {
  const opw_graph *graph = open_graph(scope, path, false);
  opw_value *inputs = OPW_NEW(scope, opw_value, graph->parts.inputs.count);
  for (int i = 0; i < graph->parts.inputs.count; i++)
    inputs[i] = zeros_for(scope, graph->declared[i]);
  opw_results results;
  opw_graph_run(graph,
                &(opw_request){{inputs, graph->parts.inputs.count}, .allocator = fuzz_allocator},
                &results, scope->error);
  opw_release(results.owner);
  opw_scope_check(scope, opw_graph_save(graph, "saved.onnx",
                                        (opw_subgraphs)(graph->value_count % 2), scope->error));
  fuzz_expect(fuzz_accepts(scope, describe_graph, "saved.onnx"), "a saved graph reads back: %s",
              scope->error->message);
}

static void survey(opw_scope *scope, void *data) {
  const opw_walk *walk = data;
  const opw_survey found =
      opw_survey_model(scope, (opw_walk){walk->path, .warnings = walk->warnings}, registry(scope));
  opw_list_survey(scope, &found);
  opw_json_text(scope, opw_describe_survey(&found));
  for (int i = 0; i < found.count; i++) {
    const opw_definition definition =
        opw_define_foreign(scope, &found, found.ops[i], walk->warnings);
    opw_schema_compile(scope, &definition);
  }
}

static void survey_and_map(opw_scope *scope, opw_walk walk) {
  opw_text warnings = opw_text_new(scope);
  walk.warnings = &warnings;
  fuzz_accepts(scope, survey, &walk);
  remove(walk.out);
  opw_map_model(scope, walk, registry(scope));
  walk.path = walk.out;
  fuzz_accepts(scope, survey, &walk);
}

static void run_onnx(opw_scope *scope, opw_bytes input) {
  char *path = (char *)fuzz_save(scope, "model.onnx", input);
  fuzz_accepts(scope, describe_graph, path);
  if (fuzz_accepts(scope, run_graph, path)) return;
  survey_and_map(scope, (opw_walk){path, .out = "mapped.onnx"});
  fuzz_accepts(scope, run_graph, "mapped.onnx");
}

static void run_tensorflow(opw_scope *scope, opw_bytes input) {
  const bool saved_model = input.size && *input.data == '\b'; /* its version, in field 1 */
  fuzz_save(scope, saved_model ? "saved/saved_model.pb" : "model.pb", input);
  remove("mapped/saved_model.pb");
  survey_and_map(scope, (opw_walk){saved_model ? "saved" : "model.pb",
                                   .out = saved_model ? "mapped" : "mapped.pb"});
}

/* The net's text, and then after a line of dashes its weights. */
static void run_caffe(opw_scope *scope, opw_bytes input) {
  const char *net = fuzz_save(scope, "net.prototxt", fuzz_take_part(&input, "\n---\n"));
  survey_and_map(scope,
                 (opw_walk){net, input.size ? fuzz_save(scope, "weights.caffemodel", input) : NULL,
                            "mapped.onnx"});
  fuzz_accepts(scope, run_graph, "mapped.onnx");
}

const fuzz_target fuzz_onnx = {"onnx", run_onnx};
const fuzz_target fuzz_tensorflow = {"tensorflow", run_tensorflow};
const fuzz_target fuzz_caffe = {"caffe", run_caffe};
