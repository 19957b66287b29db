/* Child processes: other programs, and copies of this one for code that may crash. */
#ifndef OPW_SUPPORT_PROCESS_H
#define OPW_SUPPORT_PROCESS_H

#include <stdio.h>
#include <sys/types.h>

#include "base/text.h"

typedef struct {
  pid_t process;
  int signal, status; /* what killed it, or else what it gave to exit */
} opw_exit;

static inline bool opw_ended_well(opw_exit ending) { return !ending.signal && !ending.status; }

/* Sets the error to "crashes with signal ..." or "ends the process, with status ...". */
void opw_explain_exit(opw_exit ending, opw_error *error);

enum { OPW_ANY_CHILD = -1 };

/* `what` names the child in a message, here and below. */
opw_exit opw_wait_for(opw_scope *scope, const char *what, pid_t process);

/* Adds words to a command. */
#define OPW_ADD(scope, words, ...) \
  opw_words_extend(scope, words, OPW_WORDS(((const char *[]){__VA_ARGS__})))

/* A path that starts with - or @ would be read as an option. */
const char *opw_plain_path(opw_scope *scope, const char *path);

/* Starts a program whose output and errors go to `log`. Gives -1 and sets errno if it cannot. */
pid_t opw_start_program(opw_scope *scope, opw_words command, int log);

/* Runs a program, and gives its output and errors together. NULL if it cannot run, or fails. */
const char *opw_output_of(opw_scope *scope, opw_words command);

/* What has been written to a file of opw_open_memory_file. */
const char *opw_read_log(opw_scope *scope, int log);

/* Whether a debugger, or another tracer, is attached to this process. */
bool opw_is_debugged(opw_scope *scope);

/* Runs in a copy of this process, which dies with it and leaves no core file. Gives its status. */
typedef int opw_child_job(void *data);

/* Waits for the job. What it prints goes to the standard error, out of the command's report. */
opw_exit opw_run_child(opw_scope *scope, const char *what, opw_child_job *job, void *data);

/* Zeroed memory in which such a job can leave its results. It is given back by munmap. */
void *opw_shared_memory(opw_scope *scope, size_t bytes);

/* A job whose standard input and output are pipes. Zeroed, it is not running. */
typedef struct {
  pid_t process;
  FILE *input, *output;
} opw_piped_child;

/* The scope stops the child, so `child` must last as long. */
void opw_start_piped(opw_scope *scope, const char *what, opw_child_job *job, void *data,
                     opw_piped_child *child);

/* Waits for one that has sent all its output. */
opw_exit opw_finish_piped(opw_scope *scope, const char *what, opw_piped_child *child);

/* Kills it, if it is running. */
void opw_stop_piped(opw_piped_child *child);

#endif
