#include "build/commands.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output.h"
#include "base/platform.h"

enum { LONGEST_TICK = 10 * 1000 * 1000 };

static const char *beside(opw_scope *scope, const opw_command *command, const char *suffix) {
  return opw_format(scope, "%s%s", command->output, suffix);
}

static bool is_current(opw_seen_files *files, const opw_command *command) {
  const char *path = beside(files->scope, command, ".stamp");
  const char *stamp = opw_stamp(files, command);
  return stamp && opw_exists(path) &&
         strcmp(opw_read_file(files->scope, path, SIZE_MAX).data, stamp) == 0;
}

static void start(opw_seen_files *files, opw_command *command) {
  opw_scope *scope = files->scope;
  /* A tick of the file system's clock, so that what was just written is older than any command. */
  if (!files->started) nanosleep(&(struct timespec){.tv_nsec = LONGEST_TICK}, NULL);
  opw_make_parents(scope, command->output);
  static const char *const made[] = {".stamp", ".d", ".log", ""};
  for (int i = 0; i < OPW_COUNT(made); i++) unlink(beside(scope, command, made[i]));
  const char *path = beside(scope, command, ".log");
  const int log = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, OPW_FILE_MODE);
  struct stat about;
  if (log < 0 || fstat(log, &about)) opw_raise_system(scope, path, "write it");
  command->began = opw_change_time(&about);
  command->moment = files->started++;
  command->process = opw_start_tool(scope, command->words, log);
  close(log);
  command->state = OPW_RUNNING;
}

/* `running` has `count` commands. Waits for any one, and removes it. */
static const opw_command *finish_one(opw_seen_files *files, opw_command **running, int count) {
  opw_scope *scope = files->scope;
  opw_exit ending = {0};
  int which = count;
  while (which == count) {
    ending = opw_wait_for(scope, running[0]->words.items[0], OPW_ANY_CHILD);
    for (which = 0; which < count && running[which]->process != ending.process;) which++;
  }
  opw_command *command = running[which];
  running[which] = running[count - 1];
  command->state = opw_ended_well(ending) ? OPW_SUCCEEDED : OPW_BROKE;
  command->log = opw_read_file(scope, beside(scope, command, ".log"), SIZE_MAX).data;
  if (opw_ended_well(ending)) {
    const char *stamp = opw_stamp(files, command);
    if (stamp)
      opw_write_file(scope, beside(scope, command, ".stamp"), (opw_bytes){stamp, strlen(stamp)});
  } else if (!*command->log) {
    command->log = opw_format(scope, "%s: %s failed and gave no reason\n", command->inputs.items[0],
                              command->words.items[0]);
  }
  return command;
}

bool opw_run_commands(opw_seen_files *files, opw_command *commands, int count) {
  const int most = opw_core_count();
  opw_command **running = OPW_NEW(files->scope, opw_command *, most);
  int busy = 0;
  bool sound = true;
  /* An earlier run's traces may be of files that have changed since. */
  for (int i = 0; i < count; i++) commands[i].tool->traces = (opw_table){0};
  for (int next = 0; next < count || busy;) {
    if (next < count && busy < most) {
      opw_command *command = &commands[next++];
      if (!is_current(files, command)) start(files, running[busy++] = command);
      continue;
    }
    const opw_command *done = finish_one(files, running, busy--);
    if (done->state != OPW_BROKE) continue;
    sound = false;
    while (next < count && strcmp(commands[next].inputs.items[0], done->inputs.items[0]) == 0)
      next++;
  }
  return sound;
}
