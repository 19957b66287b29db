/* Runs compiler commands: only those whose inputs have changed, and several at a time. */
#ifndef OPW_BUILD_COMMANDS_H
#define OPW_BUILD_COMMANDS_H

#include "build/tool.h"

#define OPW_OBJECTS "build/objects"

typedef enum { OPW_NOT_RUN, OPW_RUNNING, OPW_SUCCEEDED, OPW_BROKE } opw_command_state;

typedef struct {
  opw_tool *tool;
  opw_words words;
  opw_words as_written; /* the words without vector code, if they have it */
  opw_words inputs;     /* known beforehand; the command lists the rest in <output>.d */
  const char *output;   /* <output>.log and <output>.stamp are kept beside it */
  const char *types;    /* "T = f32", for a copy of a kernel */
  const char *level;
  opw_command_state state;
  const char *log; /* what it printed, once it has run */
  pid_t process;
  int moment;    /* how many commands started before it */
  int64_t began; /* by the file system's clock */
} opw_command;

/* Commands with the same first input are neighbours. Once one of them breaks, the rest do not run.
 * Returns whether none broke. */
bool opw_run_commands(opw_seen_files *files, opw_command *commands, int count);

/* Text that changes whenever the command's output does, or running it again might give another.
 * NULL if that cannot be told, as when something that it read changed while it ran. */
const char *opw_stamp(opw_seen_files *files, const opw_command *command);

#endif
