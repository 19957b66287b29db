// The `neg` operator as TensorFlow's own C++ interface has one written.
#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/op_kernel.h"

namespace tf = tensorflow;

struct PeerNeg : tf::OpKernel {
  using OpKernel::OpKernel;

  void Compute(tf::OpKernelContext *call) override {
    const tf::Tensor &x = call->input(0);
    tf::Tensor *y = nullptr;
    OP_REQUIRES_OK(call, call->allocate_output(0, x.shape(), &y));
    const auto from = x.flat<float>();
    auto to = y->flat<float>();
    for (int64_t i = 0; i < from.size(); i++) to(i) = -from(i);
  }
};

REGISTER_OP("PeerNeg")
    .Input("x: float")
    .Output("y: float")
    .SetShapeFn(tf::shape_inference::UnchangedShape);
REGISTER_KERNEL_BUILDER(Name("PeerNeg").Device(tf::DEVICE_CPU), PeerNeg);
