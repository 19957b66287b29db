/* The one call path that every host uses: find or prepare the call, and run it. */
#ifndef OPW_RUNTIME_CALL_CALL_H
#define OPW_RUNTIME_CALL_CALL_H

#include "opwright/execute.h"
#include "runtime/call/stream.h"
#include "schema/match/match.h"

typedef struct {
  int operand;  /* as opw_result_operand counts */
  int position; /* among a node's outputs */
  bool absent;  /* it does not exist in this call, and stands as a tensor of shape [0] */
} opw_result;

/* The first and the latest few calls of one operator, prepared. Any threads may use it at once.
 * NULL if there is no memory. */
typedef struct opw_call_cache opw_call_cache;
opw_call_cache *opw_call_cache_new(opw_scope *scope, const opw_schema *schema);

/* A node's prepared call. Nodes with equal calls share the operator's, which a large graph then
 * finds in the processor's cache; once that has no room, each keeps a few of its own. */
typedef struct {
  _Atomic(struct opw_kept_call *) latest;
  _Atomic(opw_call_cache *) own; /* NULL until it is needed */
} opw_node_calls;
/* `out` must stay where it is until the scope is released. */
void opw_open_node_calls(opw_scope *scope, const opw_op *op, opw_node_calls *out);

typedef opw_status opw_result_maker(void *self, opw_result result, opw_tensor *tensor,
                                    opw_error *error);

/* What a host lends to one call. */
typedef struct {
  void *self;
  /* Sets the data of a dense result on its device, or leaves it NULL if that is empty or unwanted.
   * It is called once for each position, and for the tensors of one operand in order. */
  opw_result_maker *allocate;
  /* Takes the kinds of the results of `any`, a letter at a time, as kinds.h spells them. May be
   * NULL. */
  opw_status (*mark)(void *self, char letter, opw_error *error);
  /* If not NULL, the `any` input holds only tensors, and this says what they stand for. */
  const char *kinds;
  opw_pool pool;
  /* The last word before a kernel that has a `mut` input runs. May be NULL. */
  opw_status (*before_writing)(void *self, opw_error *error);
  const opw_allocator *allocator; /* for subgraphs; may be NULL */
  int64_t *chosen; /* takes the sizes that the kernel chose, in their declared order; may be NULL */
  /* As in a graph: each tensor of a `mut` input is copied to one more result, after the outputs. */
  bool functional;
  bool reuses_memory; /* a result's memory may be an input's */
  bool takes_strides; /* on the CPU, `allocate` honours the strides of a result that is permuted */
  opw_stream *stream; /* open, for a call on a GPU; else NULL */
  opw_node_calls *node;                /* may be NULL */
  const struct opw_launcher *launcher; /* runs the kernel in the runtime's place; may be NULL */
} opw_host;

/* It names every field, since gcc would otherwise zero the whole with an instruction that takes
 * as long as a small kernel. */
static inline opw_host opw_functional_host(void *self, opw_result_maker *allocate, opw_pool pool) {
  return (opw_host){self,
                    allocate,
                    .mark = NULL,
                    .kinds = NULL,
                    .pool = pool,
                    .before_writing = NULL,
                    .allocator = NULL,
                    .chosen = NULL,
                    .functional = true,
                    .reuses_memory = false,
                    .takes_strides = false,
                    .stream = NULL,
                    .node = NULL,
                    .launcher = NULL};
}

/* `args` holds the inputs and then the attributes, with OPW_NONE for any not given. A variadic or
 * `any` input is a list. A graph or tensor attribute may be its text. After OPW_INVALID no argument
 * has changed. Results made before a failure are the host's to release. */
opw_status opw_call(const opw_op *op, const opw_value *args, const opw_host *host,
                    opw_error *error);

typedef struct {
  opw_trace *trace;
  int result_count; /* how many unknown results to give if nothing decides it; may be 0 */
  bool wants_cost;
  bool has_cost; /* set with `cost`, if that is wanted and can be worked out */
  opw_cost cost;
} opw_inference;

/* The same call with no kernel and no need of data: `allocate` is only told each result. */
opw_status opw_infer_call(const opw_op *op, const opw_value *args, const opw_host *host,
                          opw_inference *inference, opw_error *error);

/* Whether the rule allows the arguments, and gives each output a shape. It needs no data and no
 * kernel, and runs no shape function. */
opw_status opw_check_rule(const opw_op *op, const opw_value *args, opw_error *error);

/* False on overflow. */
static inline bool opw_add_cost(opw_cost *total, const opw_cost *more) {
  return !__builtin_add_overflow(total->flops, more->flops, &total->flops) &&
         !__builtin_add_overflow(total->bytes_read, more->bytes_read, &total->bytes_read) &&
         !__builtin_add_overflow(total->bytes_written, more->bytes_written,
                                 &total->bytes_written) &&
         !__builtin_add_overflow(total->parameter_bytes, more->parameter_bytes,
                                 &total->parameter_bytes);
}

/* As opw_group_inputs, for a host whose row has no gaps, and goes on with the tensor attributes.
 * `counts` says how many tensors each argument has there. NULL means one for each that can be a
 * tensor. */
opw_status opw_group_operands(const opw_schema *schema, const opw_value *row, int total,
                              const int64_t *counts, opw_value *args, opw_error *error);

/* Whether such a row is the inputs as they stand, with nothing to divide. */
static inline bool opw_is_one_each(const opw_schema *schema, int64_t total) {
  return total == schema->input_count && !schema->variadic_inputs && !schema->takes_any &&
         !schema->has_objects;
}

/* After a call that gave `made` results to a node that names `named`. */
opw_status opw_check_results(const opw_schema *schema, int made, int named, opw_error *error);

#endif
