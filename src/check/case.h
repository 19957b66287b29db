/* Everything that is tried on one call. */
#ifndef OPW_CHECK_CASE_H
#define OPW_CHECK_CASE_H

#include "check/data.h"
#include "check/gradient.h"
#include "check/origin.h"
#include "check/promise.h"
#include "check/python_bridge.h"
#include "check/worker.h"
#include "sampling/sample.h"

/* A gradient or tangent operator is tried on what its forward operator gives it, since its other
 * inputs, such as saved indices, mean something only together. That may be a derivative too. */
typedef struct opw_subject {
  const opw_op *drawn;               /* the first of the chain */
  const struct opw_subject *forward; /* NULL to try `drawn` itself, and otherwise: */
  opw_derivative derivative;
  opw_python_bridge *bridge;
  opw_time_limit limit;
  bool forward_is_unsound; /* so that it has no slopes to compare with */
  bool drawn_is_checked;   /* `drawn` has had a turn of its own */
  bool on_gpu;             /* it has a CUDA kernel, which is to be tried too */
  bool varies;             /* it is stateful, and equal calls have given different results */
  const opw_promise *promise;
  opw_origin origin;
} opw_subject;

static inline const opw_op *opw_tried_op(const opw_subject *subject) {
  return subject->forward ? subject->derivative.op : subject->drawn;
}

static inline const char *opw_subject_name(const opw_subject *subject) {
  return opw_short_name(opw_tried_op(subject)->schema->name);
}

static inline bool opw_is_stateful(const opw_subject *subject) {
  return opw_tried_op(subject)->schema->definition->stateful ||
         (subject->forward && opw_tried_op(subject->forward)->schema->definition->stateful);
}

/* A set of the rulings from OPW_SLICING on, each of which stands for the trial that gives it. */
typedef uint32_t opw_trials;
#define OPW_TRIAL(ruling) ((opw_trials)1 << (ruling))

typedef struct {
  opw_sample sample; /* with no data */
  opw_data_style data;
  opw_trials trials;       /* beyond the two fenced runs that every case has */
  bool every_layout;       /* of its `strided` inputs, and not just the one that its seed picks */
  bool traced;             /* its verdict is to have the stack */
  bool only_tight_scratch; /* so that a write into the padding of scratch meets the fence */
} opw_case;

opw_verdict opw_try_case(opw_scope *scope, const opw_subject *subject, const opw_case *tried);

/* Tries it in this process, for a debugger. `ruling` is what it gave in a worker. */
_Noreturn void opw_try_case_here(opw_scope *scope, const opw_subject *subject,
                                 const opw_case *tried, opw_ruling ruling, int status);

/* Whether repeating the case's calls changes their results. */
bool opw_varies(opw_scope *scope, const opw_subject *subject, const opw_case *tried);

/* Only the trial on the GPU, of cases that have passed the others. They share a worker, since CUDA
 * takes a second to start. It stops at the first that fails. */
opw_verdict opw_try_on_gpu(opw_scope *scope, const opw_subject *subject, const opw_case *cases,
                           int count);

/* Replaces a failing case by the smallest that it finds with the same ruling. */
void opw_shrink(opw_scope *scope, const opw_subject *subject, opw_case *failing,
                opw_verdict *verdict);

#endif
