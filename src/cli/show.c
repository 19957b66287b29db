#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "build/preview.h"
#include "cli/command.h"
#include "cli/model.h"
#include "definitions/files.h"
#include "models/survey.h"
#include "reports/description.h"
#include "reports/markdown.h"
#include "reports/model_report.h"
#include "schema/compile/listing.h"
#include "support/formats/json.h"
#include "support/warnings.h"

enum { JSON, MARKDOWN, LIB, SIZE, OPS };

static const int64_t *read_sizes(opw_scope *scope, const opw_graph *graph, opw_words given) {
  int64_t *sizes = OPW_NEW(scope, int64_t, graph->symbols.names.count);
  for (int i = 0; i < graph->symbols.names.count; i++) sizes[i] = opw_symbol(i);
  for (int i = 0; i < given.count; i++) {
    const char *digits = NULL;
    char *end = NULL;
    const int symbol =
        opw_read_assignment(scope, given.items[i], "size named", graph->symbols.names, &digits);
    errno = 0;
    sizes[symbol] = strtoll(digits, &end, 10);
    if (errno || end == digits || *end || sizes[symbol] < 0)
      opw_raise(scope, OPW_NOWHERE, "'%s' is not a size; write a whole number", digits);
  }
  return sizes;
}

typedef struct {
  const opw_arguments *arguments;
  opw_registry *registry;
  const opw_graph *graph;
  opw_analysis analysis;
} graph_job;

static void analyse(opw_scope *scope, void *data) {
  graph_job *job = data;
  const opw_graph *graph = opw_open_model(scope, job->arguments->operand, job->registry, true);
  job->analysis =
      opw_analyse(scope, graph, read_sizes(scope, graph, job->arguments->values[SIZE]), true);
  job->graph = graph;
}

/* ONNX's nodes come first, unless they are not a graph of ours and nothing was asked about them. */
static void show_model(opw_scope *scope, const opw_arguments *arguments, opw_framework framework) {
  const opw_place at = {.file = arguments->operand};
  if (arguments->values[MARKDOWN].count)
    opw_raise(scope, at, "--markdown is for a library, and this is a model");
  if (arguments->values[SIZE].count && framework != OPW_ONNX)
    opw_raise(scope, at, "--size is for an ONNX model");
  opw_registry *registry =
      opw_open_registry(scope, arguments->values[LIB], arguments->values[OPS], arguments->warnings);
  const opw_survey survey =
      opw_survey_model(scope, (opw_walk){at.file, .warnings = arguments->warnings}, registry);
  graph_job job = {arguments, registry};
  const opw_status status =
      framework == OPW_ONNX ? opw_scope_run(scope, analyse, &job, scope->error) : OPW_OK;
  if (arguments->values[LIB].count || arguments->values[SIZE].count) opw_scope_check(scope, status);
  if (status)
    opw_warn(arguments->warnings, OPW_NOWHERE, "its nodes are not listed: %s",
             scope->error->message);
  if (arguments->values[JSON].count) {
    json_t *shown = opw_json_hold(
        scope, job.graph ? opw_describe_model(scope, job.graph, &job.analysis) : json_object());
    if (json_object_set_new(shown, "unmapped", opw_describe_survey(&survey)))
      opw_raise_no_memory(scope);
    puts(opw_json_text(scope, json_incref(shown)));
    return;
  }
  if (job.graph) fputs(opw_list_model(scope, job.graph, &job.analysis), stdout);
  if (survey.count || !arguments->values[LIB].count) fputs(opw_list_survey(scope, &survey), stdout);
}

/* Other forms than the listing need the kernels only for the operators that are derived. */
static bool has_kernels_to_read(opw_scope *scope, const opw_definitions *read, bool listed) {
  const opw_library *library = &read->project.library;
  for (int i = 0; read->folder && i < library->count; i++) {
    if ((listed || opw_derivation_of(library, library->ops[i])) &&
        opw_exists(opw_path(scope, read->folder, opw_kernel_path(scope, library->ops[i]))))
      return true;
  }
  return false;
}

static void show_library(opw_scope *scope, const opw_arguments *arguments) {
  const char *path = arguments->operand;
  if (arguments->values[LIB].count + arguments->values[SIZE].count + arguments->values[OPS].count) {
    opw_raise(
        scope, (opw_place){.file = path},
        "--lib, --ops and --size are for a model: a .onnx, .pb or .prototxt file, or a SavedModel");
  }
  const opw_definitions read = opw_read_definitions(scope, path, NULL, arguments->warnings);
  const bool listed = !arguments->values[JSON].count && !arguments->values[MARKDOWN].count;
  const opw_kernel_files kernels =
      has_kernels_to_read(scope, &read, listed)
          ? opw_preview_kernels(scope, &read.project, read.folder, arguments->warnings)
          : (opw_kernel_files){read.project};
  const opw_library *library = &kernels.project.library;
  if (arguments->values[JSON].count) {
    puts(opw_describe_library(scope, library));
  } else {
    fputs((listed ? opw_list_library : opw_markdown_library)(scope, library), stdout);
  }
  if (listed && kernels.files) fputs(opw_list_kernels(scope, &kernels, read.folder), stdout);
  opw_check_all_read(scope, &read, "only those are shown");
}

static void run(opw_scope *scope, const opw_arguments *arguments) {
  opw_framework framework = OPW_ONNX;
  if (opw_is_model(arguments->operand, &framework)) {
    show_model(scope, arguments, framework);
  } else {
    show_library(scope, arguments);
  }
}

const opw_cli_command opw_show_command = {
    .name = "show",
    .operand = "FILE",
    .summary = "Describe a definition file, a built library or a model",
    .details =
        "A folder stands for its ops.yaml. A library that is FILE is read, and none of it is run.",
    .example = "opwright show myops/build/libmyops.so",
    .options = {[JSON] = {"--json", NULL, "print JSON"},
                [MARKDOWN] = {"--markdown", NULL,
                              "print a library's manual, without private operators"},
                [LIB] = {"--lib", "LIB",
                         "a library with a model's operators, for shapes and costs"},
                [SIZE] = {"--size", "NAME=N", "the value of one of a model's named sizes"},
                [OPS] = {"--ops", "DIR", "a project, whose plugins count as mapped"}},
    .run = run,
};
