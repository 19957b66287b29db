/* Runs one call in a worker and gives its results. Faults that one run shows end the worker. */
#ifndef OPW_CHECK_RUN_H
#define OPW_CHECK_RUN_H

#include "check/fence.h"
#include "runtime/call/op.h"

/* The inputs, and then the attributes. A run changes none of them, unless its manner says so. */
typedef struct {
  const opw_op *op;
  const opw_value *args;
} opw_trial_call;

typedef enum { OPW_WHOLE, OPW_IN_SLICES, OPW_ON_THREADS } opw_cutting;

/* Zeroed, it is a call as any host makes it. The rest counts only if it is `fenced`. */
typedef struct {
  bool fenced;
  opw_fence_side side;
  unsigned char poison; /* in outputs, scratch and the stack */
  int levels_down;      /* from the best instruction set */
  opw_cutting cutting;
  uint64_t seed;         /* of the cuts and their order */
  bool in_place;         /* each output that may be an input's memory is */
  bool tight_scratch;    /* it ends at the fence, whatever that does to its alignment */
  bool writes_arguments; /* `mut` inputs change where they lie, and are not among the results */
} opw_manner;

typedef struct {
  const char *name;  /* "y", or "ys[1]" */
  int operand;       /* as opw_result_operand counts */
  opw_tensor tensor; /* with no data if this call does not have it */
  int item;          /* its place among its operand's tensors */
} opw_output;

typedef struct {
  /* As a node has them: the outputs spread out, and then each `mut` input. */
  opw_output *items;
  int count;
  opw_status status; /* OPW_INVALID from the rule, and anything else from the kernel */
  opw_error refusal;
  /* What further manners could show. */
  int64_t extent;
  bool has_padded_scratch, may_share;
} opw_outcome;

opw_outcome opw_run_trial(opw_scope *scope, opw_trial_call call, opw_manner manner);

/* The processor's seconds for a plain run. */
double opw_time_trial(opw_scope *scope, opw_trial_call call);

/* "y[1, 2]" */
const char *opw_element_name(opw_scope *scope, const char *name, const opw_tensor *tensor,
                             int64_t at);
const char *opw_shape_text(opw_scope *scope, const opw_tensor *tensor);

#endif
