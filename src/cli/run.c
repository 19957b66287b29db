#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/output.h"
#include "cli/command.h"
#include "cli/model.h"
#include "support/formats/npy.h"

enum { LIB, INPUT, OUT };

static opw_values read_inputs(opw_scope *scope, const opw_graph *graph, opw_words given) {
  const opw_ports ports = graph->parts.inputs;
  opw_words names = {0};
  for (int i = 0; i < ports.count; i++) opw_words_add(scope, &names, ports.items[i].name);
  opw_value *values = OPW_NEW(scope, opw_value, ports.count);
  for (int i = 0; i < given.count; i++) {
    const char *path = NULL;
    const int input = opw_read_assignment(scope, given.items[i], "input", names, &path);
    if (values[input].kind)
      opw_raise(scope, OPW_NOWHERE, "input '%s' is given twice", ports.items[input].name);
    values[input] = opw_tensor_value(opw_read_npy(scope, path, graph->declared[input].dtype));
  }
  for (int i = 0; i < ports.count; i++) {
    if (!values[i].kind && !graph->defaults[i])
      opw_raise(scope, OPW_NOWHERE, "input '%s' is missing; add --input %s=FILE.npy",
                names.items[i], names.items[i]);
  }
  return (opw_values){values, ports.count};
}

/* A slash in a name becomes _, so that every file is in the folder. */
static opw_words output_paths(opw_scope *scope, opw_ports ports, const char *folder) {
  opw_words paths = {0};
  opw_table owners = {0};
  for (int i = 0; i < ports.count; i++) {
    char *file = opw_format(scope, "%s.npy", ports.items[i].name);
    for (char *slash; (slash = strchr(file, '/'));) *slash = '_';
    const char *earlier = opw_table_get(&owners, file);
    if (earlier && strcmp(earlier, ports.items[i].name) != 0) {
      opw_raise(scope, OPW_NOWHERE, "outputs '%s' and '%s' would both be written to %s", earlier,
                ports.items[i].name, file);
    }
    opw_table_put(scope, &owners, file, ports.items[i].name);
    opw_words_add(scope, &paths, opw_path(scope, folder, file));
  }
  return paths;
}

static void check_outputs(opw_scope *scope, const opw_arguments *arguments, opw_words paths) {
  opw_words inputs = {0};
  opw_words_add(scope, &inputs, arguments->operand);
  opw_words_extend(scope, &inputs, arguments->values[LIB]);
  for (int i = 0; i < arguments->values[INPUT].count; i++) {
    /* Either side may have an = of its own. */
    for (const char *sign = arguments->values[INPUT].items[i]; (sign = strchr(sign, '='));)
      opw_words_add(scope, &inputs, ++sign);
  }
  for (int i = 0; i < paths.count; i++) opw_check_output(scope, paths.items[i], inputs);
}

static void release_results(void *owner) { opw_release(owner); }

static void run(opw_scope *scope, const opw_arguments *arguments) {
  const opw_graph *graph =
      opw_open_model(scope, arguments->operand,
                     opw_open_registry(scope, arguments->values[LIB], (opw_words){0}, NULL), false);
  const opw_words paths =
      output_paths(scope, graph->parts.outputs, opw_option_value(arguments, OUT, ""));
  check_outputs(scope, arguments, paths);
  const opw_request request = {read_inputs(scope, graph, arguments->values[INPUT])};
  opw_results results;
  opw_status status = opw_graph_infer(graph, &request, &results, scope->error);
  opw_release(results.owner);
  if (status == OPW_OK) status = opw_graph_run(graph, &request, &results, scope->error);
  if (status)
    opw_scope_check(scope, opw_error_prefix(scope->error, status, "%s: ", arguments->operand));
  opw_defer(scope, release_results, results.owner);
  opw_bytes *files = OPW_NEW(scope, opw_bytes, paths.count);
  for (int i = 0; i < paths.count; i++) files[i] = opw_npy_bytes(scope, &results.items[i].tensor);
  opw_write_files(scope, paths, files);
  FILE *report = stdout;
  for (int i = 0; i < paths.count && report == stdout; i++)
    report = opw_report_stream(paths.items[i]);
  for (int i = 0; i < paths.count; i++) {
    fprintf(report, "%s: %s\n", paths.items[i],
            opw_port_type(scope, &results.items[i].tensor, &graph->symbols));
  }
}

const opw_cli_command opw_run_command = {
    .name = "run",
    .operand = "MODEL",
    .summary = "Run a saved graph of custom operators on .npy files",
    .details = "Every node is verified against the inputs' shapes before any runs.",
    .example = "opwright run mapped.onnx --lib myops/build/libmyops.so --input x=x.npy -o results",
    .options = {[LIB] = {"--lib", "LIB", "a built library; give it once for each"},
                [INPUT] = {"--input", "NAME=FILE", "one of the model's inputs"},
                [OUT] = {"-o", "OUTDIR", "where to write <output>.npy", true}},
    .run = run,
};
