#include "check/worker.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "support/process.h"

/* Signal handlers need these, and a worker has only one case. */
static opw_verdict *shared;
static opw_time_limit own_limit;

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
  _exit(0);
}

static void set_timer(bool processor, double seconds) {
  const time_t whole = (time_t)seconds;
  const struct timeval after = {whole, (suseconds_t)((seconds - (double)whole) * 1e6)};
  setitimer(processor ? ITIMER_PROF : ITIMER_REAL, &(struct itimerval){.it_value = after}, NULL);
}

void opw_start_timer(double grace) {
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

static int work(void *data) {
  const task *t = data;
  opw_error error;
  opw_scope scope = {0};
  if (opw_scope_run(&scope, t->job, t->data, &error)) opw_rule(OPW_BROKE_DOWN, "%s", error.message);
  fflush(stdout);
  opw_rule(OPW_PASSED, "%s", "");
}

static void explain_death(opw_verdict *verdict, opw_exit ending, opw_time_limit limit) {
  const int cause = ending.signal;
  verdict->ruling = cause == SIGALRM || cause == SIGPROF ? OPW_HANG : OPW_CRASH;
  if (verdict->ruling == OPW_HANG) {
    opw_error_set(&verdict->message, OPW_FAILED, "hangs: it passed the time limit");
    if (!verdict->in_python) opw_error_add(&verdict->message, " of %g s", limit.clock);
  } else {
    opw_explain_exit(ending, &verdict->message);
  }
}

opw_verdict opw_in_worker(opw_scope *scope, opw_job *job, void *data, opw_time_limit limit) {
  if (!shared) shared = opw_shared_memory(scope, sizeof *shared);
  memset(shared, 0, sizeof *shared);
  own_limit = limit;
  const opw_exit ending = opw_run_child(scope, "a worker", work, &(task){job, data});
  opw_verdict verdict = *shared;
  if (!verdict.ended) explain_death(&verdict, ending, limit);
  if (verdict.ruling == OPW_BROKE_DOWN)
    opw_raise(scope, OPW_NOWHERE, "%s", verdict.message.message);
  if (verdict.ruling < OPW_CRASH) return verdict;
  if (*verdict.stage) opw_error_add(&verdict.message, " (%s)", verdict.stage);
  if (verdict.excused) verdict.ruling = verdict.excuse;
  return verdict;
}
