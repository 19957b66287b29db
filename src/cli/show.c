#include <stdio.h>

#include "base/file.h"
#include "cli/command.h"
#include "formats/built_library.h"
#include "formats/description.h"
#include "formats/listing.h"

enum { JSON };

static void run(opw_scope *scope, const opw_arguments *arguments) {
  const char *path = arguments->operand;
  if (opw_is_folder(path)) path = opw_path(scope, path, "ops.yaml");
  const opw_project project =
      opw_is_elf(path) ? opw_read_built_library(scope, path) : opw_read_ops_yaml(scope, path);
  if (arguments->values[JSON].count) {
    puts(opw_describe_library(scope, &project.library));
  } else {
    fputs(opw_list_library(scope, &project.library), stdout);
  }
}

const opw_cli_command opw_show_command = {
    .name = "show",
    .operand = "FILE",
    .summary = "Describe a definition file or a built library",
    .details = "A folder stands for its ops.yaml. A library is read, and none of it is run.",
    .example = "opwright show myops/build/libmyops.so",
    .options = {[JSON] = {"--json", NULL, "print JSON"}},
    .run = run,
};
