#include "hosts/torch/bare.h"

#include <stdatomic.h>

#include "hosts/module/claim.h"
#include "hosts/torch/private.h"

/* For each of the library's names. NULL once they have been handed over. */
static torch_library *_Atomic autograd[OPW_MOST_NAMES], *_Atomic meta[OPW_MOST_NAMES];

/* PyTorch's refusing kernel follows only what an operator returns, and stops it counting writes. So
 * one with a `mut` input passes each tensor that it wrote through opw_in_place_<name>, and copies
 * the result back. That is an alias, so the copy moves only its history. */
static const char **guard_names;

/* NOLINTNEXTLINE(readability-non-const-parameter): PyTorch gives the signature. */
static void hand_over(torch_value *stack, uint64_t arguments, uint64_t results) {
  (void)stack, (void)arguments, (void)results;
  for (int i = 0; i < OPW_MOST_NAMES; i++) {
    opw_torch.aoti_torch_delete_library_object(atomic_exchange(&autograd[i], NULL));
    opw_torch.aoti_torch_delete_library_object(atomic_exchange(&meta[i], NULL));
  }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): PyTorch gives the signature. */
static void refuse_tracing(torch_value *stack, uint64_t arguments, uint64_t results) {
  (void)stack, (void)arguments, (void)results;
  opw_torch.aoti_torch_check(false, opw_built.name, "opwright", 0,
                             "to trace or compile this operator, load its library with "
                             "opwright.torch.load; torch.ops.load_library is not enough");
}

bool opw_torch_refuse_tracing(opw_torch_bare *bare, const char *name) {
  if (opw_torch_has_kernel(name, "Meta")) return true;
  if (!bare->meta && opw_torch.aoti_torch_library_init_impl(bare->library, "Meta", __FILE__,
                                                            __LINE__, &bare->meta))
    return false;
  return !opw_torch.torch_library_impl(bare->meta, name, refuse_tracing, OPW_TORCH_TARGET_VERSION);
}

static void return_alias(torch_value *stack, uint64_t arguments, uint64_t results) {
  (void)arguments, (void)results;
  opw_torch_release_tensors(opw_torch_handle(stack[1]), true);
  if (opw_torch.torch_call_dispatcher("aten::alias", "", stack, OPW_TORCH_TARGET_VERSION))
    opw_torch.aoti_torch_check(false, opw_built.name, "opwright", 0, "PyTorch refused an alias");
}

void opw_torch_guard_gradients(opw_scope *scope, const opw_torch_bare *bare,
                               torch_library *definitions, torch_library *anywhere) {
  const char *library = bare->library;
  torch_library *kernels = NULL;
  bool refused =
      opw_torch.aoti_torch_library_init_impl(library, "Autograd", __FILE__, __LINE__, &kernels) ||
      opw_torch.aoti_torch_library_def(definitions, "opw_hand_over() -> ()") ||
      opw_torch.torch_library_impl(anywhere, "opw_hand_over", hand_over, OPW_TORCH_TARGET_VERSION);
  const char **names = OPW_NEW(scope, const char *, opw_built.op_count);
  if (!guard_names) guard_names = names; /* a kernel is not told by which name it was called */
  for (int i = 0; i < opw_built.op_count && !refused; i++) {
    const opw_schema *schema = opw_torch_signatures[i].op->schema;
    const char *name = opw_format(scope, "%s::%s", library, schema->name);
    if (schema->mut_count) {
      name = names[i] = opw_format(scope, "%s::opw_in_place_%s", library, schema->name);
      const char *text = opw_format(scope, "%s(Tensor written, Tensor[] read) -> Tensor", name);
      refused =
          opw_torch.aoti_torch_library_def(definitions, text) ||
          opw_torch.torch_library_impl(anywhere, name, return_alias, OPW_TORCH_TARGET_VERSION);
    }
    if (!refused && !opw_torch_has_kernel(name, "Autograd"))
      opw_torch_refuse_gradients(kernels, name);
  }
  if (refused) opw_raise(scope, OPW_NOWHERE, "PyTorch refused the library name '%s'", library);
  static int count;
  meta[count] = bare->meta;
  autograd[count++] = kernels;
}

