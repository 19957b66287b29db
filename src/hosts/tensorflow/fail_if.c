/* The op that fails if its input is true. */
#include "hosts/tensorflow/adapter.h"

opw_tf_definition opw_tf_define_fail_if(opw_scope *scope, const char *library) {
  opw_tf_definition op = {opw_camel_case(scope, library, "opw_fail_if")};
  opw_words_add(scope, &op.inputs, "condition: bool");
  opw_words_add(scope, &op.outputs, "zero: float");
  opw_words_add(scope, &op.attrs, "message: string");
  return op;
}

typedef struct {
  opw_bytes node_def;
  tf_call *call;
} node;

static void delete_status(void *status) { opw_tf.DeleteStatus(status); }

static const bool *condition_of(opw_scope *scope, const node *n) {
  const opw_tensor condition = opw_tf_read_input(scope, n->call, 0);
  if (condition.rank) opw_raise(scope, OPW_NOWHERE, "the condition must be a scalar");
  return condition.data;
}

static void compute(opw_scope *scope, void *data) {
  const node *n = data;
  if (*condition_of(scope, n)) {
    const opw_bytes message = opw_tf_attr_text(scope, n->node_def, "message");
    opw_raise(scope, OPW_NOWHERE, "%.*s", (int)message.size, message.data);
  }
  tf_status *status = opw_tf.NewStatus();
  opw_defer(scope, delete_status, status);
  tf_tensor *zero =
      opw_tf.AllocateOutput(n->call, 0, opw_tf_type(OPW_F32), NULL, 0, sizeof(float), status);
  if (!zero) opw_raise_no_memory(scope);
  *(float *)opw_tf.TensorData(zero) = 0;
  opw_tf.DeleteTensor(zero);
}

static void compile(opw_scope *scope, void *data) {
  const node *n = data;
  opw_tf_xla xla;
  opw_scope_check(scope, opw_tf_xla_open(scope, n->call, &xla));
  condition_of(scope, n);
  const char *message = opw_tf_quoted(scope, opw_tf_attr_text(scope, n->node_def, "message"));
  opw_tf_xla_emit(
      &xla, &(opw_tf_xla_call){"opw_fail_if", opw_xla_fail_if,
                               opw_format(scope, "{message = %s}", message),
                               .results = &(opw_tensor){.dtype = OPW_F32}, .result_count = 1});
}

void opw_tf_compute_fail_if(void *node_def, tf_call *call) {
  opw_error error;
  const opw_status outcome = opw_scope_once(compute, &(node){opw_tf_bytes(node_def), call}, &error);
  if (outcome) opw_tf_fail(call, opw_tf_code(outcome), error.message);
}

void opw_tf_compile_fail_if(void *node_def, tf_call *call) {
  opw_error error;
  if (opw_scope_once(compile, &(node){opw_tf_bytes(node_def), call}, &error))
    opw_tf_fail(call, OPW_TF_UNIMPLEMENTED, error.message);
}
