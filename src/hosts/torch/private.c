#include "hosts/torch/private.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Room for an object that PyTorch makes and then moves from, which leaves nothing to free. It may
 * point into itself, so it is initialised by the call and never copied. */
typedef struct {
  uint64_t words[256];
} cxx_object;

/* libstdc++'s layouts, for arguments that are only read. */
typedef struct {
  const char *chars;
  size_t length, capacity[2];
} cxx_string;

typedef struct {
  const void *begin, *end, *limit;
} cxx_vector;

enum { REGISTER = 0 }; /* torch::_RegisterOrVerify */

static bool find(const char *name, void *out_function) {
  return opw_find_symbol(dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD), name, out_function);
}

static cxx_string string_of(const char *text) {
  const size_t length = strlen(text);
  return (cxx_string){text, length, {length}};
}

/* Library::_impl, of a torch::CppFunction. */
static bool implement(torch_library *kernels, const char *name, cxx_object *function) {
  void *(*impl)(torch_library *, const char *, cxx_object *, int) = NULL;
  return find("_ZNR5torch7Library5_implEPKcONS_11CppFunctionENS_17_RegisterOrVerifyE", &impl) &&
         impl(kernels, name, function, REGISTER);
}

void opw_torch_refuse_gradients(torch_library *autograd, const char *name) {
  cxx_object (*make)(void) = NULL;
  if (!find("_ZN5torch8autograd30autogradNotImplementedFallbackEv", &make)) return;
  cxx_object kernel = make();
  implement(autograd, name, &kernel);
}

/* Library::_def. Its tags moved to another namespace after 2.11. */
#define DEFINE(tag)                                                                      \
  "_ZNR5torch7Library4_defEON3c1014FunctionSchemaEPNS1_12OperatorNameERKSt6vectorIN" tag \
  "ESaIS8_EENS_17_RegisterOrVerifyE"

/* A schema straight from the parser has conservative alias analysis. The stable ABI changes that
 * to trust in the schema, which has no word for an effect. */
bool opw_torch_define_with_effects(torch_library *definitions, const char *schema) {
  cxx_object (*parse)(const cxx_string *, bool) = NULL;
  void *(*define)(torch_library *, cxx_object *, void *, const cxx_vector *, int) = NULL;
  if (!find("_ZN5torch3jit11parseSchemaERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEb",
            &parse) ||
      !(find(DEFINE("S_10headeronly3Tag"), &define) || find(DEFINE("2at3Tag"), &define)))
    return false;
  const cxx_string text = string_of(schema);
  cxx_object parsed = parse(&text, true);
  define(definitions, &parsed, NULL, &(cxx_vector){0}, REGISTER);
  return true;
}

/* Both are in PyTorch's public C++ API. */
static void *(*global_context)(void);
static bool (*is_deterministic)(const void *context);

static void find_determinism(void) {
  if (find("_ZN2at13globalContextEv", &global_context))
    find("_ZNK2at7Context23deterministicAlgorithmsEv", &is_deterministic);
}

bool opw_torch_must_repeat(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_determinism);
  return !is_deterministic || is_deterministic(global_context());
}

/* The rest reads the first fields of PyTorch's own objects, so it is used only in the versions
 * whose layouts are known. */
#define FIRST_UNKNOWN_VERSION (UINT64_C(2) << 56 | UINT64_C(17) << 48)

typedef struct {
  void *entry; /* a c10::impl::OperatorEntry */
} operator_handle;

typedef void boxed_function(void *functor, const operator_handle *op, uint64_t keys,
                            cxx_vector *stack);

typedef struct {
  void *functor;
  boxed_function *boxed;
} kernel_function;

typedef struct {
  void *payload; /* an at::Tensor, which is a pointer to its TensorImpl */
  uint32_t tag;
} ivalue;

enum { TENSOR_TAG = 1, BOXED_WORD = 2 /* of a torch::CppFunction */ };

static struct {
  bool found;
  void *(*singleton)(void);
  cxx_object (*find_op)(void *dispatcher, const cxx_string name_and_overload[2]);
  uint16_t (*parse_key)(const cxx_string *name);
  bool (*has_kernel)(void *entry, uint16_t key);
  const kernel_function *(*kernel_for)(void *entry, uint16_t key);
  bool (*requires_grad)(void *tensor_impl);
  torch_tensor *(*tangent)(void *tensor_impl, uint64_t level, const void *tensor);
  cxx_object (*make_fallback)(void);
} dispatcher;

