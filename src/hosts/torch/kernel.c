/* One call from PyTorch's dispatcher: unpack its stack, call, and put the results there. */
#include "runtime/call.h"

#include <string.h>

#include "hosts/torch/abi.h"
#include "hosts/torch/signature.h"

/* A boxed kernel owns every handle on its stack, and must release them all before it throws. */
typedef struct {
  const opw_schema *schema;
  opw_value args[OPW_MAX_ARGUMENTS];
  void *handles[OPW_MAX_ARGUMENTS]; /* a tensor, a string or a list, by the argument's kind */
  torch_tensor *results[OPW_MAX_OPERANDS];
  opw_arena lists;
  opw_error error;
} frame;

static void *handle_in(torch_value word) {
  void *handle = NULL;
  memcpy(&handle, &word, sizeof handle);
  return handle;
}

static opw_dtype dtype_of(int32_t code) {
  opw_dtype dtype = 0;
  while (dtype < OPW_DTYPE_COUNT && opw_torch.dtype_codes[dtype] != code) dtype++;
  return dtype;
}

static opw_status read_tensor(frame *f, int input, torch_tensor *handle) {
  const opw_operand *operand = &f->schema->inputs[input];
  opw_value *value = &f->args[input];
  bool defined = false;
  opw_torch.aoti_torch_is_defined(handle, &defined);
  if (!defined) return OPW_OK;
  int64_t rank = 0;
  int64_t *shape = NULL;
  int64_t *strides = NULL;
  int32_t code = 0;
  int32_t device = 0;
  bool dense = false;
  void *data = NULL;
  /* Asking for a mutable pointer would copy a copy-on-write tensor. */
  if (opw_torch.aoti_torch_get_device_type(handle, &device) || device != opw_torch.cpu ||
      opw_torch.aoti_torch_get_dim(handle, &rank) ||
      opw_torch.aoti_torch_get_sizes(handle, &shape) ||
      opw_torch.aoti_torch_get_dtype(handle, &code) ||
      opw_torch.aoti_torch_is_contiguous(handle, &dense) ||
      (!dense && opw_torch.aoti_torch_get_strides(handle, &strides)) ||
      (operand->mut ? opw_torch.torch_get_mutable_data_ptr(handle, &data)
                    : opw_torch.torch_get_const_data_ptr(handle, (const void **)&data))) {
    return opw_error_set(&f->error, OPW_INVALID, "%s: %s must be a strided tensor on the CPU",
                         f->schema->name, operand->entry->name);
  }
  value->kind = OPW_TENSOR;
  value->tensor = (opw_tensor){data, shape, strides, (int32_t)rank, dtype_of(code)};
  return OPW_OK;
}

static opw_status read_attr(frame *f, int argument, torch_value word) {
  opw_value *value = &f->args[argument];
  value->kind = f->schema->attrs[argument - f->schema->input_count].kind;
  size_t count = 0;
  if (value->kind == OPW_STRING) {
    const char *text = NULL;
    f->handles[argument] = handle_in(word);
    opw_torch.torch_string_c_str(handle_in(word), &text);
    opw_torch.torch_string_length(handle_in(word), &count);
    value->list.items = text;
  } else if (value->kind == OPW_INTS || value->kind == OPW_FLOATS) {
    f->handles[argument] = handle_in(word);
    opw_torch.torch_list_size(handle_in(word), &count);
    torch_value *items = opw_arena_add(&f->lists, count * sizeof *items, sizeof *items);
    if (!items)
      return opw_error_set(&f->error, OPW_NO_MEMORY, "%s: out of memory", f->schema->name);
    for (size_t i = 0; i < count; i++) opw_torch.torch_list_get_item(handle_in(word), i, &items[i]);
    value->list.items = items;
  } else {
    value->integer =
        value->kind == OPW_FLAG ? (uint8_t)word : (int64_t)word; /* or a double's bits */
    return OPW_OK;
  }
  value->list.count = (int64_t)count;
  return OPW_OK;
}

/* Goes on after a failure, so that every handle is taken. */
static opw_status read_stack(frame *f, const opw_torch_signature *signature,
                             const torch_value *stack) {
  opw_status outcome = OPW_OK;
  for (int i = 0; i < f->schema->input_count + f->schema->attr_count; i++) {
    torch_value word = stack[i];
    f->args[i].kind = OPW_NONE;
    f->handles[i] = NULL;
    if (signature->boxed[i]) {
      torch_value *box = handle_in(word);
      if (!box) continue;
      word = *box;
      opw_torch.delete_box(box);
    }
    const opw_status status = i < f->schema->input_count
                                  ? read_tensor(f, i, f->handles[i] = handle_in(word))
                                  : read_attr(f, i, word);
    if (status) outcome = status;
  }
  return outcome;
}

