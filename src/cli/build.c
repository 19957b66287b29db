#include "cli/command.h"
#include "cli/project.h"

static void run(opw_scope *scope, const opw_arguments *arguments) {
  opw_build_and_report(scope, arguments->operand);
}

const opw_cli_command opw_build_command = {
    .name = "build",
    .operand = "[DIR]",
    .summary = "Compile a project into DIR/build/lib<library>.so",
    .details =
        "Only what has changed is compiled, on every core. CC, CPPFLAGS, CFLAGS and LDFLAGS apply.",
    .example = "CC=clang CFLAGS=-g opwright build myops",
    .run = run,
};
