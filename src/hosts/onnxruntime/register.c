/* The entry point that ONNX Runtime calls, and what it asks about each operator. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "hosts/module/claim.h"
#include "hosts/onnxruntime/adapter.h"

opw_ort_api opw_ort;

opw_status opw_ort_take(ort_status *status, opw_error *error) {
  if (!status) return OPW_OK;
  opw_error_set(error, OPW_FAILED, "%s", opw_ort.GetErrorMessage(status));
  opw_ort.ReleaseStatus(status);
  return OPW_FAILED;
}

static const opw_schema *schema_of(const ort_custom_op *self) {
  return ((const opw_ort_variant *)self)->op->schema;
}

static bool is_loose(const ort_custom_op *self) {
  return ((const opw_ort_variant *)self)->variant == OPW_NO_INDEX;
}

static unsigned decoy_for(const ort_custom_op *self) {
  return ((const opw_ort_variant *)self)->decoy_for;
}

static unsigned type_of(const ort_custom_op *self, const opw_operand *operand) {
  const int variant = ((const opw_ort_variant *)self)->variant;
  return opw_onnx_type(opw_operand_type(schema_of(self), variant, operand));
}

static const char *name(const ort_custom_op *self) { return schema_of(self)->name; }

/* The inputs before the variadic one. Only these can be left out. Older versions refuse a whole
 * library that has an operator with two inputs of any type. */
static size_t single_inputs(const ort_custom_op *self) {
  const opw_schema *schema = schema_of(self);
  int count = 0;
  while (count < schema->input_count && !schema->inputs[count].several) count++;
  return is_loose(self) && opw_ort.version < OPW_ORT_MODERN ? 0 : (size_t)count;
}

static size_t input_count(const ort_custom_op *self) {
  return single_inputs(self) + (single_inputs(self) < (size_t)schema_of(self)->input_count);
}

static size_t output_count(const ort_custom_op *self) {
  return is_loose(self)
             ? 1
             : (size_t)schema_of(self)->output_count + (size_t)schema_of(self)->mut_count;
}

static unsigned input_type(const ort_custom_op *self, size_t input) {
  if (decoy_for(self)) return decoy_for(self);
  return is_loose(self) ? OPW_ORT_ANY_TYPE : type_of(self, &schema_of(self)->inputs[input]);
}

static unsigned output_type(const ort_custom_op *self, size_t output) {
  return is_loose(self) ? OPW_ORT_ANY_TYPE
                        : type_of(self, opw_result_operand(schema_of(self), (int)output));
}

static unsigned input_presence(const ort_custom_op *self, size_t input) {
  if (input == single_inputs(self)) return OPW_ORT_VARIADIC;
  return schema_of(self)->inputs[input].optional ? OPW_ORT_OPTIONAL : OPW_ORT_REQUIRED;
}

static unsigned output_presence(const ort_custom_op *self, size_t output) {
  if (is_loose(self)) return OPW_ORT_VARIADIC;
  const bool optional = opw_result_operand(schema_of(self), (int)output)->optional;
  return optional ? OPW_ORT_OPTIONAL : OPW_ORT_REQUIRED;
}

/* A variadic operand's least count, and whether its tensors share a type. */
static int zero(const ort_custom_op *self) {
  (void)self;
  return 0;
}

static const char *provider(const ort_custom_op *self) {
  if (decoy_for(self)) return "NoExecutionProvider";
  return ((const opw_ort_variant *)self)->on_gpu ? "CUDAExecutionProvider" : NULL;
}

bool opw_ort_stays_on_host(const opw_ort_variant *variant, size_t input) {
  return variant->on_gpu && input < single_inputs((const ort_custom_op *)variant) &&
         variant->op->schema->inputs[input].on_host;
}

static int input_memory(const ort_custom_op *self, size_t input) {
  return opw_ort_stays_on_host((const opw_ort_variant *)self, input) ? OPW_ORT_HOST_MEMORY
                                                                     : OPW_ORT_DEFAULT_MEMORY;
}

static int first_opset(const ort_custom_op *self) {
  (void)self;
  return 1;
}

static int last_opset(const ort_custom_op *self) {
  (void)self;
  return INT32_MAX;
}

/* Where no list of typed operands describes an operator, it takes and gives any tensors, and the
 * call path checks them. */
static bool needs_loose_form(const opw_schema *schema) {
  bool loose =
      schema->variadic_inputs || schema->variadic_outputs || schema->takes_any || schema->gives_any;
  for (int i = 0; i < schema->attr_count; i++)
    loose |= schema->attrs[i].type_variable != OPW_NO_INDEX;
  return loose;
}

