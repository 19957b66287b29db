/* What random kernels ask of the runtime, on the test device. */
#include <cuda_runtime.h>
#include <stdarg.h>
#include <stdio.h>

extern "C" {
#include "opwright/context.h"

enum { MOST_OPERANDS = 64, MOST_ALLOCATIONS = 1024 };

char message[200];
int team_size, most_teams, must_repeat;

static struct {
  void *on_host;
  size_t bytes;
  int64_t elements;
} operands[MOST_OPERANDS];
static opw_value inputs[MOST_OPERANDS];
static opw_tensor outputs[MOST_OPERANDS];
static void *allocations[MOST_ALLOCATIONS];
static int operand_count, allocation_count;

void *opw_scratch(const opw_context *, size_t bytes) {
  void *memory = nullptr;
  if (allocation_count == MOST_ALLOCATIONS || cudaMallocAsync(&memory, bytes, nullptr))
    return nullptr;
  return allocations[allocation_count++] = memory;
}

opw_status opw_fail(const opw_context *, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  return OPW_FAILED;
}

bool opw_must_repeat(const opw_context *) { return must_repeat; }
int64_t opw_elements(const opw_tensor *tensor) { return *tensor->shape; }

/* A launcher finds an operand by its data, so each is among both the inputs and the outputs. */
void *place(void *on_host, size_t bytes, int64_t elements, size_t shift) {
  char *data = (char *)opw_scratch(nullptr, shift + bytes) + shift;
  const int i = operand_count++;
  cudaMemcpyAsync(data, on_host, bytes, cudaMemcpyHostToDevice, nullptr);
  operands[i] = {on_host, bytes, elements};
  outputs[i] = {data, &operands[i].elements, nullptr, 1};
  inputs[i] = {OPW_TENSOR, {outputs[i]}};
  return data;
}

/* Gives the launcher's status, or the negative of the device's error. */
int run(opw_kernel *launcher, const void *arguments, int64_t end) {
  const opw_context ctx = {0, end, 0, nullptr, inputs, outputs, operand_count, operand_count};
  *message = 0;
  const opw_status status = launcher(arguments, &ctx);
  for (int i = 0; i < operand_count; i++) {
    cudaMemcpyAsync(operands[i].on_host, outputs[i].data, operands[i].bytes, cudaMemcpyDeviceToHost,
                    nullptr);
  }
  cudaStreamSynchronize(nullptr);
  const cudaError_t error = cudaGetLastError();
  cudaDeviceReset();
  while (allocation_count) cudaFreeAsync(allocations[--allocation_count], nullptr);
  cudaStreamSynchronize(nullptr);
  operand_count = 0;
  return error ? -(int)error : (int)status;
}
}
