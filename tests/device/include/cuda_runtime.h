/* The part of CUDA that the test device has. */
#pragma once

#define _GLIBCXX_INCLUDE_NEXT_C_HEADERS /* C++'s <math.h> would be most of each compile */
#include <math.h>
#undef _GLIBCXX_INCLUDE_NEXT_C_HEADERS
#define _GLIBCXX_MATH_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorInvalidConfiguration,
  cudaErrorInvalidDevice,
  cudaErrorInvalidResourceHandle,
  cudaErrorIllegalAddress,
  cudaErrorAssert,
  cudaErrorLaunchFailure,
  cudaErrorStreamCaptureUnsupported,
  cudaErrorNoDevice,
  cudaErrorMisalignedAddress,
} cudaError_t;
typedef enum {
  cudaMemcpyHostToDevice = 1,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice
} cudaMemcpyKind;
typedef enum { cudaStreamCaptureStatusNone, cudaStreamCaptureStatusActive } cudaStreamCaptureStatus;
typedef enum { cudaDevAttrMultiProcessorCount } cudaDeviceAttr;
enum { cudaStreamNonBlocking = 1 };
typedef struct CUstream_st *cudaStream_t;
typedef struct {
  char name[256];
} cudaDeviceProp;

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif
cudaError_t cudaGetLastError(void);
const char *cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetDevice(int *out_index);
cudaError_t cudaSetDevice(int index);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *out, int index);
cudaError_t cudaDeviceGetAttribute(int *out, cudaDeviceAttr attribute, int index);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *out, unsigned flags);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *out);
cudaError_t cudaMallocAsync(void **out, size_t bytes, cudaStream_t stream);
cudaError_t cudaFreeAsync(void *memory, cudaStream_t stream);
cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind way,
                            cudaStream_t stream);
cudaError_t cudaDeviceReset(void); /* only forgets errors and queued work */

/* What tests read and set. */
typedef struct {
  int64_t waits, launches, allocations, live; /* `live` allocations are those not yet freed */
  int64_t refused_allocation;                 /* fails when `allocations` reaches it */
  int64_t accesses;                           /* by kernels, to global memory */
  int64_t bytes;                              /* of all the allocations so far */
} test_device_counters;
extern test_device_counters test_device_count;
/* If not 0, the seed of the order in which blocks and threads run. */
extern int64_t test_device_order;
/* The device whose memory it is, or -1 for the host's. */
int test_device_of(const void *memory);
/* While a stream captures, its work is kept for replays and does not run. */
void test_device_capture(cudaStream_t stream, bool capturing);
void test_device_replay(cudaStream_t stream);

#define __assert_fail test_device_assert
#ifdef TEST_DEVICE_NVCC /* the compiler adds no checks to these */
void *memcpy(void *, const void *, size_t) noexcept __asm__("test_device_memcpy");
void *memset(void *, int, size_t) noexcept __asm__("test_device_memset");
int printf(const char *, ...) __asm__("test_device_printf");
#endif
#ifdef __cplusplus
}

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
extern dim3 gridDim, blockDim, blockIdx, threadIdx;
/* Threads that meet must do so at the same line. */
void __syncthreads(int line = __builtin_LINE());
void __syncwarp(unsigned mask = ~0U, int line = __builtin_LINE());
[[noreturn]] void __trap();
float atomicAdd(float *sum, float more);
double atomicAdd(double *sum, double more);
int atomicAdd(int *sum, int more);
unsigned atomicAdd(unsigned *sum, unsigned more);
unsigned long long atomicAdd(unsigned long long *sum, unsigned long long more);
unsigned atomicCAS(unsigned *word, unsigned expected, unsigned wanted);

namespace test_device {
struct kernel {
  dim3 grid, block;
  size_t shared;
  void (*thread)(const void *arguments);
  const void *arguments;
  size_t size;
  bool reads_host;
};
void enqueue(const kernel &work, cudaStream_t stream);
constexpr unsigned OWN_LANE = 32;
uint64_t exchange(unsigned mask, uint64_t bits, unsigned lane, unsigned apart, int line);

/* What launches.pl makes of __launch_bounds__ and __shared__, which must be in a function. */
void bound(unsigned threads, unsigned blocks = 0, unsigned cluster = 0);
void share(const volatile void *memory, size_t bytes);
constexpr size_t SHARED_MARGIN = 4096 + 16;
extern char shared_room[];
}  // namespace test_device
#pragma GCC visibility pop

namespace test_device {
template <class A>
bool is_on_host(const A &) {
  return false;
}
template <class A>
bool is_on_host(A *pointer) {
  return pointer && test_device_of(pointer) < 0;
}

/* What the stand-in nvcc makes of `kernel<<<...>>>`. */
template <class F>
auto launch(F function, dim3 grid, dim3 block, size_t shared = 0, cudaStream_t stream = nullptr) {
  return [=](auto... arguments) {
    const auto bound = [=] { function(arguments...); };
    const auto thread = [](const void *kept) { (*(decltype(&bound))kept)(); };
    enqueue({grid, block, shared, thread, &bound, sizeof bound, (is_on_host(arguments) || ...)},
            stream);
  };
}

template <class V>
V shuffle(unsigned mask, V value, unsigned lane, unsigned apart, int line) {
  static_assert(sizeof value <= 8 && !__is_class(V), "CUDA shuffles only numbers");
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  bits = exchange(mask, bits, lane, apart, line);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

/* Not a number, so that a shuffle's `width`, which is not here, does not compile. */
struct site {
  int line;
};
}  // namespace test_device

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __grid_constant__
#define __align__(bytes) alignas(bytes)
#ifndef TEST_DEVICE_NVCC /* for a linter */
#define __launch_bounds__(...)
#define __shared__
#endif

struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

template <class V>
V __shfl_sync(unsigned mask, V value, unsigned lane, test_device::site at = {__builtin_LINE()}) {
  return test_device::shuffle(mask, value, lane % 32, 0, at.line);
}
template <class V>
V __shfl_xor_sync(unsigned mask, V value, unsigned apart,
                  test_device::site at = {__builtin_LINE()}) {
  return test_device::shuffle(mask, value, test_device::OWN_LANE, apart, at.line);
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }

inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }

inline float exp(float x) { return expf(x); }
inline float rsqrt(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
#endif
