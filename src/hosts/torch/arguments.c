/* The dispatcher's stack as the call path's arguments. */
#include "hosts/torch/frame.h"

static opw_dtype dtype_of(int32_t code) {
  OPW_EACH_DTYPE(dtype) {
    if (opw_torch.dtype_codes[dtype] == code) return dtype;
  }
  return OPW_UNKNOWN_TYPE;
}

static opw_status read_tensor(opw_torch_frame *f, int argument, torch_tensor *handle,
                              opw_value *out) {
  const bool mut = argument < f->schema->input_count && f->schema->inputs[argument].mut;
  bool defined = false;
  out->kind = OPW_NONE;
  opw_torch.aoti_torch_is_defined(handle, &defined);
  if (!defined) return OPW_OK;
  int64_t rank = 0;
  int64_t *shape = NULL;
  int64_t *strides = NULL;
  int32_t code = 0;
  int32_t device = 0;
  opw_device place = {0};
  bool dense = false;
  void *data = NULL;
  /* Asking for a mutable pointer would copy a copy-on-write tensor. */
  if (opw_torch.aoti_torch_get_device_type(handle, &device) ||
      (device != opw_torch.cpu &&
       (device != opw_torch.cuda || opw_torch.aoti_torch_get_device_index(handle, &place.index))) ||
      opw_torch.aoti_torch_get_dim(handle, &rank) ||
      opw_torch.aoti_torch_get_sizes(handle, &shape) ||
      opw_torch.aoti_torch_get_dtype(handle, &code) ||
      opw_torch.aoti_torch_is_contiguous(handle, &dense) ||
      (!dense && opw_torch.aoti_torch_get_strides(handle, &strides)) ||
      (mut ? opw_torch.torch_get_mutable_data_ptr(handle, &data)
           : opw_torch.torch_get_const_data_ptr(handle, (const void **)&data))) {
    return opw_error_set(&f->error, OPW_INVALID,
                         "%s: %s must be a strided tensor on the CPU or CUDA", f->schema->name,
                         opw_argument_entry(f->schema, argument)->name);
  }
  if (OPW_UNLIKELY(device != opw_torch.cpu)) {
    place.type = OPW_CUDA;
    if (!f->device.type) f->device = place;
  }
  out->kind = OPW_TENSOR;
  out->tensor = (opw_tensor){data, shape, strides, (int32_t)rank, dtype_of(code), place};
  return OPW_OK;
}

static opw_status read_list(opw_torch_frame *f, int argument, torch_list *list, opw_value *out) {
  const bool tensors = out->kind == OPW_LIST;
  size_t count = 0;
  opw_torch.torch_list_size(list, &count);
  void *items = opw_arena_add(&f->lists, count * (tensors ? sizeof *out : sizeof(torch_value)),
                              sizeof(torch_value));
  if (!items) return opw_no_memory(&f->error);
  out->list.items = items;
  out->list.count = (int64_t)count;
  for (size_t i = 0; i < count; i++) {
    torch_value item = 0;
    opw_torch.torch_list_get_item(list, i, tensors ? &item : (torch_value *)items + i);
    if (tensors) OPW_TRY(read_tensor(f, argument, opw_torch_handle(item), (opw_value *)items + i));
  }
  return OPW_OK;
}

static opw_status read_argument(opw_torch_frame *f, int argument, opw_kind kind, torch_value word) {
  opw_value *value = &f->args[argument];
  void *handle = opw_torch_handle(word);
  value->kind = kind;
  if (kind == OPW_INT || kind == OPW_FLOAT || kind == OPW_FLAG || kind == OPW_DTYPE) {
    value->integer = kind == OPW_FLAG ? (uint8_t)word : (int64_t)word; /* or a double's bits */
    if (kind == OPW_DTYPE) value->integer = dtype_of((int32_t)word);
    return OPW_OK;
  }
  f->handles[argument] = handle;
  if (kind == OPW_TENSOR) return read_tensor(f, argument, handle, value);
  if (kind != OPW_STRING) return read_list(f, argument, handle, value);
  size_t length = 0;
  opw_torch.torch_string_c_str(handle, &value->list.text);
  opw_torch.torch_string_length(handle, &length);
  value->list.count = (int64_t)length;
  return OPW_OK;
}

opw_status opw_torch_take_arguments(opw_torch_frame *frame, const opw_torch_signature *signature,
                                    const torch_value *stack) {
  opw_status outcome = OPW_OK;
  frame->lists = (opw_arena){0};
  frame->device.type = 0;
  for (int i = 0; i < signature->count; i++) {
    torch_value word = stack[i];
    frame->args[i].kind = OPW_NONE;
    frame->handles[i] = NULL;
    if (signature->boxed[i]) {
      torch_value *box = opw_torch_handle(word);
      if (!box) continue;
      word = *box;
      opw_torch.delete_box(box);
    }
    const opw_status status = read_argument(frame, i, signature->kinds[i], word);
    if (status) outcome = status;
  }
  return outcome;
}

void opw_torch_release_tensors(void *handle, bool is_list) {
  if (!is_list) {
    opw_torch.aoti_torch_delete_tensor_object(handle);
    return;
  }
  size_t count = 0;
  opw_torch.torch_list_size(handle, &count);
  for (size_t i = 0; i < count; i++) {
    torch_value item = 0;
    opw_torch.torch_list_get_item(handle, i, &item);
    opw_torch.aoti_torch_delete_tensor_object(opw_torch_handle(item));
  }
  opw_torch.torch_delete_list(handle);
}

void opw_torch_release_arguments(opw_torch_frame *frame, const opw_torch_signature *signature) {
  for (int i = 0; i < signature->count; i++) {
    const opw_kind kind = signature->kinds[i];
    if (!frame->handles[i]) continue;
    if (kind == OPW_TENSOR || kind == OPW_LIST) {
      opw_torch_release_tensors(frame->handles[i], kind == OPW_LIST);
    } else if (kind == OPW_STRING) {
      opw_torch.torch_delete_string(frame->handles[i]);
    } else {
      opw_torch.torch_delete_list(frame->handles[i]);
    }
  }
  if (frame->lists.newest) opw_arena_release(&frame->lists);
}
