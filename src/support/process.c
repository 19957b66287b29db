#include "support/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/platform.h"

void opw_explain_exit(opw_exit ending, opw_error *error) {
  if (ending.signal) {
    opw_error_set(error, OPW_FAILED, "crashes with signal %d, %s", ending.signal,
                  strsignal(ending.signal));
  } else {
    opw_error_set(error, OPW_FAILED, "ends the process, with status %d", ending.status);
  }
}

opw_exit opw_wait_for(opw_scope *scope, const char *what, pid_t process) {
  int status = 0;
  pid_t ended = 0;
  while ((ended = waitpid(process, &status, 0)) < 0) {
    if (errno != EINTR) opw_raise_system(scope, what, "wait for it");
  }
  return WIFSIGNALED(status) ? (opw_exit){ended, .signal = WTERMSIG(status)}
                             : (opw_exit){ended, .status = WEXITSTATUS(status)};
}

const char *opw_plain_path(opw_scope *scope, const char *path) {
  return *path == '-' || *path == '@' ? opw_format(scope, "./%s", path) : path;
}

pid_t opw_start_program(opw_scope *scope, opw_words command, int log) {
  opw_words words = {0};
  opw_words_extend(scope, &words, command);
  opw_words_add(scope, &words, NULL);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t process = 0;
  const int failure =
      posix_spawnp(&process, words.items[0], &actions, NULL, (char **)words.items, environ);
  posix_spawn_file_actions_destroy(&actions);
  errno = failure;
  return failure ? -1 : process;
}

const char *opw_read_log(opw_scope *scope, int log) {
  const off_t size = lseek(log, 0, SEEK_END);
  char *text = size < 0 ? NULL : OPW_NEW(scope, char, size + 1);
  if (!text || pread(log, text, (size_t)size, 0) < 0)
    opw_raise_system(scope, "a program's output", "read it");
  return text;
}

const char *opw_output_of(opw_scope *scope, opw_words command) {
  const int log = opw_open_memory_file();
  if (log < 0) opw_raise_system(scope, command.items[0], "keep its output");
  const pid_t process = opw_start_program(scope, command, log);
  const bool sound = process > 0 && opw_ended_well(opw_wait_for(scope, command.items[0], process));
  const char *output = sound ? opw_read_log(scope, log) : NULL;
  close(log);
  return output;
}

bool opw_is_debugged(opw_scope *scope) {
  const char *status = opw_read_file(scope, "/proc/self/status", SIZE_MAX).data;
  return strstr(status, "\nTracerPid:") && !strstr(status, "\nTracerPid:\t0\n");
}

/* As fork does. */
static pid_t copy_self(void) {
  static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGALRM, SIGPROF};
  fflush(NULL);
  const pid_t process = fork();
  if (process) return process;
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  for (int i = 0; i < OPW_COUNT(fatal); i++) signal(fatal[i], SIG_DFL);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  return 0;
}

static _Noreturn void do_job(opw_child_job *job, void *data, int output) {
  dup2(output, STDOUT_FILENO);
  const int status = job(data);
  fflush(stdout);
  _exit(status);
}

opw_exit opw_run_child(opw_scope *scope, const char *what, opw_child_job *job, void *data) {
  const pid_t process = copy_self();
  if (process < 0) opw_raise_system(scope, what, "start it");
  if (process == 0) do_job(job, data, STDERR_FILENO);
  return opw_wait_for(scope, what, process);
}

void *opw_shared_memory(opw_scope *scope, size_t bytes) {
  void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) opw_raise_no_memory(scope);
  return memory;
}

static void stop(void *child) { opw_stop_piped(child); }

void opw_start_piped(opw_scope *scope, const char *what, opw_child_job *job, void *data,
                     opw_piped_child *child) {
  opw_defer(scope, stop, child);
  int down[2];
  int up[2];
  if (pipe2(down, O_CLOEXEC) || pipe2(up, O_CLOEXEC))
    opw_raise_system(scope, what, "make a pipe to it");
  const pid_t process = copy_self();
  if (process == 0) {
    close(down[1]);
    close(up[0]);
    dup2(down[0], STDIN_FILENO);
    do_job(job, data, up[1]);
  }
  *child = (opw_piped_child){process, fdopen(down[1], "w"), fdopen(up[0], "r")};
  close(down[0]);
  close(up[1]);
  if (process < 0 || !child->input || !child->output) opw_raise_system(scope, what, "start it");
}

opw_exit opw_finish_piped(opw_scope *scope, const char *what, opw_piped_child *child) {
  const opw_exit ending = opw_wait_for(scope, what, child->process);
  child->process = 0;
  opw_stop_piped(child);
  return ending;
}

void opw_stop_piped(opw_piped_child *child) {
  if (child->process > 0 && !kill(child->process, SIGKILL)) waitpid(child->process, NULL, 0);
  if (child->input) fclose(child->input);
  if (child->output) fclose(child->output);
  *child = (opw_piped_child){0};
}
