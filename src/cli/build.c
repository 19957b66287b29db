#include "base/file.h"
#include "build/debug.h"
#include "cli/command.h"
#include "cli/project.h"

enum { CUDA, DEBUG };

static void run(opw_scope *scope, const opw_arguments *arguments) {
  const opw_built_project built = opw_build_with(
      scope, arguments->operand, (opw_build_options){arguments->values[CUDA].count}, stdout);
  if (!arguments->values[DEBUG].count) return;
  const opw_library *library = &built.project.library;
  opw_words kernels = {0};
  for (int i = 0; i < library->count; i++) opw_words_add(scope, &kernels, built.files[i].source);
  const char *path = opw_build_for_debugger(scope, &built.recipe, kernels, library->name);
  printf("For a debugger, load %s\n", opw_path(scope, built.folder, path));
}

const opw_cli_command opw_build_command = {
    .name = "build",
    .operand = "[DIR]",
    .summary = "Compile a project into DIR/build/lib<library>.so",
    .details =
        "Only what has changed is compiled, on every core. CC, CPPFLAGS, CFLAGS and LDFLAGS "
        "apply,\nand with --cuda, NVCC, NVCCFLAGS and OPWRIGHT_CUDA_ARCHS (by default 80,90).",
    .example = "opwright build myops",
    .options = {[CUDA] = OPW_CUDA_OPTION,
                [DEBUG] = {"--debug", NULL,
                           "also make a library with symbols, in DIR/build/debug"}},
    .run = run,
};
