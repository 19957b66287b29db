/* Runs compiler commands: only those whose inputs have changed, and several at a time. */
#ifndef OPW_TARGETS_NATIVE_COMMANDS_H
#define OPW_TARGETS_NATIVE_COMMANDS_H

#include <sys/types.h>

#include "base/text.h"

typedef enum { OPW_NOT_RUN, OPW_RUNNING, OPW_SUCCEEDED, OPW_BROKE } opw_command_state;

typedef struct {
  opw_words words;
  opw_words inputs;   /* known beforehand; the command lists the rest in <output>.d */
  const char *output; /* <output>.log and <output>.stamp are kept beside it */
  const char *types;  /* "T = f32", for a copy of a kernel */
  const char *level;
  opw_command_state state;
  const char *log; /* what it printed, once it has run */
  pid_t process;
} opw_command;

/* Remembers each file's hash as first seen, so an edit made during a build counts as a later one.
 */
typedef struct {
  opw_scope *scope;
  void *hashes;
} opw_runner;

/* Commands with the same first input are neighbours. Once one of them breaks, the rest do not run.
 * Returns whether none broke. */
bool opw_run_commands(opw_runner *runner, opw_command *commands, int count);

/* Text that changes whenever the command, its output or anything that it read does. */
opw_bytes opw_stamp(opw_runner *runner, const opw_command *command);

#endif
