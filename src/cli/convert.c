#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/output.h"
#include "cli/command.h"
#include "definitions/files.h"

enum { TO, OUT };

static void check(opw_scope *scope, const opw_arguments *arguments) {
  opw_format_named(scope, opw_option_value(arguments, TO, ""));
}

static void run(opw_scope *scope, const opw_arguments *arguments) {
  const char *out = opw_option_value(arguments, OUT, "");
  const char *path = opw_is_folder(arguments->operand)
                         ? opw_path(scope, arguments->operand, "ops.yaml")
                         : arguments->operand;
  opw_check_output(scope, out, (opw_words){&path, 1});
  const opw_definitions read = opw_read_definitions(scope, path, NULL, arguments->warnings);
  struct stat there;
  if (!stat(out, &there) && S_ISREG(there.st_mode) && there.st_size) /* it may have them all */
    opw_check_all_read(
        scope, &read,
        opw_format(scope, "%s is left as it was; remove it to have those written", out));
  opw_write_definitions(scope, &read.project,
                        opw_format_named(scope, opw_option_value(arguments, TO, "")), out,
                        arguments->warnings);
  fprintf(opw_report_stream(out), "Wrote %d operator%s to %s\n", read.count,
          read.count == 1 ? "" : "s", out);
  opw_check_all_read(scope, &read, "only those are written");
}

const opw_cli_command opw_convert_command = {
    .name = "convert",
    .operand = "FILE",
    .summary = "Write definitions in another format",
    .details =
        "FILE is an ops.yaml, a built library, IR JSON, an IR sheet, REGISTER_OP source, or torch "
        "schemas\nin a list, in C++ or in Python.\nWhat the new format cannot hold is said on "
        "standard error.",
    .example = "opwright convert myops --to torch -o schemas.txt",
    .options = {[TO] = {"--to", "FORMAT", "yaml, json, xlsx, tensorflow or torch", true},
                [OUT] = {"-o", "OUT", "the file to write", true, "--output"}},
    .check = check,
    .run = run,
};
