#include "check/trace.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check/worker.h"

enum { HANDLER_STACK_BYTES = 1 << 18 };

static bool tracing;

void opw_leave_stack(void *context) {
  static atomic_flag taken = ATOMIC_FLAG_INIT;
  static _Thread_local bool entered;
  if (!tracing || entered) return;
  entered = true;
  while (atomic_flag_test_and_set(&taken)) pause(); /* another thread is ending the worker */
  opw_take_stack(&opw_own_verdict()->stack, context);
}

static void on_signal(int number, siginfo_t *about, void *context) {
  (void)about;
  opw_leave_stack(context);
  signal(number, SIG_DFL);
  raise(number);
}

static void on_exit_call(void) { opw_leave_stack(NULL); }

void opw_trace_thread(void) {
  if (!tracing) return;
  void *room =
      mmap(NULL, HANDLER_STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room != MAP_FAILED)
    sigaltstack(&(stack_t){.ss_sp = room, .ss_size = HANDLER_STACK_BYTES}, NULL);
}

void opw_start_tracing(void) {
  static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGALRM, SIGPROF};
  tracing = true;
  opw_take_stack(&(opw_stack){0}, NULL);
  opw_trace_thread();
  const struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  for (int i = 0; i < OPW_COUNT(fatal); i++) sigaction(fatal[i], &action, NULL);
  atexit(on_exit_call);
}