/* Adds a new handle on a tensor, or on each of a list, unless it is absent. */
static void add_handles(torch_list *to, void *handle, bool is_list) {
  size_t count = 1;
  if (is_list) opw_torch.torch_list_size(handle, &count);
  for (size_t i = 0; i < count; i++) {
    torch_value item = (torch_value)(uintptr_t)handle;
    if (is_list) opw_torch.torch_list_get_item(handle, i, &item);
    bool defined = false;
    torch_tensor *copy = NULL;
    opw_torch.aoti_torch_is_defined(opw_torch_handle(item), &defined);
    if (defined && !opw_torch.aoti_torch_new_tensor_handle(opw_torch_handle(item), &copy))
      opw_torch.torch_list_push_back(to, (torch_value)(uintptr_t)copy);
  }
}

/* Gives `written` a history that refuses, if any of `read` needs a gradient. It takes that list. */
static bool guard(const opw_torch_signature *signature, torch_tensor *written, torch_list *read) {
  torch_tensor *passed = NULL;
  if (opw_torch.aoti_torch_new_tensor_handle(written, &passed)) {
    opw_torch_release_tensors(read, true);
    return false;
  }
  torch_value stack[] = {(torch_value)(uintptr_t)passed, (torch_value)(uintptr_t)read};
  const char *name = guard_names[signature - opw_torch_signatures];
  if (opw_torch.torch_call_dispatcher(name, "", stack, OPW_TORCH_TARGET_VERSION)) return false;
  const bool copied = !opw_torch.aoti_torch_copy_(written, opw_torch_handle(stack[0]), 0);
  opw_torch.aoti_torch_delete_tensor_object(opw_torch_handle(stack[0]));
  return copied;
}

/* With a `summary`, that stands for all the arguments. */
static bool guard_by_arguments(const opw_torch_frame *f, const opw_torch_signature *signature,
                               torch_tensor *written, torch_tensor *summary) {
  torch_list *read = NULL;
  if (opw_torch.torch_new_list_reserve_size(0, &read)) return false;
  if (summary) add_handles(read, summary, false);
  for (int i = 0; !summary && i < signature->count; i++) {
    const opw_kind kind = f->args[i].kind;
    if (kind == OPW_TENSOR || kind == OPW_LIST) add_handles(read, f->handles[i], kind == OPW_LIST);
  }
  return guard(signature, written, read);
}

/* To pass every argument beside each of many tensors would take quadratic time. So one scalar gets
 * their history first, and is passed in their place. */
static bool guard_all(const opw_torch_frame *f, const opw_torch_signature *signature,
                      torch_list *written) {
  size_t count = 0;
  opw_torch.torch_list_size(written, &count);
  torch_tensor *summary = NULL;
  bool guarded = count < 3 ||
                 (!opw_torch.aoti_torch_empty_strided(0, NULL, NULL, opw_torch.dtype_codes[OPW_F32],
                                                      opw_torch.cpu, 0, &summary) &&
                  guard_by_arguments(f, signature, summary, NULL));
  for (size_t i = 0; guarded && i < count; i++) {
    torch_value item = 0;
    opw_torch.torch_list_get_item(written, i, &item);
    guarded = guard_by_arguments(f, signature, opw_torch_handle(item), summary);
  }
  if (summary) opw_torch.aoti_torch_delete_tensor_object(summary);
  return guarded;
}

opw_status opw_torch_guard_writes(opw_torch_frame *frame, const opw_torch_signature *signature) {
  const opw_schema *schema = frame->schema;
  if (!autograd[0]) return OPW_OK;
  torch_list *written = NULL;
  if (opw_torch.torch_new_list_reserve_size(0, &written)) return opw_no_memory(&frame->error);
  for (int i = 0; i < schema->input_count; i++) {
    if (schema->inputs[i].mut && frame->args[i].kind)
      add_handles(written, frame->handles[i], schema->inputs[i].several);
  }
  for (int i = 0; i < schema->output_count; i++)
    add_handles(written, frame->results[i], schema->outputs[i].several);
  const bool guarded = guard_all(frame, signature, written);
  opw_torch_release_tensors(written, true);
  return guarded ? OPW_OK
                 : opw_error_set(&frame->error, OPW_INVALID,
                                 "%s has no gradient, but an input has a tangent or needs one",
                                 schema->name);
}
