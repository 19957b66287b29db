/* Makes the C kernel that is included next the body of one thread on the GPU. */
#pragma once

static __device__ opw_status body(const opw_args *a, const opw_context *ctx);

static __global__ void run_body(const opw_args a, const opw_context ctx) {
  if (body(&a, &ctx) != OPW_OK) __trap();
}

extern "C" __attribute__((used)) opw_status OPW_KERNEL_SYMBOL(const void *a,
                                                              const opw_context *ctx) {
  run_body<<<1, 1, 0, opw_stream(ctx)>>>(*(const opw_args *)a, *ctx);
  return OPW_OK;
}

#undef OPW_KERNEL
#define OPW_KERNEL(name) \
  static __device__ opw_status body(const opw_args *a, const opw_context *ctx)
#define opw_fail(...) OPW_FAILED
