// What private.c assumes of TensorFlow's C++ interface. The bytes that inline functions read cannot
// be asserted here; test_tensorflow.py sends shapes of every form through an operator.
#include <type_traits>

#include "tensorflow/c/tf_status_internal.h"
#include "tensorflow/core/framework/op_kernel.h"

extern "C" {
#include "hosts/tensorflow/abi.h"
}

using tensorflow::OpKernelContext;
using tensorflow::Tensor;
using tensorflow::TensorShape;

static_assert(sizeof(tf_inline_shape) == sizeof(TensorShape));
static_assert(offsetof(tf_inline_shape, elements) == offsetof(TensorShape, num_elements_));
static_assert(sizeof(tf_inline_shape::short_sizes) == sizeof(TensorShape::Rep16));
static_assert(sizeof(tf_inline_shape::long_sizes) == sizeof(TensorShape::Rep32));
static_assert(int{OPW_TF_SHORT_SIZES} == TensorShape::REP16);
static_assert(int{OPW_TF_LONG_SIZES} == TensorShape::REP32);
static_assert(OPW_TF_SHORT_LIMIT == TensorShape::kMaxRep16);
static_assert(OPW_TF_LONG_LIMIT == TensorShape::kMaxRep32);
static_assert(offsetof(Tensor, shape_) == 0);

static_assert(sizeof(absl::Status) == sizeof(tf_returned_status::word));
static_assert(!std::is_trivially_destructible_v<absl::Status>);  // so it is returned through memory
static_assert(sizeof(TF_Status) == sizeof(absl::Status));
static_assert(std::is_same_v<decltype(TF_Status::status), absl::Status>);

const Tensor &(OpKernelContext::*input)(int) const = &OpKernelContext::input;
absl::Status (OpKernelContext::*allocate_output)(int, const TensorShape &,
                                                 Tensor **) = &OpKernelContext::allocate_output;
void *(Tensor::*data)() const = &Tensor::data;
