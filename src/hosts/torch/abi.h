/* The part of PyTorch's stable C ABI that the adapter uses, as of PyTorch 2.10. */
#ifndef OPW_HOSTS_TORCH_ABI_H
#define OPW_HOSTS_TORCH_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/dtypes.h"
#include "opwright/value.h"

#define OPW_TORCH_TARGET_VERSION (UINT64_C(2) << 56 | UINT64_C(10) << 48)

/* Handles keep PyTorch's struct tags, so that a test can hold each signature to the real one. */
typedef struct AtenTensorOpaque torch_tensor;
typedef struct StableListOpaque torch_list;
typedef struct StringOpaque torch_string;
typedef struct TorchLibraryOpaque torch_library;
typedef struct CUDAGuardOpaque torch_guard;
typedef uint64_t torch_value; /* one argument or result on the stack */

/* name, result, parameters. An int32_t result is 0 for success, unless it is a code. */
#define OPW_TORCH_FUNCTIONS(X)                                                                  \
  X(aoti_torch_warn, void, const char *, const char *, uint32_t, const char *)                  \
  X(aoti_torch_library_init_fragment, int32_t, const char *, const char *, uint32_t,            \
    torch_library **)                                                                           \
  X(aoti_torch_library_init_impl, int32_t, const char *, const char *, const char *, uint32_t,  \
    torch_library **)                                                                           \
  X(aoti_torch_library_def, int32_t, torch_library *, const char *)                             \
  X(aoti_torch_delete_library_object, int32_t, torch_library *)                                 \
  X(torch_call_dispatcher, int32_t, const char *, const char *, torch_value *, uint64_t)        \
  X(torch_library_impl, int32_t, torch_library *, const char *,                                 \
    void (*)(torch_value *, uint64_t, uint64_t), uint64_t)                                      \
  X(aoti_torch_empty_strided, int32_t, int64_t, const int64_t *, const int64_t *, int32_t,      \
    int32_t, int32_t, torch_tensor **)                                                          \
  X(aoti_torch_new_uninitialized_tensor, int32_t, torch_tensor **)                              \
  X(aoti_torch_new_tensor_handle, int32_t, torch_tensor *, torch_tensor **)                     \
  X(aoti_torch_delete_tensor_object, int32_t, torch_tensor *)                                   \
  X(aoti_torch_copy_, int32_t, torch_tensor *, torch_tensor *, int32_t)                         \
  X(aoti_torch_is_defined, int32_t, torch_tensor *, bool *)                                     \
  X(aoti_torch_is_contiguous, int32_t, torch_tensor *, bool *)                                  \
  X(aoti_torch_get_dim, int32_t, torch_tensor *, int64_t *)                                     \
  X(aoti_torch_get_sizes, int32_t, torch_tensor *, int64_t **)                                  \
  X(aoti_torch_get_strides, int32_t, torch_tensor *, int64_t **)                                \
  X(aoti_torch_get_dtype, int32_t, torch_tensor *, int32_t *)                                   \
  X(aoti_torch_get_device_type, int32_t, torch_tensor *, int32_t *)                             \
  X(aoti_torch_get_device_index, int32_t, torch_tensor *, int32_t *)                            \
  X(torch_get_const_data_ptr, int32_t, torch_tensor *, const void **)                           \
  X(torch_get_mutable_data_ptr, int32_t, torch_tensor *, void **)                               \
  X(torch_parallel_for, int32_t, int64_t, int64_t, int64_t, void (*)(int64_t, int64_t, void *), \
    void *)                                                                                     \
  X(torch_new_list_reserve_size, int32_t, size_t, torch_list **)                                \
  X(torch_list_push_back, int32_t, torch_list *, torch_value)                                   \
  X(torch_list_size, int32_t, torch_list *, size_t *)                                           \
  X(torch_list_get_item, int32_t, torch_list *, size_t, torch_value *)                          \
  X(torch_delete_list, int32_t, torch_list *)                                                   \
  X(torch_string_c_str, int32_t, torch_string *, const char **)                                 \
  X(torch_string_length, int32_t, torch_string *, size_t *)                                     \
  X(torch_delete_string, int32_t, torch_string *)                                               \
  X(aoti_torch_abi_version, uint64_t, void)                                                     \
  X(aoti_torch_grad_mode_is_enabled, bool, void)                                                \
  X(aoti_torch_device_type_cpu, int32_t, void)                                                  \
  X(aoti_torch_device_type_cuda, int32_t, void)                                                 \
  X(aoti_torch_check, void, bool, const char *, const char *, uint32_t, const char *)

/* Only in builds for CUDA. */
#define OPW_TORCH_CUDA_FUNCTIONS(X)                                 \
  X(aoti_torch_create_cuda_guard, int32_t, int32_t, torch_guard **) \
  X(aoti_torch_delete_cuda_guard, int32_t, torch_guard *)           \
  X(aoti_torch_get_current_cuda_stream, int32_t, int32_t, void **)

#define OPW_TORCH_FIELD(name, result, ...) result (*name)(__VA_ARGS__);

typedef struct {
  OPW_TORCH_FUNCTIONS(OPW_TORCH_FIELD)
  OPW_TORCH_CUDA_FUNCTIONS(OPW_TORCH_FIELD)
  /* Frees the heap word that holds an optional argument. */
  int32_t (*delete_box)(torch_value *);
  int32_t cpu, cuda;
  int32_t dtype_codes[OPW_DTYPE_COUNT];
} opw_torch_api;

extern opw_torch_api opw_torch;

/* Fills opw_torch. OPW_INVALID if the process has no PyTorch; OPW_FAILED if it is too old. */
opw_status opw_torch_find(opw_error *error);

/* Fills its functions for CUDA, whose library may load later. False if the process has none. */
bool opw_torch_find_cuda(void);

#endif
