/* Defines the library's ops, if it is TensorFlow that is loading it. At any other time a mistake
 * would abort the process, and TensorFlow would make no Python wrappers. */
#include <dlfcn.h>
#include <string.h>

#include "hosts/module/claim.h"
#include "hosts/tensorflow/adapter.h"

opw_tf_api opw_tf;

static opw_status outcome;
static opw_error failure;

static void find_functions(opw_scope *scope, void *loader) {
#define FIND(name, ...)                                                                  \
  if (!opw_find_symbol(loader, "TF_" #name, &opw_tf.name)) {                             \
    opw_raise(scope, OPW_NOWHERE,                                                        \
              "opwright needs TensorFlow 2.16 or later, and this one has no TF_" #name); \
  }
  OPW_TF_FUNCTIONS(FIND)
  void *rest = dlopen("libtensorflow_cc.so.2", RTLD_LAZY | RTLD_NOLOAD);
#define FIND_OPTIONAL(name, ...) opw_find_symbol(rest ? rest : loader, "TF_" #name, &opw_tf.name);
  OPW_TF_OPTIONAL_FUNCTIONS(FIND_OPTIONAL)
  opw_tf_find_methods(loader);
}

/* TensorFlow would drop a second op of one name, but add its kernel to the first, and so break it.
 */
static bool is_taken(const char *type, tf_status *status) {
  tf_buffer *kernels =
      opw_tf.GetRegisteredKernelsForOp ? opw_tf.GetRegisteredKernelsForOp(type, status) : NULL;
  const bool taken = kernels && ((const tf_bytes *)kernels)->length;
  if (kernels) opw_tf.DeleteBuffer(kernels);
  return taken;
}

/* All that a kernel needs if it runs seldom. */
static void *copy_node_def(tf_node *node) {
  tf_status *status = opw_tf.NewStatus();
  tf_buffer *node_def = opw_tf.OpKernelConstruction_GetNodeDef(node, status);
  if (!node_def) opw_tf.OpKernelConstruction_Failure(node, status);
  opw_tf.DeleteStatus(status);
  return node_def;
}

static void delete_node_def(void *node_def) { opw_tf.DeleteBuffer(node_def); }

typedef struct {
  void *(*create)(tf_node *);
  void (*compute)(void *, tf_call *);
  void (*destroy)(void *);
  void (*compile)(void *node_def, tf_call *);
} kernels;

static const kernels of_operators = {opw_tf_create, opw_tf_compute, opw_tf_destroy, opw_tf_compile};
static const kernels of_fail_if = {copy_node_def, opw_tf_compute_fail_if, delete_node_def,
                                   opw_tf_compile_fail_if};

static void define(const opw_tf_definition *op, void infer(tf_inference *, tf_status *),
                   const kernels *run, tf_status *status) {
  tf_op_builder *builder = opw_tf.NewOpDefinitionBuilder(op->type);
  for (int i = 0; i < op->inputs.count; i++)
    opw_tf.OpDefinitionBuilderAddInput(builder, op->inputs.items[i]);
  for (int i = 0; i < op->outputs.count; i++)
    opw_tf.OpDefinitionBuilderAddOutput(builder, op->outputs.items[i]);
  for (int i = 0; i < op->attrs.count; i++)
    opw_tf.OpDefinitionBuilderAddAttr(builder, op->attrs.items[i]);
  /* TensorFlow 2.16 takes false for true. */
  if (op->stateful) opw_tf.OpDefinitionBuilderSetIsStateful(builder, true);
  opw_tf.OpDefinitionBuilderSetShapeInferenceFunction(builder, infer);
  opw_tf.RegisterOpDefinition(builder, status);
  opw_tf.RegisterKernelBuilder(
      op->type, opw_tf.NewKernelBuilder(op->type, "CPU", run->create, run->compute, run->destroy),
      status);
  opw_tf.RegisterKernelBuilder(op->type,
                               opw_tf.NewKernelBuilder(op->type, OPW_TF_XLA_DEVICE, copy_node_def,
                                                       run->compile, delete_node_def),
                               status);
}

static void delete_status(void *status) { opw_tf.DeleteStatus(status); }

static void take_names(opw_scope *scope, void *unused) {
  (void)unused;
  opw_take_names(scope, OPW_TF_HOST);
}

/* Only constructors come here, and they take turns, so a name that is free stays so. */
static void define_all(opw_scope *scope, void *loader) {
  static opw_scope claims;
  find_functions(scope, loader);
  const opw_op *ops = opw_module_ops(scope->error);
  opw_scope_check(scope, ops ? OPW_OK : OPW_FAILED);
  const opw_words names = opw_free_names(scope, OPW_TF_HOST);
  const int count = ops ? names.count * opw_built.op_count : 0;
  tf_status *status = opw_tf.NewStatus();
  opw_defer(scope, delete_status, status);
  opw_tf_definition *definitions = OPW_NEW(scope, opw_tf_definition, count);
  for (int i = 0; i < count; i++) {
    const opw_schema *schema = ops[i % opw_built.op_count].schema;
    definitions[i] = opw_tf_define(scope, names.items[i / opw_built.op_count], schema);
    if (!is_taken(definitions[i].type, status)) continue;
    opw_raise(scope, OPW_NOWHERE, "TensorFlow already has an op named %s; rename %s or its library",
              definitions[i].type, schema->name);
  }
  opw_scope_check(scope, opw_scope_run(&claims, take_names, NULL, scope->error));
  for (int i = 0; i < count; i++) {
    define(&definitions[i], opw_built.thunks[i % opw_built.op_count].tensorflow, &of_operators,
           status);
  }
  for (int i = 0; i < names.count; i++) {
    const opw_tf_definition fail_if = opw_tf_define_fail_if(scope, names.items[i]);
    if (!is_taken(fail_if.type, status))
      define(&fail_if, opw_tf.ShapeInferenceContextSetUnknownShape, &of_fail_if, status);
  }
}

__attribute__((constructor)) static void on_load(void) {
  void *framework = dlopen("libtensorflow_framework.so.2", RTLD_LAZY | RTLD_NOLOAD);
  void *loader = framework || dlsym(RTLD_DEFAULT, "TF_NewStatus") ? opw_open_loader() : NULL;
  if (loader && dlsym(loader, "TF_NewKernelBuilder"))
    outcome = opw_scope_once(define_all, loader, &failure);
  dlerror(); /* what was not found is no error of whoever is loading this */
}

/* The path by which TensorFlow loaded the copy of this build that has the ops; NULL if none has. */
OPW_EXPORT opw_status opwright_tensorflow_holder(const char **out_path, opw_error *error);
opw_status opwright_tensorflow_holder(const char **out_path, opw_error *error) {
  if (outcome) return opw_error_set(error, OPW_FAILED, "%s", failure.message);
  const opw_claim *holder = opwright_claim(OPW_TF_HOST, 0);
  *out_path = holder ? holder->path : NULL;
  return OPW_OK;
}
