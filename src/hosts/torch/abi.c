#include "hosts/torch/abi.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "hosts/module/module.h"

opw_torch_api opw_torch;

static void (*cxx_delete)(void *);

static int32_t delete_box_before_2_13(torch_value *box) {
  cxx_delete(box);
  return 0;
}

static opw_status too_old(void *torch, const char *missing, opw_error *error) {
  opw_error_set(error, OPW_FAILED, "opwright needs PyTorch 2.10 or later, and this one ");
  uint64_t (*version)(void) = NULL;
  if (opw_find_symbol(torch, "aoti_torch_abi_version", &version) && version()) {
    opw_error_add(error, "(%d.%d) ", (int)(version() >> 56), (int)(version() >> 48 & 0xff));
  }
  opw_error_add(error, "has no %s", missing);
  return OPW_FAILED;
}

opw_status opw_torch_find(opw_error *error) {
  void *torch = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  if (!torch) return opw_error_set(error, OPW_INVALID, "PyTorch is not loaded in this process");
#define FIND(name, ...) \
  if (!opw_find_symbol(torch, #name, &opw_torch.name)) return too_old(torch, #name, error);
  OPW_TORCH_FUNCTIONS(FIND)
  OPW_EACH_DTYPE(dtype) {
    char name[64];
    snprintf(name, sizeof name, "aoti_torch_dtype_%s", opw_dtypes_in_hosts[dtype].python);
    int32_t (*code)(void) = NULL;
    if (!opw_find_symbol(torch, name, &code)) return too_old(torch, name, error);
    opw_torch.dtype_codes[dtype] = code();
  }
  opw_torch.cpu = opw_torch.aoti_torch_device_type_cpu();
  opw_torch.cuda = opw_torch.aoti_torch_device_type_cuda();
  if (opw_find_symbol(torch, "torch_delete_stable_ivalue", &opw_torch.delete_box)) return OPW_OK;
  opw_torch.delete_box = delete_box_before_2_13;
  /* A replaced operator delete is global; otherwise it is that of PyTorch's own libstdc++. */
  if (opw_find_symbol(RTLD_DEFAULT, "_ZdlPv", &cxx_delete) ||
      opw_find_symbol(torch, "_ZdlPv", &cxx_delete))
    return OPW_OK;
  return too_old(torch, "operator delete", error);
}

static bool has_cuda;

static void find_cuda(void) {
  void *torch = dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
#define FIND_FOR_CUDA(name, ...) &&opw_find_symbol(torch, #name, &opw_torch.name)
  has_cuda = torch OPW_TORCH_CUDA_FUNCTIONS(FIND_FOR_CUDA);
}

bool opw_torch_find_cuda(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_cuda);
  return has_cuda;
}
