/* A process for one case, so that whatever a kernel does is a finding and no more. */
#ifndef OPW_CHECK_WORKER_H
#define OPW_CHECK_WORKER_H

#include "opwright/registry.h"
#include "support/stack.h"

typedef enum {
  OPW_PASSED,
  OPW_REFUSED,    /* by the kernel */
  OPW_NO_CASE,    /* the arguments were not valid */
  OPW_BROKE_DOWN, /* the check itself failed */
  /* The findings. After one of these, an operator is not worth trying further. */
  OPW_CRASH,
  OPW_HANG,
  OPW_OUT_OF_BOUNDS,
  OPW_INPUT_WRITTEN,
  OPW_UNWRITTEN,
  OPW_UNINITIALISED,
  OPW_ALIGNMENT,
  OPW_BAD_OUTPUT,
  OPW_VECTOR_CODE,
  OPW_ALL_REFUSED,
  OPW_NO_VALID_CASE,
  /* Each of these comes from one trial, and the other trials can go on. */
  OPW_SLICING,
  OPW_THREADS,
  OPW_LEVELS,
  OPW_IN_PLACE,
  OPW_STRIDES,
  OPW_BATCH,
  OPW_GRADIENT,
  OPW_REFERENCE,
  OPW_HOSTS,
  OPW_DEVICE,
  OPW_HUGE_SIZE,
  OPW_RULING_COUNT,
} opw_ruling;

typedef struct {
  opw_ruling ruling;
  int variety; /* among the findings with that ruling; shrinking keeps to it */
  opw_error message;
  opw_error arguments; /* of the call, as text */
  /* What the worker is doing, for a fault that it does not live to explain. */
  char stage[400];
  bool excused; /* a fault at this stage is ruled to be `excuse` */
  opw_ruling excuse;
  bool ended, in_python, only_bounds_count;
  bool stopped;    /* in its tracks, by a fence, a signal or an exit */
  bool in_padding; /* or rather, it was found afterwards to have written short of a fence */
  bool by_sanitizer;
  const char *details;   /* the sanitizer's own report; may be NULL */
  const opw_op *running; /* the operator that was called last, and at which level */
  int level;
  opw_stack stack;     /* if it was traced */
  bool in_vector_code; /* at a stage that the kernel as it is written has passed */
  double kernel_seconds, reference_seconds; /* of the processor, for one call */
  int reached;                              /* the case, where a worker has several */
  int slopes;                               /* how many finite differences said something */
  int host_gradients;                       /* how many were compared */
  bool compared;                            /* with the reference */
  opw_error declined;                       /* why not, if it raised an exception */
  opw_error tie;                            /* how it differs at an exact tie, if it does */
  struct {
    int position; /* under `batch:` of the name that was tried last */
    uint64_t cut; /* the positions along which the call was cut, and agreed */
  } batch;
} opw_verdict;

/* In seconds, for one call. `processor` may be 0. */
typedef struct {
  double clock, processor;
} opw_time_limit;

/* The job passes by returning. */
opw_verdict opw_in_worker(opw_scope *scope, opw_job *job, void *data, opw_time_limit limit);

/* From now on, what a sanitizer says in a worker goes into its verdict, and is not printed. */
void opw_expect_sanitizers(opw_scope *scope);

/* For a debugger: this process is the worker, and ends with `status` if it lives so long. No time
 * limit applies, but the debugger is made to stop after `seconds`, unless that is 0. */
_Noreturn void opw_work_here(opw_scope *scope, opw_job *job, void *data, double seconds,
                             int status);

/* The rest is for the job. */

bool opw_works_for_debugger(void);
opw_verdict *opw_own_verdict(void);
OPW_PRINTF(1) void opw_set_stage(const char *format, ...);

/* Ends the worker. A finding's message is given the stage too. */
OPW_PRINTF(2) _Noreturn void opw_rule(opw_ruling ruling, const char *format, ...);

/* The limit runs from now. With a `grace`, it is that many seconds longer and by the clock alone.
 */
void opw_start_timer(double grace);
void opw_stop_timer(void);

/* For what one round of a loop allocates. Release it afterwards. */
static inline opw_scope opw_inner_scope(const opw_scope *scope) {
  return (opw_scope){.error = scope->error, .exit = scope->exit};
}

#endif
