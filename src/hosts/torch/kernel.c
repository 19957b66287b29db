/* One call from PyTorch's dispatcher: unpack its stack, call, and put the results there. */
#include "hosts/torch/bare.h"
#include "hosts/torch/frame.h"
#include "runtime/call/kinds.h"

static bool is_list(const opw_schema *schema, int result) {
  return result == schema->output_count || schema->outputs[result].several;
}

/* As in PyTorch's own operators, an absent output is an undefined tensor: None, in Python. */
static bool add_tensor(opw_torch_frame *f, int result, opw_tensor *tensor) {
  torch_tensor *made = NULL;
  int64_t strides[OPW_MAX_RANK];
  if (tensor && !tensor->strides) opw_dense_strides(tensor->rank, tensor->shape, strides);
  if (tensor
          ? opw_torch.aoti_torch_empty_strided(
                tensor->rank, tensor->shape, tensor->strides ? tensor->strides : strides,
                opw_torch.dtype_codes[tensor->dtype],
                tensor->device.type ? opw_torch.cuda : opw_torch.cpu, tensor->device.index, &made)
          : opw_torch.aoti_torch_new_uninitialized_tensor(&made)) {
    return false;
  }
  if (!is_list(f->schema, result)) {
    f->results[result] = made;
  } else if (opw_torch.torch_list_push_back(f->results[result], (torch_value)(uintptr_t)made)) {
    opw_torch.aoti_torch_delete_tensor_object(made);
    return false;
  }
  return !tensor || !opw_torch.torch_get_mutable_data_ptr(made, &tensor->data);
}

static opw_status allocate(void *self, opw_result result, opw_tensor *tensor, opw_error *error) {
  opw_torch_frame *f = self;
  if (add_tensor(f, result.operand, result.absent ? NULL : tensor)) return OPW_OK;
  return opw_error_set(error, OPW_NO_MEMORY, "%s: no memory for output %s", f->schema->name,
                       f->schema->outputs[result.operand].entry->name);
}

/* Each letter is an empty tensor, whose rank is 1 more than the letter's place in the alphabet of
 * kinds. A rank is the one thing that every one of PyTorch's tracers knows. */
static opw_status mark(void *self, char letter, opw_error *error) {
  static const char alphabet[] = OPW_KIND_LETTERS "]";
  static const int64_t zeros[sizeof alphabet];
  opw_torch_frame *f = self;
  opw_tensor empty = {NULL, zeros, NULL, (int32_t)(strchr(alphabet, letter) - alphabet) + 1,
                      OPW_U8};
  return add_tensor(f, f->schema->output_count, &empty) ? OPW_OK : opw_no_memory(error);
}

static opw_status parallel_for(void *self, int64_t count, opw_task *task, void *job) {
  (void)self;
  return opw_torch.torch_parallel_for(0, count, 1, task, job) ? OPW_FAILED : OPW_OK;
}

/* The dispatcher does not count a write to a `Tensor(a!)`, so autograd would go on trusting a saved
 * value that has changed. Copying a tensor to itself moves no data, and is counted. */
static opw_status count_writes(void *self, opw_error *error) {
  const opw_torch_frame *f = self;
  for (int i = 0; i < f->schema->input_count; i++) {
    const opw_operand *input = &f->schema->inputs[i];
    for (int64_t item = 0; input->mut && item < opw_item_count(&f->args[i]); item++) {
      torch_value word = (torch_value)(uintptr_t)f->handles[i];
      if (input->several) opw_torch.torch_list_get_item(f->handles[i], (size_t)item, &word);
      if (!opw_torch.aoti_torch_copy_(opw_torch_handle(word), opw_torch_handle(word), 0)) continue;
      opw_error_set(error, OPW_INVALID, "%s: PyTorch does not allow %s", f->schema->name,
                    input->entry->name);
      if (input->several) opw_error_add(error, "[%d]", (int)item);
      opw_error_add(
          error, " to be changed in place here: it needs a gradient, or it is an inference tensor");
      return OPW_INVALID;
    }
  }
  return OPW_OK;
}

void opw_torch_call(int op, uint64_t *stack) {
  const opw_torch_signature *signature = &opw_torch_signatures[op];
  opw_torch_frame f;
  const opw_schema *schema = f.schema = signature->op->schema;
  const int result_count = schema->output_count + schema->gives_any;
  opw_status status = opw_torch_take_arguments(&f, signature, stack);
  for (int i = 0; i < result_count; i++) {
    torch_list *list = NULL;
    if (is_list(schema, i) && opw_torch.torch_new_list_reserve_size(0, &list))
      status = opw_no_memory(&f.error);
    f.results[i] = list;
  }
  if (status == OPW_OK) {
    const opw_value *kinds = schema->takes_any ? &f.args[signature->count - 1] : NULL;
    const opw_host host = {&f,
                           allocate,
                           mark,
                           kinds && kinds->kind ? kinds->list.text : NULL,
                           .pool = {NULL, parallel_for},
                           .before_writing = count_writes,
                           .takes_strides = !f.device.type};
    status = OPW_UNLIKELY(f.device.type) ? opw_torch_call_on_gpu(&f, signature->op, host)
                                         : opw_call(signature->op, f.args, &host, &f.error);
  }
  if (OPW_UNLIKELY(schema->mut_count) && status == OPW_OK)
    status = opw_torch_guard_writes(&f, signature);
  opw_torch_release_arguments(&f, signature);
  for (int i = 0; i < result_count; i++) {
    stack[i] = (torch_value)(uintptr_t)f.results[i];
    if (status && f.results[i]) opw_torch_release_tensors(f.results[i], is_list(schema, i));
  }
  /* Throws a C++ exception, which passes through this frame by its unwind tables. */
  if (status) opw_torch.aoti_torch_check(false, schema->name, "opwright", 0, f.error.message);
}
