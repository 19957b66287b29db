/* All that the adapter takes from TensorFlow's C++ interface: a call's tensors. The C API makes and
 * frees a handle for each, and two handles cost half as much as a whole small node.
 *
 * Neither the layouts in abi.h nor the methods' results are promised, so they are used only on the
 * releases and the processor that the tests hold them to. The C API serves any other, and any shape
 * that TensorFlow keeps on the heap. */
#include <stdlib.h>
#include <string.h>

#include "hosts/tensorflow/adapter.h"

enum { OLDEST_KNOWN = 16, NEWEST_KNOWN = 22 }; /* of TensorFlow 2 */

static opw_tf_methods methods; /* all of them, or none */

static bool is_known_release(void) {
#ifdef __x86_64__
  const char *version = opw_tf.Version ? opw_tf.Version() : "";
  const long minor = strncmp(version, "2.", 2) == 0 ? strtol(version + 2, NULL, 10) : 0;
  return minor >= OLDEST_KNOWN && minor <= NEWEST_KNOWN;
#else
  return false;
#endif
}

void opw_tf_find_methods(void *library) {
  opw_tf_methods found;
  if (is_known_release() &&
      opw_find_symbol(library, "_ZNK10tensorflow15OpKernelContext5inputEi", &found.input) &&
      opw_find_symbol(
          library,
          "_ZN10tensorflow15OpKernelContext15allocate_outputEiRKNS_11TensorShapeEPPNS_6TensorE",
          &found.allocate_output) &&
      opw_find_symbol(library, "_ZNK10tensorflow6Tensor4dataEv", &found.data))
    methods = found;
}

bool opw_tf_peek_input(tf_call *call, int index, opw_workspace *memory, opw_value *out) {
  if (!methods.input) return false;
  const tf_inline_shape *tensor = methods.input(call, index);
  void *data = methods.data(tensor);
  if (!data || tensor->form > OPW_TF_LONG_SIZES) return false;
  int64_t *shape = opw_workspace_add(memory, tensor->rank * sizeof *shape);
  if (!shape) return false;
  for (int i = 0; i < tensor->rank; i++)
    shape[i] = tensor->form == OPW_TF_SHORT_SIZES ? tensor->short_sizes[i] : tensor->long_sizes[i];
  opw_set_dense(out, opw_tf_dtype(tensor->type), tensor->rank, shape, data);
  return true;
}

/* In the smallest form that holds it, as TensorFlow would. The product of the sizes is known to
 * fit. */
static bool pack_shape(const opw_tensor *tensor, tf_inline_shape *out) {
  int64_t largest = 0;
  for (int i = 0; i < tensor->rank; i++) {
    if (!tensor->shape[i]) return false;
    if (tensor->shape[i] > largest) largest = tensor->shape[i];
  }
  const bool is_short = largest < OPW_TF_SHORT_LIMIT;
  if (tensor->rank > (is_short ? OPW_COUNT(out->short_sizes) : OPW_COUNT(out->long_sizes)) ||
      largest >= OPW_TF_LONG_LIMIT)
    return false;
  *out = (tf_inline_shape){.rank = (uint8_t)tensor->rank,
                           .form = is_short ? OPW_TF_SHORT_SIZES : OPW_TF_LONG_SIZES,
                           .elements = 1};
  for (int i = 0; i < tensor->rank; i++) {
    out->elements *= tensor->shape[i];
    if (is_short) {
      out->short_sizes[i] = (uint16_t)tensor->shape[i];
    } else {
      out->long_sizes[i] = (uint32_t)tensor->shape[i];
    }
  }
  return true;
}

bool opw_tf_make_output(tf_call *call, int index, opw_tensor *tensor, unsigned *out_type,
                        tf_status *status) {
  tf_inline_shape shape;
  if (!methods.allocate_output || !pack_shape(tensor, &shape)) return false;
  tf_inline_shape *made = NULL;
  const tf_returned_status outcome = methods.allocate_output(call, index, &shape, &made);
  *out_type = made ? made->type : 0;
  tensor->data = made ? methods.data(made) : NULL;
  /* A TF_Status is only a Status, so it can take over the message. */
  if (!made) memcpy(status, &outcome.word, sizeof outcome.word);
  return true;
}
