/* Sound and faulty kernels that test the device itself, for tests/python/gpu/test_device.py. */
#include <assert.h>
#include <stdio.h>
#include <string.h>

constexpr int WORDS = 1024;

/* Each takes WORDS words that are 0 at first, and `how`, which is 0 for its sound form. */
#define SAMPLE(name)                                                                          \
  static __global__ void name##_kernel(unsigned *data, int how);                              \
  extern "C" int name(unsigned blocks, unsigned threads, size_t shared, int how, void *out) { \
    return launch(name##_kernel, blocks, threads, shared, how, out);                          \
  }                                                                                           \
  static __global__ void name##_kernel(unsigned *data, int how)

static int launch(void (*kernel)(unsigned *, int), unsigned blocks, unsigned threads, size_t shared,
                  int how, void *out) {
  void *data = nullptr;
  cudaDeviceReset();
  cudaMallocAsync(&data, WORDS * sizeof(unsigned), nullptr);
  cudaMemsetAsync(data, 0, WORDS * sizeof(unsigned), nullptr);
  kernel<<<blocks, threads, shared>>>((unsigned *)data, how);
  cudaMemcpyAsync(out, data, WORDS * sizeof(unsigned), cudaMemcpyDeviceToHost, nullptr);
  cudaFreeAsync(data, nullptr);
  cudaStreamSynchronize(nullptr);
  return cudaGetLastError();
}

static __device__ unsigned team_of_four() { return 15U << (threadIdx.x % 32 & ~3U); }

SAMPLE(reverse) {
  __shared__ unsigned words[64];
  for (int round = 0; round < 2; round++) {
    words[threadIdx.x + (how == 3)] = threadIdx.x;
    if (how != 1) __syncthreads();
    data[blockIdx.x * 64 + threadIdx.x] += words[63 - threadIdx.x];
    if (how != 2) __syncthreads();
  }
}

/* Teams take different numbers of turns, and some take none. */
SAMPLE(teams) {
  const unsigned turns = threadIdx.x / 4 % 3;
  if (!turns) return;
  for (unsigned turn = 0; turn < turns; turn++) {
    unsigned sum = 1;
    for (int apart = 2; apart; apart /= 2) sum += __shfl_xor_sync(team_of_four(), sum, apart);
    data[threadIdx.x ^ turn] += sum;
    if (how == 0) __syncwarp(team_of_four());
    if (how == 2) __syncwarp(1U << threadIdx.x % 32);
  }
}

/* Lane 2 comes after lane 0 only by way of lane 1. */
SAMPLE(relay) {
  if (threadIdx.x == 0) data[0] = 7;
  if (threadIdx.x < 2 && !how) __syncwarp(3);
  if (threadIdx.x > 0) __syncwarp(6);
  if (threadIdx.x == 2) data[1] = data[0];
}

/* The write comes after every read but that of thread `how`. */
SAMPLE(readers) {
  const unsigned absent = how && how < 32 ? 1U << how : 0;
  if (threadIdx.x < 32 || (int)threadIdx.x == how) data[1 + threadIdx.x] = data[0];
  if (threadIdx.x >= 32 || absent >> threadIdx.x & 1) return;
  __syncwarp(~absent);
  if (threadIdx.x == 31) data[0] = 1;
}

SAMPLE(blocks) {
  if (!threadIdx.x) data[1 + blockIdx.x] = data[0];
  __syncthreads();
  if (how && !threadIdx.x && blockIdx.x == gridDim.x - 1) data[0] = 1;
}

SAMPLE(bytes) {
  if (how < 2) ((char *)data)[threadIdx.x >> how] = 1;
  if (how == 2) memset((char *)data + threadIdx.x * 40, 1, blockDim.x + 9);
}

SAMPLE(atomics) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(data, 1);
  atomicAdd((float *)data + 1, 1.0F / (float)(i + 1));
  if (how && i == 5) data[2] = data[0];
}

SAMPLE(masks) {
  const unsigned lane = threadIdx.x % 32;
  if (how == 0) data[threadIdx.x] = __shfl_sync(team_of_four(), threadIdx.x, (lane & ~3U) + 1);
  if (how == 1) __syncwarp(15);
  if (how == 2) __shfl_xor_sync(team_of_four(), lane, 4);
  if (how == 3 && lane < 3) __syncwarp(lane ? 7 : 3);
  if (how == 4 && lane) __shfl_sync(~0U, lane, 0);
  if (how == 5 && lane % 2) __syncwarp();
  if (how == 5 && lane % 2 == 0) __syncwarp();
  if (how == 6 && threadIdx.x < 32) __syncthreads();
  if (how == 6 && threadIdx.x >= 32) __syncthreads();
  if (how == 7 && lane % 2) __shfl_xor_sync(~0U, lane, 1);
  if (how == 7 && lane % 2 == 0) __shfl_xor_sync(~0U, lane, 1);
}

SAMPLE(dynamic) {
  extern __shared__ uint4 room[];
  __shared__ unsigned fixed[4];
  unsigned *own = (unsigned *)room + threadIdx.x + how;
  data[blockIdx.x * blockDim.x + threadIdx.x] = *own & fixed[0];
  __syncthreads();
  *own = 0;
  if (!threadIdx.x) fixed[0] = 0;
}

/* Only one of the words is used, so the compiler could make the load a narrow one. */
SAMPLE(wide_load) {
  const uint4 words = *(const uint4 *)(data + how);
  data[8] = words.y + 1;
}

SAMPLE(wide_store) { *(uint4 *)(data + how) = {1, 2, 3, 4}; }

SAMPLE(guard) {
  if (how) printf("%d is wrong\n", how);
  assert(!how);
  data[0] = __popcll(~0ULL) + __clzll(0) + __ffsll(8);
}

static __global__ void __launch_bounds__(2 * (32)) bounded_kernel(unsigned *, int) {}

extern "C" int bounded(unsigned blocks, unsigned threads, size_t shared, int how, void *out) {
  return launch(bounded_kernel, blocks, threads, shared, how, out);
}
