/* What a command declares, and what it is given. */
#ifndef OPW_CLI_COMMAND_H
#define OPW_CLI_COMMAND_H

#include "base/text.h"

enum { OPW_EXIT_DONE, OPW_EXIT_FAILED, OPW_EXIT_USAGE, OPW_MAX_OPTIONS = 8 };

typedef struct {
  const char *name;  /* with its dashes */
  const char *value; /* what follows it, as the help shows; NULL for a switch */
  const char *help;
  bool required;
} opw_option;

typedef struct {
  const char *operand;               /* NULL if it was left out */
  opw_words values[OPW_MAX_OPTIONS]; /* by option, one for each time that it was given */
} opw_arguments;

typedef struct {
  const char *name;
  const char *operand; /* "DIR", or "[DIR]" if it may be left out */
  const char *summary, *details, *example;
  opw_option options[OPW_MAX_OPTIONS];
  /* Fails by raising. */
  void (*run)(opw_scope *scope, const opw_arguments *arguments);
} opw_cli_command;

extern const opw_cli_command opw_new_command, opw_build_command, opw_show_command, opw_run_command,
    opw_pack_command;

#endif
