/* A call whose tensors are on a GPU. Nothing here waits, so a CUDA graph can capture it. */
#include "base/platform.h"
#include "hosts/module/module.h"
#include "hosts/torch/frame.h"
#include "hosts/torch/private.h"
#include "opwright/query.h"

/* For tracers, which must know where a `devices:` callback puts the results. */
OPW_EXPORT void opwright_torch_devices(int op, const opw_node *node, opw_device *out_inputs,
                                       opw_device *out_outputs);
void opwright_torch_devices(int op, const opw_node *node, opw_device *out_inputs,
                            opw_device *out_outputs) {
  opw_error unused; /* the caller has opened the library */
  opw_infer_devices(opw_module_ops(&unused) + op, node, out_inputs, out_outputs);
}

typedef struct {
  int op;
  opw_node *node;
  opw_device *inputs, *outputs;
} placing;

static void place_without_data(void *self, char *addresses) {
  const placing *p = self;
  for (int i = 0; i < p->node->attrs.count; i++) {
    opw_value *value = (opw_value *)&p->node->attrs.items[i].value;
    if (value->kind == OPW_TENSOR) value->tensor.data = addresses;
  }
  opwright_torch_devices(p->op, p->node, p->inputs, p->outputs);
}

/* The same, where tensor attributes have no data. False if the callback wanted some. */
OPW_EXPORT bool opwright_torch_devices_by_shapes(int op, opw_node *node, opw_device *out_inputs,
                                                 opw_device *out_outputs);
bool opwright_torch_devices_by_shapes(int op, opw_node *node, opw_device *out_inputs,
                                      opw_device *out_outputs) {
  int64_t bytes = 0;
  for (int i = 0; i < node->attrs.count; i++) {
    const opw_value *value = &node->attrs.items[i].value;
    if (value->kind == OPW_TENSOR) bytes += opw_bytes_of(&value->tensor);
  }
  placing p = {op, node, out_inputs, out_outputs};
  return opw_run_until_touch(bytes, place_without_data, &p) < 0;
}

/* From PyTorch's caching allocator, which reuses a block only later on the same stream. */
static bool lend(void *self, opw_loan *loan) {
  const opw_torch_frame *f = self;
  const int64_t size = (int64_t)loan->bytes;
  const int64_t stride = 1;
  torch_tensor *tensor = NULL;
  if (opw_torch.aoti_torch_empty_strided(1, &size, &stride, opw_torch.dtype_codes[OPW_U8],
                                         opw_torch.cuda, f->device.index, &tensor)) {
    return false;
  }
  loan->handle = tensor;
  opw_torch.torch_get_mutable_data_ptr(tensor, &loan->data);
  return true;
}

static void take_back(void *self, const opw_loan *loan) {
  (void)self;
  opw_torch.aoti_torch_delete_tensor_object(loan->handle);
}

opw_status opw_torch_call_on_gpu(opw_torch_frame *frame, const opw_op *op, opw_host host) {
  opw_stream stream = {frame->device, .self = frame, .lend = lend, .take_back = take_back};
  OPW_TRY(opw_stream_open(&stream, op, &frame->error));
  torch_guard *guard = NULL;
  if (!opw_torch_find_cuda() ||
      opw_torch.aoti_torch_get_current_cuda_stream(stream.device.index, &stream.handle) ||
      opw_torch.aoti_torch_create_cuda_guard(stream.device.index, &guard)) {
    return opw_error_set(&frame->error, OPW_FAILED, "%s: PyTorch gives no stream for cuda:%d",
                         op->schema->name, (int)stream.device.index);
  }
  stream.must_repeat = opw_torch_must_repeat();
  host.stream = &stream;
  const opw_status status = opw_call(op, frame->args, &host, &frame->error);
  opw_stream_close(&stream);
  opw_torch.aoti_torch_delete_cuda_guard(guard);
  return status;
}
