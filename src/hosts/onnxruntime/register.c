/* The entry point that ONNX Runtime calls, and what it asks about each operator. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "hosts/onnxruntime/adapter.h"

opw_ort_api opw_ort;

unsigned opw_ort_type(opw_dtype dtype) {
#define ENTRY(ours, name, number) [ours] = (number),
  static const unsigned types[OPW_DTYPE_COUNT + 1] = {OPW_ORT_TYPES(ENTRY)};
  return types[dtype];
}

opw_dtype opw_ort_dtype(unsigned type) {
#define CASE(ours, name, number) \
  case number: return ours;
  switch (type) {
    OPW_ORT_TYPES(CASE)
    default: return OPW_FOREIGN;
  }
}

opw_status opw_ort_take(ort_status *status, opw_error *error) {
  if (!status) return OPW_OK;
  opw_error_set(error, OPW_FAILED, "%s", opw_ort.GetErrorMessage(status));
  opw_ort.ReleaseStatus(status);
  return OPW_FAILED;
}

static const opw_schema *schema_of(const ort_custom_op *self) {
  return ((const opw_ort_variant *)self)->op->schema;
}

static unsigned type_of(const ort_custom_op *self, const opw_operand *operand) {
  const int variant = ((const opw_ort_variant *)self)->variant;
  return opw_ort_type(opw_operand_type(schema_of(self), variant, operand));
}

static const char *name(const ort_custom_op *self) { return schema_of(self)->name; }
static size_t input_count(const ort_custom_op *self) {
  return (size_t)schema_of(self)->input_count;
}

static size_t output_count(const ort_custom_op *self) {
  return (size_t)schema_of(self)->output_count + (size_t)schema_of(self)->mut_count;
}

static unsigned input_type(const ort_custom_op *self, size_t input) {
  return type_of(self, &schema_of(self)->inputs[input]);
}

static unsigned output_type(const ort_custom_op *self, size_t output) {
  return type_of(self, opw_result_operand(schema_of(self), (int)output));
}

static unsigned input_presence(const ort_custom_op *self, size_t input) {
  return schema_of(self)->inputs[input].optional ? OPW_ORT_OPTIONAL : OPW_ORT_REQUIRED;
}

static unsigned output_presence(const ort_custom_op *self, size_t output) {
  const bool optional = opw_result_operand(schema_of(self), (int)output)->optional;
  return optional ? OPW_ORT_OPTIONAL : OPW_ORT_REQUIRED;
}

static const char *on_the_cpu(const ort_custom_op *self) {
  (void)self;
  return NULL;
}

static int input_memory(const ort_custom_op *self, size_t input) {
  (void)self, (void)input;
  return OPW_ORT_DEFAULT_MEMORY;
}

static int first_opset(const ort_custom_op *self) {
  (void)self;
  return 1;
}

static int last_opset(const ort_custom_op *self) {
  (void)self;
  return INT32_MAX;
}

static bool shape_function_is_safe(const opw_schema *schema) {
  for (int i = 0; i < schema->input_count; i++) {
    if (schema->inputs[i].optional) return opw_ort.version >= OPW_ORT_MODERN;
  }
  return true;
}

static bool has_host_types(const ort_custom_op *self) {
  for (size_t i = 0; i < input_count(self); i++) {
    if (!input_type(self, i)) return false;
  }
  for (size_t i = 0; i < output_count(self); i++) {
    if (!output_type(self, i)) return false;
  }
  return true;
}

void opw_ort_check(opw_scope *scope, ort_status *status) {
  opw_error error;
  if (opw_ort_take(status, &error)) opw_raise(scope, OPW_NOWHERE, "%s", error.message);
}

/* Each variant is its own kernel. Older versions refuse an operator with two inputs of any type. */
static void add_variants(opw_scope *scope, ort_domain *domain, const opw_op *op) {
  const ort_callbacks callbacks = {
      .version = OPW_ORT_OLDEST,
      .GetName = name,
      .GetExecutionProviderType = on_the_cpu,
      .GetInputType = input_type,
      .GetInputTypeCount = input_count,
      .GetOutputType = output_type,
      .GetOutputTypeCount = output_count,
      .KernelDestroy = opw_ort_destroy,
      .GetInputCharacteristic = input_presence,
      .GetOutputCharacteristic = output_presence,
      .GetInputMemoryType = input_memory,
      .CreateKernelV2 = opw_ort_create,
      .KernelComputeV2 = opw_ort_compute,
      .InferOutputShapeFn = shape_function_is_safe(op->schema) ? opw_ort_infer : NULL,
      .GetStartVersion = first_opset,
      .GetEndVersion = last_opset,
  };
  opw_ort_variant *variants = OPW_NEW(scope, opw_ort_variant, op->schema->variant_count);
  for (int i = 0; i < op->schema->variant_count; i++) {
    variants[i] = (opw_ort_variant){callbacks, op, i};
    const ort_custom_op *self = (const ort_custom_op *)&variants[i];
    if (has_host_types(self)) opw_ort_check(scope, opw_ort.CustomOpDomain_Add(domain, self));
  }
}

static void make_domain(opw_scope *scope, void *out_domain) {
  opw_error error;
  const opw_module *module = opw_module_get(&error);
  if (!module) opw_raise(scope, OPW_NOWHERE, "%s", error.message);
  ort_domain *domain = NULL;
  opw_ort_check(scope, opw_ort.CreateCustomOpDomain(opw_built.name, &domain));
  for (int i = 0; i < opw_built.op_count; i++) add_variants(scope, domain, &module->ops[i]);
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

/* Called once for each SessionOptions. They share one domain, which lives as long as the process.
 */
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
  if (status) return opw_ort.CreateStatus(OPW_ORT_FAIL, error.message);
  return opw_ort.AddCustomOpDomain(options, domain);
}
