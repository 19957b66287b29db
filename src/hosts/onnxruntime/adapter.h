/* What the ONNX Runtime adapter's files share. */
#ifndef OPW_HOSTS_ONNXRUNTIME_ADAPTER_H
#define OPW_HOSTS_ONNXRUNTIME_ADAPTER_H

#include "hosts/module/module.h"
#include "hosts/onnxruntime/abi.h"
#include "runtime/call/unpack.h"
#include "runtime/graph/onnx.h"
#include "schema/compile/division.h"

extern opw_ort_api opw_ort;

/* One variant of one operator. The host hands `callbacks` back, which finds the rest. */
typedef struct {
  ort_callbacks callbacks;
  const opw_op *op;
  int variant; /* OPW_NO_INDEX if it is declared to take and give any tensors */
  bool on_gpu;
  unsigned decoy_for; /* ONNX's type of the one input that a decoy takes; otherwise 0 */
} opw_ort_variant;

/* Whether the host was told to keep a node's input in its own memory. */
bool opw_ort_stays_on_host(const opw_ort_variant *variant, size_t input);

/* Turns the host's status, which may be NULL, into ours, and releases it. */
opw_status opw_ort_take(ort_status *status, opw_error *error);
void opw_ort_check(opw_scope *scope, ort_status *status);

/* Fills the attributes among `args`, from a node being created or one being inferred. Returns
 * the kinds of `any`, or NULL. */
const char *opw_ort_read_attrs(opw_scope *scope, const opw_schema *schema, const ort_node *node,
                               const ort_inference *inference, opw_value *args);

/* How many of the node's `count` inputs each operand takes. `args` have their attributes. */
const int *opw_ort_read_shares(opw_scope *scope, const opw_schema *schema, const ort_node *node,
                               const ort_inference *inference, const opw_value *args, size_t count);

/* Raises if the node has an attribute that its operator does not declare. */
void opw_ort_refuse_undeclared(opw_scope *scope, const opw_schema *schema, const ort_node *node);

/* Names that the node's attributes seem to have; none if the host is laid out in another way. */
opw_words opw_ort_likely_attrs(opw_scope *scope, const ort_node *node);

/* Older versions lend no shape, and then it is copied into `memory`. */
opw_status opw_ort_view(opw_workspace *memory, const ort_value *value, opw_tensor *out,
                        opw_error *error);

ort_status *opw_ort_create(const ort_custom_op *self, const ort_table *table, const ort_node *node,
                           void **out_kernel);
ort_status *opw_ort_compute(void *kernel, ort_call *call);
void opw_ort_destroy(void *kernel);
ort_status *opw_ort_infer(const ort_custom_op *self, ort_inference *inference);

#endif