static void release_arguments(frame *f) {
  for (int i = 0; i < f->schema->input_count + f->schema->attr_count; i++) {
    if (!f->handles[i]) continue;
    if (i < f->schema->input_count) {
      opw_torch.aoti_torch_delete_tensor_object(f->handles[i]);
    } else if (f->args[i].kind == OPW_STRING) {
      opw_torch.torch_delete_string(f->handles[i]);
    } else {
      opw_torch.torch_delete_list(f->handles[i]);
    }
  }
  if (f->lists.newest) opw_arena_release(&f->lists);
}

static opw_status allocate(void *self, int result, opw_dtype dtype, int rank, const int64_t *shape,
                           void **out_data, opw_error *error) {
  frame *f = self;
  int64_t strides[OPW_MAX_RANK];
  opw_dense_strides(rank, shape, strides);
  if (opw_torch.aoti_torch_empty_strided(rank, shape, strides, opw_torch.dtype_codes[dtype],
                                         opw_torch.cpu, 0, &f->results[result]) ||
      opw_torch.torch_get_mutable_data_ptr(f->results[result], out_data)) {
    return opw_error_set(error, OPW_NO_MEMORY, "%s: no memory for output %s", f->schema->name,
                         f->schema->outputs[result].entry->name);
  }
  return OPW_OK;
}

static opw_status parallel_for(void *self, int64_t count, opw_task *task, void *job,
                               opw_error *error) {
  if (!opw_torch.torch_parallel_for(0, count, 1, task, job)) return OPW_OK;
  return opw_error_set(error, OPW_FAILED, "%s: PyTorch's thread pool failed",
                       ((frame *)self)->schema->name);
}

/* The dispatcher does not count a write to a `Tensor(a!)`, so autograd would go on trusting a saved
 * value that has changed. Copying a tensor to itself moves no data, and is counted. */
static opw_status count_writes(frame *f) {
  for (int i = 0; i < f->schema->input_count; i++) {
    if (!f->schema->inputs[i].mut || f->args[i].kind == OPW_NONE) continue;
    if (!opw_torch.aoti_torch_copy_(f->handles[i], f->handles[i], 0)) continue;
    return opw_error_set(&f->error, OPW_INVALID,
                         "%s: PyTorch does not allow %s to be changed in "
                         "place here: it needs a gradient, or it is an inference tensor",
                         f->schema->name, f->schema->inputs[i].entry->name);
  }
  return OPW_OK;
}

/* As in PyTorch's own operators, an absent output is an undefined tensor: None, in Python. */
static opw_status fill_absent_results(frame *f) {
  for (int i = 0; i < f->schema->output_count; i++) {
    if (f->results[i] || !opw_torch.aoti_torch_new_uninitialized_tensor(&f->results[i])) continue;
    return opw_error_set(&f->error, OPW_NO_MEMORY, "%s: out of memory", f->schema->name);
  }
  return OPW_OK;
}

void opw_torch_call(int op, uint64_t *stack) {
  const opw_torch_signature *signature = &opw_torch_signatures[op];
  frame f;
  const opw_schema *schema = f.schema = signature->op->schema;
  f.lists = (opw_arena){0};
  for (int i = 0; i < schema->output_count; i++) f.results[i] = NULL;

  opw_status status = read_stack(&f, signature, stack);
  if (status == OPW_OK && schema->mut_count) status = count_writes(&f);
  if (status == OPW_OK) {
    const opw_host host = {.self = &f, .allocate = allocate, .parallel_for = parallel_for};
    status = opw_call(signature->op, f.args, &host, &f.error);
  }
  if (status == OPW_OK) status = fill_absent_results(&f);
  release_arguments(&f);
  for (int i = 0; i < schema->output_count; i++) {
    stack[i] = (torch_value)(uintptr_t)f.results[i];
    if (status && f.results[i]) opw_torch.aoti_torch_delete_tensor_object(f.results[i]);
  }
  /* Throws a C++ exception, which passes through this frame by its unwind tables. */
  if (status) opw_torch.aoti_torch_check(false, schema->name, "opwright", 0, f.error.message);
}
