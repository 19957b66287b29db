// The usual way to add an operator to PyTorch, with the checks that ours makes.
#include <torch/extension.h>

static at::Tensor negate(const at::Tensor &given) {
  TORCH_CHECK(given.scalar_type() == at::kFloat, "x must be float32");
  const auto x = given.expect_contiguous();
  at::Tensor y = at::empty(x->sizes(), x->options());
  const float *from = x->const_data_ptr<float>();
  float *to = y.mutable_data_ptr<float>();
  for (int64_t i = 0, count = x->numel(); i < count; i++) to[i] = -from[i];
  return y;
}

TORCH_LIBRARY(peer, library) { library.def("neg(Tensor x) -> Tensor"); }
TORCH_LIBRARY_IMPL(peer, CPU, library) { library.impl("neg", &negate); }
