/* What the TensorFlow adapter's files share. docs/tensorflow.md has the form of an op. */
#ifndef OPW_HOSTS_TENSORFLOW_ADAPTER_H
#define OPW_HOSTS_TENSORFLOW_ADAPTER_H

#include "hosts/module/module.h"
#include "hosts/tensorflow/abi.h"
#include "runtime/call/call.h"
#include "runtime/mapping/tensorflow.h"

#define OPW_TF_HOST "TensorFlow"

extern opw_tf_api opw_tf;

typedef struct {
  const char *type;
  opw_words inputs, outputs, attrs; /* as an op's definition spells them */
  bool stateful;
} opw_tf_definition;

opw_tf_definition opw_tf_define(opw_scope *scope, const char *library, const opw_schema *schema);

typedef struct {
  const opw_op *op;
  opw_value *args; /* with the attributes filled in */
  int64_t *counts; /* as opw_group_operands takes them */
  const char *kinds;
} opw_tf_settings;

opw_tf_settings opw_tf_read_node(opw_scope *scope, opw_bytes node_def);

/* A short way to a call's tensors. Each of the last two does nothing and returns false where the C
 * API must be used. */
void opw_tf_find_methods(void *library);
bool opw_tf_peek_input(tf_call *call, int index, opw_workspace *memory, opw_value *out);
/* `out_type` is the one that the graph declares. If there is no memory, it is 0 and `status`, which
 * must have been clear, says so. */
bool opw_tf_make_output(tf_call *call, int index, opw_tensor *tensor, unsigned *out_type,
                        tf_status *status);

void *opw_tf_create(tf_node *node);
void opw_tf_compute(void *data, tf_call *call);
void opw_tf_destroy(void *data);

#endif