static void find_dispatcher(void) {
  dispatcher.found =
      opw_torch.aoti_torch_abi_version() < FIRST_UNKNOWN_VERSION &&
      find("_ZN3c1010Dispatcher13realSingletonEv", &dispatcher.singleton) &&
      find("_ZN3c1010Dispatcher6findOpERKNS_12OperatorNameE", &dispatcher.find_op) &&
      find("_ZN3c1016parseDispatchKeyERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE",
           &dispatcher.parse_key) &&
      find("_ZNK3c104impl13OperatorEntry23hasKernelForDispatchKeyENS_11DispatchKeyE",
           &dispatcher.has_kernel) &&
      find("_ZNK3c104impl13OperatorEntry20kernelForDispatchKeyENS_11DispatchKeyE",
           &dispatcher.kernel_for) &&
      find("_ZNK3c1010TensorImpl13requires_gradEv", &dispatcher.requires_grad) &&
      find("_ZNK3c1010TensorImpl8_fw_gradEmRKN2at10TensorBaseE", &dispatcher.tangent) &&
      find("_ZN5torch8autograd35basicAutogradNotImplementedFallbackEv", &dispatcher.make_fallback);
}

static bool knows_dispatcher(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_dispatcher);
  return dispatcher.found;
}

static uint16_t key_named(const char *name) {
  const cxx_string text = string_of(name);
  return dispatcher.parse_key(&text);
}

void *opw_torch_find_operator(const char *name) {
  const cxx_string names[] = {string_of(name), string_of("")};
  const cxx_object found = dispatcher.find_op(dispatcher.singleton(), names);
  operator_handle op;
  memcpy(&op, &found, sizeof op);
  return op.entry;
}

bool opw_torch_has_kernel(const char *name, const char *key) {
  return knows_dispatcher() && dispatcher.has_kernel(opw_torch_find_operator(name), key_named(key));
}

/* What an operator with no autograd kernel gets. If no gradient is needed, it only redispatches. */
static boxed_function *fallback;
static uint16_t parked, any_autograd, first_autograd, last_autograd, other_autograd[2];

/* TorchScript's stack may hold more than the arguments, which at worst takes the slow way. */
static bool needs_gradient(const cxx_vector *stack) {
  for (const ivalue *value = stack->begin; value != stack->end; value++) {
    if (value->tag != TENSOR_TAG) continue;
    if (dispatcher.requires_grad(value->payload) && opw_torch.aoti_torch_grad_mode_is_enabled())
      return true;
    bool has_tangent = false;
    opw_torch.aoti_torch_is_defined(dispatcher.tangent(value->payload, 0, value), &has_tangent);
    if (has_tangent) return true;
  }
  return false;
}

/* A kernel of the stable ABI would not do: it cannot redispatch, and fixes symbolic integers. */
static void gate(void *functor, const operator_handle *op, uint64_t keys, cxx_vector *stack) {
  const kernel_function next = needs_gradient(stack) ? *dispatcher.kernel_for(op->entry, parked)
                                                     : (kernel_function){functor, fallback};
  next.boxed(next.functor, op, keys, stack);
}

bool opwright_torch_gate_autograd(const char *name, const char *parking_key) {
  char *library = strndup(name, strcspn(name, ":"));
  torch_library *kernels = NULL; /* never deleted: that would remove the gate */
  const bool opened =
      library && knows_dispatcher() &&
      !opw_torch.aoti_torch_library_init_impl(library, "Autograd", __FILE__, __LINE__, &kernels);
  free(library);
  if (!opened) return false;
  parked = key_named(parking_key);
  any_autograd = key_named("Autograd");
  first_autograd = key_named("AutogradCPU"); /* each backend has one, and these are the ends */
  last_autograd = key_named("AutogradMeta");
  other_autograd[0] = key_named("AutogradOther");
  other_autograd[1] = key_named("AutogradNestedTensor");
  /* The fallback's own wrapper, with the gate in its place. */
  cxx_object function = dispatcher.make_fallback();
  memcpy((void *)&fallback, &function.words[BOXED_WORD], sizeof fallback);
  function.words[BOXED_WORD] = (uintptr_t)gate;
  return implement(kernels, name, &function);
}

/* Autocast, tracers, transforms, modes and a kernel that has gone below autograd all change the
 * keys that a thread adds or removes. PyTorch keeps how those differ from the defaults. */
static bool thread_has_default_keys(void) {
  static _Thread_local const uint64_t *changes;
  if (!changes) find("_ZN3c104impl26raw_local_dispatch_key_setE", (void *)&changes);
  return changes && !(changes[0] | changes[1]);
}

bool opw_torch_gate_is_first(void *entry) {
  for (uint16_t key = first_autograd; key <= last_autograd; key++) {
    if (dispatcher.has_kernel(entry, key)) return false;
  }
  return !dispatcher.has_kernel(entry, other_autograd[0]) &&
         !dispatcher.has_kernel(entry, other_autograd[1]) && thread_has_default_keys() &&
         dispatcher.kernel_for(entry, any_autograd)->boxed == gate;
}
