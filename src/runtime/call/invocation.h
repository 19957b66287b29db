/* One call or inference under way: what the files of the call path share. */
#ifndef OPW_RUNTIME_CALL_INVOCATION_H
#define OPW_RUNTIME_CALL_INVOCATION_H

#include "runtime/call/launcher.h"
#include "runtime/call/sums.h"

/* It is kilobytes, of which a small call touches a few words, so it is never zeroed. */
typedef struct {
  const opw_op *op;
  const opw_schema *schema;
  const opw_host *host;
  opw_inference *inference; /* NULL in a real call */
  opw_error *error;
  opw_scope *unpacked;           /* arguments that came as text, or as tensors; may be NULL */
  opw_value *inputs;             /* as a context shows them */
  const opw_value *shown_inputs; /* the same, but to callbacks on a GPU */
  struct opw_shown_input *shown; /* what is behind each of those */
  opw_tensor *outputs;
  const int64_t *counts;    /* of each output's tensors */
  const opw_device *places; /* of each input and then each output; NULL on the CPU */
  int input_count, output_count;
  int next_result; /* the position of the next tensor of `any` */
  int sum_count;
  opw_sum *sums;
  struct opw_reservation *reserved;
  bool in_pieces; /* some operand is a view that the kernel cannot take whole */
  int64_t extent, slice_count;
  uint64_t any_digest; /* a digest of the kinds, types and shapes of what `any` has given */
  double bytes;        /* read and written */
  const void *params;
  opw_match match;
} opw_invocation;

/* How much of one must be copied, for the call to be taken up again with a new workspace. */
static inline size_t opw_invocation_bytes(const opw_schema *schema) {
  return offsetof(opw_invocation, match.slots) + (size_t)schema->slot_count * sizeof(opw_slot);
}

/* Matches the arguments, spreads the inputs out and counts the outputs. opw_end
 * follows it, even if it fails. */
opw_status opw_begin(opw_invocation *call, const opw_op *op, const opw_value *args,
                     const opw_host *host, opw_inference *inference, opw_error *error);

/* Gives a tensor with a chosen size its memory, until opw_end. */
opw_status opw_reserve_room(opw_invocation *call, opw_tensor *room);
void opw_release_room(opw_invocation *call);

static inline void opw_end(opw_invocation *call) {
  if (OPW_UNLIKELY(call->reserved)) opw_release_room(call);
  if (OPW_UNLIKELY(call->unpacked)) opw_scope_release(call->unpacked);
  opw_workspace_close(&call->match.workspace);
}

/* Uninitialised memory that lasts until opw_end. It sets the error if it gives NULL. */
static inline void *opw_borrow(opw_invocation *call, int64_t count, size_t size) {
  void *memory = opw_workspace_add(&call->match.workspace, (size_t)count * size);
  if (OPW_UNLIKELY(!memory)) opw_no_memory(call->error);
  return memory;
}

/* How many positions an operand takes, whether or not it is there. */
static inline int opw_input_width(const opw_invocation *call, int input) {
  return call->schema->inputs[input].several ? (int)call->match.args[input].list.count : 1;
}

static inline int opw_output_width(const opw_invocation *call, int output) {
  return call->schema->outputs[output].several ? (int)call->counts[output] : 1;
}

/* Sets `call->inputs`, of which there are `call->input_count`, from the arguments. */
static inline opw_status opw_spread_inputs(opw_invocation *call) {
  opw_value *to = opw_borrow(call, call->input_count, sizeof *to);
  if (!to) return OPW_NO_MEMORY;
  call->shown_inputs = call->inputs = to;
  const opw_value *arg = call->match.args;
  for (int i = 0; i < call->schema->input_count; i++, arg++) {
    if (!call->schema->inputs[i].several) {
      *to++ = *arg;
      continue;
    }
    for (int64_t item = 0; item < arg->list.count; item++) *to++ = arg->list.values[item];
  }
  return OPW_OK;
}

