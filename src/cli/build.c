#include "cli/command.h"
#include "cli/project.h"

enum { CUDA };

static void run(opw_scope *scope, const opw_arguments *arguments) {
  opw_build_with(scope, arguments->operand, (opw_build_options){arguments->values[CUDA].count},
                 stdout);
}

const opw_cli_command opw_build_command = {
    .name = "build",
    .operand = "[DIR]",
    .summary = "Compile a project into DIR/build/lib<library>.so",
    .details =
        "Only what has changed is compiled, on every core. CC, CPPFLAGS, CFLAGS and LDFLAGS "
        "apply,\nand with --cuda, NVCC, NVCCFLAGS and OPWRIGHT_CUDA_ARCHS (by default 80,90).",
    .example = "CFLAGS='-O0 -g' opwright build myops",
    .options = {[CUDA] = OPW_CUDA_OPTION},
    .run = run,
};
