#include <ctype.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "cli/command.h"
#include "targets/embedded.h"
#include "targets/native/generate.h"

typedef struct {
  const char *path, *template;
} starter_file;

/* ops.yaml comes last: a folder that has one is a whole project. */
static const starter_file files[] = {
    {"kernels/scale_add.c", "starter/scale_add.c.in"},
    {"reference.py", "starter/reference.py.in"},
    {"ops.yaml", "starter/ops.yaml.in"},
};

/* The folder's name, as near as a library's name can come to it. */
static const char *library_name(opw_scope *scope, const char *folder) {
  char *real = realpath(folder, NULL);
  opw_defer(scope, free, real);
  char *name = basename(opw_format(scope, "%s", real ? real : folder));
  for (char *c = name; *c; c++) *c = isalnum((unsigned char)*c) ? *c : '_';
  name += strspn(name, "_");
  const bool usable = opw_is_identifier(name) && strlen(name) <= OPW_MAX_NAME_LENGTH &&
                      !opw_library_name_fault(name) && strcasecmp(name, "null") != 0;
  return usable ? name : "myops";
}

static void run(opw_scope *scope, const opw_arguments *arguments) {
  const char *folder = arguments->operand;
  for (int i = OPW_COUNT(files) - 1; i >= 0; i--) {
    const char *path = opw_path(scope, folder, files[i].path);
    if (opw_exists(path))
      opw_raise(scope, (opw_place){.file = path}, "this file already exists; choose a new folder");
  }
  const char *name = library_name(scope, folder);
  for (int i = 0; i < OPW_COUNT(files); i++) {
    opw_write_file(scope, opw_path(scope, folder, files[i].path),
                   OPW_RENDER(scope, files[i].template, {"library", name}));
  }
  printf("Made the library %s, with the operator scale_add, in %s. Next: opwright build %s\n", name,
         folder, folder);
}

const opw_cli_command opw_new_command = {
    .name = "new",
    .operand = "DIR",
    .summary = "Start a project with one working operator",
    .details = "The library is named after the folder. No file that is there is overwritten.",
    .example = "opwright new myops && opwright build myops",
    .run = run,
};
