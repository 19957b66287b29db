#include <stdio.h>
#include <string.h>

#include "cli/command.h"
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

static void run(opw_scope *scope, const opw_arguments *arguments) {
  const target chosen = read_target(scope, arguments);
  const char *only = opw_option_value(arguments, OPERATOR, "");
  const opw_definitions definitions = opw_read_definitions(
      scope, opw_option_value(arguments, INPUT, ""), *only ? only : NULL, arguments->warnings);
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
