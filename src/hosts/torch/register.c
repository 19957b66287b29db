/* Defines the library's operators in PyTorch: on load if PyTorch is there, else when asked. */
#include <pthread.h>

#include "hosts/module/claim.h"
#include "hosts/module/module.h"
#include "hosts/torch/abi.h"
#include "hosts/torch/bare.h"
#include "hosts/torch/private.h"
#include "hosts/torch/signature.h"

#define HOST "PyTorch"

const opw_torch_signature *opw_torch_signatures;

static bool needs_a_tensor(const opw_schema *schema) {
  for (int i = 0; i < schema->input_count; i++) {
    if (!schema->inputs[i].optional && !schema->inputs[i].several) return true;
  }
  return false;
}

/* With no fake kernel, PyTorch makes one up for an operator that returns nothing, and runs the real
 * one of an operator that needs no tensor. Only the Python package keeps such graphs right. */
static bool is_traced_unaided(const opw_schema *schema) {
  return !needs_a_tensor(schema) || !schema->output_count;
}

/* A subgraph may hold a stateful operator. With a `mut` input, the signature says it instead. */
static bool has_hidden_effects(const opw_schema *schema) {
  if (schema->mut_count) return false;
  for (int i = 0; i < schema->attr_count; i++) {
    if (schema->attrs[i].kind == OPW_GRAPH) return true;
  }
  return schema->definition->stateful;
}

static bool define(const char *library, torch_library *definitions, const char *text,
                   bool effects) {
  if (!effects) return !opw_torch.aoti_torch_library_def(definitions, text);
  /* A trial through the stable ABI, which returns a refusal where the other way would throw. */
  torch_library *trial = NULL;
  if (opw_torch.aoti_torch_library_init_fragment(library, __FILE__, __LINE__, &trial)) return false;
  const bool accepted = !opw_torch.aoti_torch_library_def(trial, text);
  opw_torch.aoti_torch_delete_library_object(trial);
  return accepted && (opw_torch_define_with_effects(definitions, text) ||
                      !opw_torch.aoti_torch_library_def(definitions, text));
}

typedef struct {
  const char *key;
  torch_library *handle; /* never deleted: that would remove its kernels */
} kernel_set;

/* A user may register a kernel before its operator exists, and that one stays. */
static bool implement(const kernel_set *set, const char *name, int op) {
  return opw_torch_has_kernel(name, set->key) ||
         !opw_torch.torch_library_impl(set->handle, name, opw_built.thunks[op].torch,
                                       OPW_TORCH_TARGET_VERSION);
}

static bool open_set(const char *library, kernel_set *set) {
  return !opw_torch.aoti_torch_library_init_impl(library, set->key, __FILE__, __LINE__,
                                                 &set->handle);
}

static void define_under(opw_scope *scope, const char *library) {
  torch_library *definitions = NULL;
  kernel_set on_cpu = {"CPU"};
  kernel_set on_gpu = {"CUDA"}; /* with no CUDA kernel too, so that the error is ours */
  kernel_set anywhere = {"CompositeExplicitAutograd"};
  if (opw_torch.aoti_torch_library_init_fragment(library, __FILE__, __LINE__, &definitions) ||
      !open_set(library, &on_cpu) || !open_set(library, &on_gpu) || !open_set(library, &anywhere)) {
    opw_raise(scope, OPW_NOWHERE, "PyTorch refused the library name '%s'", library);
  }
  const opw_torch_signature *signatures = opw_torch_signatures;
  opw_torch_bare bare = {library};
  for (int i = 0; i < opw_built.op_count; i++) {
    const opw_op *op = signatures[i].op;
    const char *name = opw_format(scope, "%s::%s", library, op->schema->name);
    const char *text = opw_format(scope, "%s%s", op->schema->name, signatures[i].text);
    const bool defined = define(library, definitions, text, has_hidden_effects(op->schema));
    /* A call with no tensor has no device to dispatch on. And if a user's kernel has the CPU, ours
     * waits behind it. */
    const bool by_device =
        defined && needs_a_tensor(op->schema) && !opw_torch_has_kernel(name, on_cpu.key);
    if (!defined || !implement(by_device ? &on_cpu : &anywhere, name, i) ||
        !implement(&on_gpu, name, i) ||
        (is_traced_unaided(op->schema) && !opw_torch_refuse_tracing(&bare, name))) {
      opw_raise(scope, OPW_NOWHERE, "PyTorch refused to define %s::%s; is the name taken?", library,
                text);
    }
  }
  opw_torch_guard_gradients(scope, &bare, definitions, anywhere.handle);
}

static void define_all(opw_scope *scope, void *ops) {
  const opw_words names = opw_take_names(scope, HOST);
  opw_torch_signature *signatures = OPW_NEW(scope, opw_torch_signature, opw_built.op_count);
  for (int i = 0; i < opw_built.op_count; i++)
    signatures[i] = opw_torch_signature_of(scope, (const opw_op *)ops + i);
  opw_torch_signatures = signatures;
  for (int i = 0; i < names.count; i++) define_under(scope, names.items[i]);
}

static opw_status register_once(opw_error *error) {
  static opw_scope memory;
  const opw_op *ops = opw_module_ops(error);
  return ops ? opw_scope_run(&memory, define_all, (void *)ops, error) : OPW_FAILED;
}

/* For a library that was loaded before PyTorch was. Every call gives the first one's outcome. */
OPW_EXPORT opw_status opwright_register_torch(opw_error *error);
opw_status opwright_register_torch(opw_error *error) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static bool tried;
  static opw_status outcome;
  static opw_error failure;
  pthread_mutex_lock(&lock);
  if (!tried) {
    outcome = opw_torch_find(&failure);
    tried = outcome != OPW_INVALID;
    if (outcome == OPW_OK) outcome = register_once(&failure);
  }
  const opw_status status = outcome;
  *error = failure;
  pthread_mutex_unlock(&lock);
  return status;
}

/* A constructor cannot fail, so the most it can do is have PyTorch warn. */
__attribute__((constructor)) static void on_load(void) {
  opw_error error;
  if ((opwright_register_torch(&error) || opw_refuse_rival(HOST, &error)) &&
      opw_torch.aoti_torch_warn) {
    opw_torch.aoti_torch_warn(opw_built.name, "opwright", 0, error.message);
  }
}
