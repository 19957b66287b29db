// bench/project's neg, through apache-tvm-ffi.
#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/function.h>

#include <cstdlib>

namespace {

using tvm::ffi::Tensor;
using tvm::ffi::TensorView;

void check(TensorView tensor) {
  constexpr DLDataType f32{kDLFloat, 32, 1};
  TVM_FFI_CHECK(tensor.dtype() == f32 && tensor.IsContiguous(), ValueError) << "expected dense f32";
}

void neg_into(TensorView x, TensorView y) {
  check(x);
  check(y);
  const int64_t n = x.numel();
  TVM_FFI_CHECK(y.numel() == n, ValueError) << "expected equal sizes";
  const float *from = static_cast<const float *>(x.data_ptr());
  float *to = static_cast<float *>(y.data_ptr());
  for (int64_t i = 0; i < n; i++) to[i] = -from[i];
}

struct Heap {
  void AllocData(DLTensor *tensor) { tensor->data = std::malloc(tvm::ffi::GetDataSize(*tensor)); }
  void FreeData(DLTensor *tensor) { std::free(tensor->data); }
};

Tensor neg(TensorView x) {
  Tensor y = Tensor::FromNDAlloc(Heap(), x.shape(), x.dtype(), x.device());
  neg_into(x, y);
  return y;
}

}  // namespace

TVM_FFI_DLL_EXPORT_TYPED_FUNC(neg_into, neg_into);
TVM_FFI_DLL_EXPORT_TYPED_FUNC(neg, neg);