/* Older versions crash if it asks about an input, or tells of an output, that the node leaves out.
 */
static bool shape_function_is_safe(const opw_schema *schema) {
  bool fixed = !schema->variadic_outputs && !schema->mut_lists && !schema->gives_any;
  for (int i = 0; i < schema->input_count; i++) fixed &= !schema->inputs[i].optional;
  for (int i = 0; i < schema->output_count; i++) fixed &= !schema->outputs[i].optional;
  return fixed || opw_ort.version >= OPW_ORT_MODERN;
}

/* ONNX Runtime has no complex tensors. */
static bool has_host_types(const opw_schema *schema, int variant) {
  for (int i = 0; i < schema->input_count + schema->output_count; i++) {
    if (opw_dtype_is_complex(opw_operand_type(schema, variant, opw_operand_of(schema, i))))
      return false;
  }
  return true;
}

void opw_ort_check(opw_scope *scope, ort_status *status) {
  opw_error error;
  if (opw_ort_take(status, &error)) opw_raise(scope, OPW_NOWHERE, "%s", error.message);
}

static void add_kernel(opw_scope *scope, ort_domain *domain, opw_ort_variant variant) {
  opw_ort_variant *kept = OPW_NEW(scope, opw_ort_variant, 1);
  *kept = variant;
  opw_ort_check(scope, opw_ort.CustomOpDomain_Add(domain, (const ort_custom_op *)kept));
}

static bool gives_type_of_input(const opw_schema *schema) {
  if (!schema->input_count || !schema->output_count) return true;
  const opw_operand *input = schema->inputs;
  const opw_operand *output = schema->outputs;
  return !input->any && !output->any && input->type_variable == output->type_variable &&
         input->acc == output->acc &&
         (input->type_variable != OPW_NO_INDEX || input->dtype == output->dtype);
}

/* 1.17 gives a loose node with one input and one output that input's type, and refuses a model
 * that declares another. It goes by the first kernel that takes the input, and guesses nothing from
 * one that takes a single type. So one of those for each type comes first, and never runs. */
static void add_decoys(opw_scope *scope, ort_domain *domain, opw_ort_variant loose) {
  if (opw_ort.version != OPW_ORT_OLDEST || gives_type_of_input(loose.op->schema)) return;
  OPW_EACH_DTYPE(dtype) {
    loose.decoy_for = opw_onnx_type(dtype);
    if (!opw_dtype_is_complex(dtype)) add_kernel(scope, domain, loose);
  }
}

/* Each variant is its own kernel. */
static void add_variants(opw_scope *scope, ort_domain *domain, const opw_op *op, bool on_gpu) {
  const ort_callbacks callbacks = {
      .version = OPW_ORT_OLDEST,
      .GetName = name,
      .GetExecutionProviderType = provider,
      .GetInputType = input_type,
      .GetInputTypeCount = input_count,
      .GetOutputType = output_type,
      .GetOutputTypeCount = output_count,
      .KernelDestroy = opw_ort_destroy,
      .GetInputCharacteristic = input_presence,
      .GetOutputCharacteristic = output_presence,
      .GetInputMemoryType = input_memory,
      .GetVariadicInputMinArity = zero,
      .GetVariadicInputHomogeneity = zero,
      .GetVariadicOutputMinArity = zero,
      .GetVariadicOutputHomogeneity = zero,
      .CreateKernelV2 = opw_ort_create,
      .KernelComputeV2 = opw_ort_compute,
      .InferOutputShapeFn = shape_function_is_safe(op->schema) ? opw_ort_infer : NULL,
      .GetStartVersion = first_opset,
      .GetEndVersion = last_opset,
  };
  opw_ort_variant kernel = {callbacks, op, OPW_NO_INDEX, on_gpu};
  if (needs_loose_form(op->schema)) {
    if (!on_gpu) add_decoys(scope, domain, kernel);
    add_kernel(scope, domain, kernel);
    return;
  }
  for (kernel.variant = 0; kernel.variant < op->schema->variant_count; kernel.variant++) {
    if (has_host_types(op->schema, kernel.variant)) add_kernel(scope, domain, kernel);
  }
}

static void make_domain(opw_scope *scope, void *out_domain) {
  const opw_op *ops = opw_module_ops(scope->error);
  opw_scope_check(scope, ops ? OPW_OK : OPW_FAILED);
  ort_domain *domain = NULL;
  opw_ort_check(scope, opw_ort.CreateCustomOpDomain(opw_built.name, &domain));
  for (int i = 0; ops && i < opw_built.op_count; i++) {
    add_variants(scope, domain, &ops[i], false);
    if (ops[i].on_device) add_variants(scope, domain, &ops[i], true);
  }
  *(ort_domain **)out_domain = domain;
}

