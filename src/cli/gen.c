#include <stdio.h>
#include <string.h>

#include "build/preview.h"
#include "cli/command.h"
#include "support/warnings.h"
#include "vendors/ascend/ascend.h"
#include "vendors/gaudi/gaudi.h"

enum { INPUT, FRAMEWORK, UNIT, OUT, MODE, OPERATOR, LANGUAGE, LEGACY };

typedef struct {
  opw_gaudi_options gaudi; /* its device is NULL for Ascend */
  opw_ascend_options ascend;
} target;

static target read_target(opw_scope *scope, const opw_arguments *arguments) {
  const char *unit = opw_lower_case(scope, opw_option_value(arguments, UNIT, ""));
  const char *mode = opw_option_value(arguments, MODE, "0");
  const bool legacy = arguments->values[LEGACY].count;
  if (!opw_is_among(mode, "0 1"))
    opw_raise(scope, OPW_NOWHERE,
              "the mode is 0 for a new project or 1 to add to one, not '%.100s'", mode);
  if (opw_is_among(unit, "gaudi gaudi2 gaudi3")) {
    const char *framework = opw_option_value(arguments, FRAMEWORK, "pytorch");
    if (!opw_is_among(opw_lower_case(scope, framework), "pytorch torch"))
      opw_raise(scope, OPW_NOWHERE, "Gaudi's glue is for -f pytorch, not '%.100s'", framework);
    return (target){{unit, legacy}};
  }
  if (legacy) opw_raise(scope, OPW_NOWHERE, "--legacy is for -c gaudi, gaudi2 or gaudi3");
  return (target){.ascend =
                      opw_read_ascend_options(scope, opw_option_value(arguments, FRAMEWORK, "tf"),
                                              unit, opw_option_value(arguments, LANGUAGE, "py"))};
}

static void check(opw_scope *scope, const opw_arguments *arguments) {
  read_target(scope, arguments);
}

/* A derived operator is then like any other. One that cannot be derived has a warning. */
static void add_derived(opw_scope *scope, opw_definitions *read, opw_text *warnings) {
  const opw_library *library = &read->project.library;
  bool derives = false;
  for (int i = 0; i < library->count; i++)
    derives |= opw_derivation_of(library, library->ops[i]) != OPW_DERIVES_NOTHING;
  if (!derives) return;
  const opw_kernel_files kernels =
      opw_preview_kernels(scope, &read->project, read->folder, warnings);
  if (kernels.project.library.count == library->count)
    opw_warn(warnings, OPW_NOWHERE,
             "no gradient is derived, so the project gets none for `grad: auto` or `grad: all`");
  read->project = kernels.project;
  for (int i = 0; kernels.files && i < library->count; i++) {
    const opw_kernel_file *file = &kernels.files[i];
    if (file->derived) opw_table_put(scope, &read->derived, file->schema->name, file->derived);
  }
}

static void run(opw_scope *scope, const opw_arguments *arguments) {
  const target chosen = read_target(scope, arguments);
  const char *only = opw_option_value(arguments, OPERATOR, "");
  if (!*only) only = NULL;
  opw_definitions definitions = opw_read_definitions(scope, opw_option_value(arguments, INPUT, ""),
                                                     only, arguments->warnings);
  if (definitions.folder) {
    add_derived(scope, &definitions, arguments->warnings);
    opw_choose_operators(scope, &definitions, only);
  }
  opw_check_all_read(scope, &definitions,
                     "choose one of those with -op, or convert them to YAML first");
  opw_tree tree = {scope, opw_option_value(arguments, OUT, "."),
                   .adding = *opw_option_value(arguments, MODE, "0") == '1'};
  opw_tree_lock(&tree);
  if (chosen.gaudi.device) {
    opw_generate_gaudi(&tree, &definitions, chosen.gaudi, arguments->warnings);
  } else {
    opw_generate_ascend(&tree, &definitions, &chosen.ascend, arguments->warnings);
  }
  const int written = opw_tree_write(&tree, arguments->warnings);
  printf("Wrote %d file%s for %s in %s\n", written, written == 1 ? "" : "s",
         definitions.count == 1 ? definitions.ops[0]->name
                                : opw_format(scope, "%d operators", definitions.count),
         tree.folder);
}

const opw_cli_command opw_gen_command = {
    .name = "gen",
    .summary = "Generate an Ascend or Gaudi project, with the flags of msopgen gen",
    .details =
        "It needs no CANN and no Python. An edited file is never overwritten, and a failure writes "
        "nothing.",
    .example = "opwright gen -i myops/ops.yaml -f onnx -c aicpu -out ascend_ops",
    .options =
        {[INPUT] = {"-i", "FILE", "definitions in any format, or a project", true, "--input"},
         [FRAMEWORK] = {"-f", "FRAMEWORK", "tf (the default), onnx, caffe, pytorch, aclnn or ms",
                        false, "--framework"},
         [UNIT] = {"-c", "UNIT",
                   "ai_core-SOC or vector_core-SOC, with commas; aicpu; gaudi, gaudi2 or gaudi3",
                   true, "--compute_unit"},
         [OUT] = {"-out", "DIR", "the project's folder; by default this one", false, "--output"},
         [MODE] = {"-m", "0|1", "0 starts a project, and 1 adds to one", false, "--mode"},
         [OPERATOR] = {"-op", "TYPE", "one operator; by default all", false, "--operator",
                       .may_be_empty = true},
         [LANGUAGE] = {"-lan", "py|cpp", "py for TBE (the default), cpp for Ascend C", false,
                       "--language"},
         [LEGACY] = {"--legacy", NULL, "on Gaudi, use REGISTER_CUSTOM_OP_ATTRIBUTES"}},
    .check = check,
    .run = run,
};
