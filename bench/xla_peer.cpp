// The `neg` operator as XLA's own C++ interface has one written.
#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;

static ffi::Error negate(ffi::Buffer<ffi::F32> x, ffi::ResultBuffer<ffi::F32> y) {
  if (x.element_count() != y->element_count()) return ffi::Error::InvalidArgument("sizes differ");
  const size_t count = x.element_count();
  for (size_t i = 0; i < count; i++) y->typed_data()[i] = -x.typed_data()[i];
  return ffi::Error::Success();
}

XLA_FFI_DEFINE_HANDLER_SYMBOL(
    peer_neg, negate, ffi::Ffi::Bind().Arg<ffi::Buffer<ffi::F32>>().Ret<ffi::Buffer<ffi::F32>>());
