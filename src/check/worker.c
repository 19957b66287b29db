#include "check/worker.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/platform.h"
#include "check/sanitizers.h"
#include "support/process.h"

/* Signal handlers need these, and a worker has only one case. */
static opw_verdict *shared;
static opw_time_limit own_limit;
static bool for_debugger;
static int own_status;

static int errors = -1; /* the workers' standard error, if sanitizers may write to it */

bool opw_works_for_debugger(void) { return for_debugger; }

opw_verdict *opw_own_verdict(void) { return shared; }

void opw_set_stage(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(shared->stage, sizeof shared->stage, format, arguments);
  va_end(arguments);
}

void opw_rule(opw_ruling ruling, const char *format, ...) {
  static atomic_flag taken = ATOMIC_FLAG_INIT;
  while (atomic_flag_test_and_set(&taken)) pause(); /* another thread is ending the worker */
  va_list arguments;
  va_start(arguments, format);
  opw_error_addv(&shared->message, format, arguments);
  va_end(arguments);
  shared->ruling = ruling;
  shared->ended = true;
  _exit(own_status);
}

static void set_timer(bool processor, double seconds) {
  const time_t whole = (time_t)seconds;
  const struct timeval after = {whole, (suseconds_t)((seconds - (double)whole) * 1e6)};
  setitimer(processor ? ITIMER_PROF : ITIMER_REAL, &(struct itimerval){.it_value = after}, NULL);
}

void opw_start_timer(double grace) {
  if (for_debugger) return;
  set_timer(false, own_limit.clock + grace);
  if (own_limit.processor > 0 && grace == 0) set_timer(true, own_limit.processor);
}

void opw_stop_timer(void) {
  set_timer(false, 0);
  if (own_limit.processor > 0) set_timer(true, 0);
}

typedef struct {
  opw_job *job;
  void *data;
} task;

static _Noreturn int work(void *data) {
  const task *t = data;
  if (errors >= 0) setvbuf(stdout, NULL, _IONBF, 0); /* or a crash would lose what it printed */
  if (errors >= 0 && !for_debugger) dup2(errors, STDERR_FILENO);
  opw_error error;
  opw_scope scope = {0};
  if (opw_scope_run(&scope, t->job, t->data, &error)) opw_rule(OPW_BROKE_DOWN, "%s", error.message);
  fflush(stdout);
  opw_rule(OPW_PASSED, "%s", "");
}

static void explain_death(opw_verdict *verdict, opw_exit ending, opw_time_limit limit) {
  const int cause = ending.signal;
  verdict->stopped = true;
  verdict->ruling = cause == SIGALRM || cause == SIGPROF ? OPW_HANG : OPW_CRASH;
  if (verdict->ruling == OPW_HANG) {
    opw_error_set(&verdict->message, OPW_FAILED, "hangs: it passed the time limit");
    if (!verdict->in_python) opw_error_add(&verdict->message, " of %g s", limit.clock);
  } else {
    opw_explain_exit(ending, &verdict->message);
  }
}

void opw_expect_sanitizers(opw_scope *scope) {
  errors = opw_open_memory_file();
  if (errors < 0) opw_raise_system(scope, "the sanitizers' reports", "keep them");
}

/* A report counts even if the time limit passed while it was being written. */
static void hear_sanitizers(opw_scope *scope, opw_verdict *verdict) {
  const char *log = opw_read_log(scope, errors);
  if (ftruncate(errors, 0) || lseek(errors, 0, SEEK_SET))
    opw_raise_system(scope, "the sanitizers' reports", "keep them");
  const opw_sanitizer_report report = opw_find_sanitizer_report(scope, log);
  verdict->by_sanitizer = report.summary && !verdict->ended;
  fwrite(log, 1, verdict->by_sanitizer ? report.start : strlen(log), stderr);
  if (!verdict->by_sanitizer) return;
  verdict->ruling = OPW_CRASH;
  verdict->details = report.details;
  opw_error_set(&verdict->message, OPW_FAILED, "%s", report.summary);
}

static void prepare(opw_scope *scope, opw_time_limit limit) {
  if (!shared) shared = opw_shared_memory(scope, sizeof *shared);
  memset(shared, 0, sizeof *shared);
  own_limit = limit;
}

void opw_work_here(opw_scope *scope, opw_job *job, void *data, double seconds, int status) {
  prepare(scope, (opw_time_limit){0});
  for_debugger = true;
  own_status = status;
  fflush(NULL);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  /* A debugger passes SIGALRM on without stopping. */
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGTRAP};
  const time_t whole = (time_t)seconds;
  const struct itimerspec after = {.it_value = {whole, (long)((seconds - (double)whole) * 1e9)}};
  timer_t timer = NULL;
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) || timer_settime(timer, 0, &after, NULL))
    opw_raise_system(scope, "the time limit", "set it");
  work(&(task){job, data});
}

opw_verdict opw_in_worker(opw_scope *scope, opw_job *job, void *data, opw_time_limit limit) {
  prepare(scope, limit);
  const opw_exit ending = opw_run_child(scope, "a worker", work, &(task){job, data});
  opw_verdict verdict = *shared;
  if (!verdict.ended) explain_death(&verdict, ending, limit);
  if (errors >= 0) hear_sanitizers(scope, &verdict);
  if (verdict.ruling == OPW_BROKE_DOWN)
    opw_raise(scope, OPW_NOWHERE, "%s", verdict.message.message);
  if (verdict.ruling < OPW_CRASH) return verdict;
  if (*verdict.stage) opw_error_add(&verdict.message, " (%s)", verdict.stage);
  if (verdict.excused) verdict.ruling = verdict.excuse;
  return verdict;
}