static inline opw_kernel *opw_kernel_of(const opw_invocation *call) {
  return call->op->generated ? call->op->generated[call->match.variant]
                             : call->op->descriptor.kernel;
}

/* Outputs are counted after the inputs. */
static inline opw_device opw_place_of(const opw_invocation *call, int64_t position) {
  return call->places ? call->places[position] : (opw_device){0};
}

/* The type and shape of one of an output's tensors, by its rule or its function. */
opw_status opw_shape_output(opw_invocation *call, const opw_operand *output, int item,
                            opw_tensor *out_tensor);

/* Whether a callback that needs every shape may run. */
bool opw_may_call_back(const opw_invocation *call);

/* Tells the host of a result that does not exist in this call. */
opw_status opw_skip_result(opw_invocation *call, opw_result result);

/* In an inference, tells the host of a result. */
opw_status opw_report_result(opw_invocation *call, opw_result result, opw_tensor tensor);

/* Makes a `broadcast` input a view with the run's whole shape, which repeats it by strides of 0. */
opw_status opw_stretch(opw_invocation *call, const opw_operand *input, opw_tensor *tensor);
opw_status opw_replace_by_copy(opw_invocation *call, opw_tensor *tensor);
/* Makes `call->inputs` what the kernel can take, and checks their values. */
opw_status opw_ready_inputs(opw_invocation *call);

/* By position, the inputs that a `mut` one would change under the kernel. Two that are both `mut`
 * are refused. */
opw_status opw_find_shared(opw_invocation *call, const bool **out_shared);
/* Where tensors cannot change, the kernel works on copies that are also results. */
opw_status opw_copy_to_results(opw_invocation *call);
/* Gives inputs memory of their own where outputs would overwrite them, unless that is meant. */
opw_status opw_settle_sharing(opw_invocation *call);
opw_status opw_write_back(const opw_invocation *call);

/* Gives memory to `call->outputs`, which are as they were planned. */
opw_status opw_ready_outputs(opw_invocation *call);
/* Crops outputs to the sizes that the kernel chose, and checks their values. */
opw_status opw_finish_outputs(opw_invocation *call);

/* The step of each dim of a `strided` input's rule. False if a run has no single step. */
bool opw_rule_steps(const opw_match *match, const opw_operand *input, const opw_tensor *tensor,
                    opw_slot *out_steps);
void opw_fill_stride_slots(opw_invocation *call);
/* Sets `call->params`, for a generated kernel. */
opw_status opw_fill_operand_slots(opw_invocation *call);

/* Depends on the shapes alone, and never on the number of threads. */
int64_t opw_count_slices(opw_invocation *call);
/* For a call with several slices, a `sum` output or a view. */
opw_status opw_run_sliced(opw_invocation *call);
opw_status opw_hand_to_launcher(opw_invocation *call);

static inline bool opw_leaves_data_alone(const opw_invocation *call) {
  return call->host->launcher && call->host->launcher->leaves_data_alone;
}

/* Counts a tensor's bytes into the call's, or refuses its shape. */
opw_status opw_refuse_size(const opw_invocation *call, const char *name, const opw_tensor *tensor);
static inline opw_status opw_measure(opw_invocation *call, const char *name,
                                     const opw_tensor *tensor, int64_t *out_bytes) {
  if (OPW_UNLIKELY(!opw_dense_bytes(tensor->dtype, tensor->rank, tensor->shape, out_bytes))) {
    return opw_refuse_size(call, name, tensor);
  }
  call->bytes += (double)*out_bytes;
  return OPW_OK;
}

/* Memory on the tensor's own device. */
opw_status opw_make_temporary(opw_invocation *call, opw_tensor *measured);

/* Gives `tensor` the host's memory for this result or, if the host does not want it, a temporary.
 */
static inline opw_status opw_make_result(opw_invocation *call, opw_result result,
                                         opw_tensor *tensor) {
  tensor->data = NULL;
  OPW_TRY(call->host->allocate(call->host->self, result, tensor, call->error));
  return tensor->data ? OPW_OK : opw_make_temporary(call, tensor);
}

#endif
