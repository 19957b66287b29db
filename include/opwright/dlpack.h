/* DLPack tensors as values, and results as DLPack tensors. Neither copies any data.
 *
 * These are inline so that they use the program's own DLPack header, of version 0.6 or later. */
#ifndef OPWRIGHT_DLPACK_H
#define OPWRIGHT_DLPACK_H

#include <dlpack/dlpack.h>
#include <stdlib.h>

#include "opwright/value.h"

/* Makes a value that points to the tensor's data, shape and strides, which must last for as long as
 * it is used. A type that no kernel takes becomes OPW_UNKNOWN_TYPE, which a call refuses. */
static inline opw_value opw_from_dlpack(const DLTensor *tensor) {
  opw_value value = opw_dense(OPW_UNKNOWN_TYPE, tensor->ndim, tensor->shape, NULL);
  if (tensor->dtype.lanes == 1)
    value.tensor.dtype = opw_dtype_from_dlpack(tensor->dtype.code, tensor->dtype.bits);
  if (tensor->data) value.tensor.data = (char *)tensor->data + tensor->byte_offset;
  value.tensor.strides = tensor->strides;
  if (tensor->device.device_type != kDLCPU) {
    value.tensor.device.type = (int32_t)tensor->device.device_type;
    value.tensor.device.index = tensor->device.device_id;
  }
  return value;
}

/* This is the `deleter` of each tensor that opw_to_dlpack gives. */
static inline void opw_dlpack_delete(DLManagedTensor *managed) {
  opw_release((opw_owner *)managed->manager_ctx);
  free(managed);
}

/* Gives a DLPack tensor that shares a result's memory, and keeps it until the tensor's `deleter` is
 * called. You still release the results, which you may do at once. It returns NULL if the value is
 * not a tensor with data that opwright made, or if there is no memory. */
static inline DLManagedTensor *opw_to_dlpack(const opw_value *result) {
  const opw_tensor *from = &result->tensor;
  if (result->kind != OPW_TENSOR || !from->owner || !from->data) return NULL;
  DLManagedTensor *managed =
      (DLManagedTensor *)calloc(1, sizeof *managed + (size_t)from->rank * sizeof(int64_t));
  if (!managed) return NULL;
  DLTensor *to = &managed->dl_tensor;
  to->data = from->data;
  to->device.device_type = from->device.type ? (DLDeviceType)from->device.type : kDLCPU;
  to->device.device_id = from->device.index;
  to->ndim = from->rank;
  to->dtype.code = opw_dlpack_code(from->dtype);
  to->dtype.bits = (uint8_t)(8 * opw_dtype_size(from->dtype));
  to->dtype.lanes = 1;
  to->shape = (int64_t *)from->shape;
  to->strides = (int64_t *)(managed + 1); /* DLPack 1.2 requires them */
  for (int64_t axis = from->rank - 1, step = 1; axis >= 0; step *= from->shape[axis--]) {
    to->strides[axis] = step;
  }
  opw_retain(from->owner);
  managed->manager_ctx = from->owner;
  managed->deleter = opw_dlpack_delete;
  return managed;
}

#endif