#define LOAD(place, name, ...) \
  memcpy(&opw_ort.name, (void *const *)table + (place), sizeof opw_ort.name);

/* The version is read from its text, because asking for a table that is too new prints an error. */
static opw_status load_functions(const ort_base *base, opw_error *error) {
  char *rest = NULL;
  const long major = strtol(base->GetVersionString(), &rest, 10);
  opw_ort.version = major > 1 ? OPW_ORT_MODERN : (int)strtol(rest + (*rest == '.'), NULL, 10);
  const ort_table *table = base->GetApi(1);
  LOAD(0, CreateStatus, unused)
  if (opw_ort.version < OPW_ORT_OLDEST) {
    return opw_error_set(error, OPW_FAILED,
                         "opwright needs ONNX Runtime 1.17 or later, and this is %s",
                         base->GetVersionString());
  }
  table = base->GetApi(opw_ort.version < OPW_ORT_MODERN ? OPW_ORT_OLDEST : OPW_ORT_MODERN);
  OPW_ORT_FUNCTIONS(LOAD)
  if (opw_ort.version >= OPW_ORT_MODERN) {
    OPW_ORT_MODERN_FUNCTIONS(LOAD)
  }
  return OPW_OK;
}

typedef struct {
  ort_options *options;
  ort_domain *domain;
} registration;

/* The host makes no session from options that have a domain twice, and cannot take one out. So an
 * entry in their configuration notes the build that they have. Its key has their address, since
 * the options that a session gives back have its entries but not its domains. */
static void add_domain_once(opw_scope *scope, void *data) {
  const registration *r = data;
  const char *key = opw_format(scope, "opwright.%s.%p", opw_built.name, (void *)r->options);
  const char *build = opw_build_id(scope);
  int registered = 0;
  opw_ort_check(scope, opw_ort.HasSessionConfigEntry(r->options, key, &registered));
  if (!registered) {
    opw_ort_check(scope, opw_ort.AddCustomOpDomain(r->options, r->domain));
    opw_ort_check(scope, opw_ort.AddSessionConfigEntry(r->options, key, build));
    return;
  }
  size_t size = 0;
  opw_ort_check(scope, opw_ort.GetSessionConfigEntry(r->options, key, NULL, &size));
  char *held = OPW_NEW(scope, char, size + 1);
  opw_ort_check(scope, opw_ort.GetSessionConfigEntry(r->options, key, held, &size));
  if (strcmp(held, build) == 0) return;
  opw_raise(scope, OPW_NOWHERE,
            "these SessionOptions already have another build of the library '%s', which ONNX "
            "Runtime cannot replace; register this one on new SessionOptions",
            opw_built.name);
}

typedef ort_status *entry_point(ort_options *, const ort_base *);

static void find_rebuilt(opw_scope *scope, void *out_entry) {
  void *address = opw_symbol_at_own_path(scope, "RegisterCustomOps");
  memcpy(out_entry, &address, sizeof address);
}

/* All SessionOptions share one domain, which lives as long as the process. */
OPW_EXPORT ort_status *RegisterCustomOps(ort_options *options, const ort_base *base);
ort_status *RegisterCustomOps(ort_options *options, const ort_base *base) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static opw_scope memory;
  static ort_domain *domain;
  static const ort_base *served;
  opw_error error;
  opw_status status = OPW_OK;
  pthread_mutex_lock(&lock);
  if (!domain) {
    served = base;
    status = load_functions(base, &error);
    if (status == OPW_OK) status = opw_scope_run(&memory, make_domain, &domain, &error);
  } else if (base != served) {
    status = opw_error_set(&error, OPW_FAILED,
                           "%s already serves another copy of ONNX Runtime in "
                           "this process; give this one a copy of the file",
                           opw_built.name);
  }
  pthread_mutex_unlock(&lock);
  /* The host asked for a path, and got this library even if that has been rebuilt since. */
  entry_point *rebuilt = NULL;
  if (status == OPW_OK) status = opw_scope_once(find_rebuilt, (void *)&rebuilt, &error);
  if (status == OPW_OK && rebuilt && rebuilt != RegisterCustomOps) return rebuilt(options, base);
  if (status == OPW_OK)
    status = opw_scope_once(add_domain_once, &(registration){options, domain}, &error);
  return status ? opw_ort.CreateStatus(OPW_ORT_FAIL, error.message) : NULL;
}
