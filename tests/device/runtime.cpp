/* Two devices, each as strict as CUDA may be. The host faults if it touches their memory, which is
 * NaN at first, and work runs only when its own stream is waited for. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "device.h"

using work = std::function<cudaError_t()>;

struct CUstream_st {
  int device;
  bool capturing;
  std::vector<work> queued, captured;
};

test_device_counters test_device_count;

namespace {

constexpr int DEVICES = 2;
constexpr size_t LARGEST = size_t{1} << 31;
constexpr size_t MARGIN = 256; /* after each allocation, so that none touches the next */
using test_device::UNWRITTEN;

struct allocation {
  size_t bytes;
  int device;
};

using turn = std::lock_guard<std::recursive_mutex>;
std::recursive_mutex mutex;
std::map<char *, allocation, std::greater<>> allocations;
std::vector<cudaStream_t> streams;
CUstream_st default_streams[DEVICES] = {{0, false, {}, {}}, {1, false, {}, {}}};
thread_local int current;
thread_local cudaError_t last;
cudaError_t sticky;

cudaError_t note(cudaError_t error) {
  if (sticky) error = sticky;
  if (error) last = error;
  return error;
}

CUstream_st &resolve(cudaStream_t stream) { return stream ? *stream : default_streams[current]; }

cudaError_t submit(cudaStream_t stream, work item) {
  const turn mine(mutex);
  CUstream_st &s = resolve(stream);
  if (s.device != current) return note(cudaErrorInvalidResourceHandle);
  if (!sticky) (s.capturing ? s.captured : s.queued).push_back(std::move(item));
  return note(cudaSuccess);
}

/* The device that holds all these bytes, or -1. */
int holder(const void *memory, size_t bytes) {
  const turn mine(mutex);
  const auto found = allocations.lower_bound((char *)memory);
  const bool within =
      found != allocations.end() && (char *)memory + bytes <= found->first + found->second.bytes;
  return within ? found->second.device : -1;
}

void protect(int device, int access) {
  for (const auto &[start, a] : allocations) {
    if (a.device == device) mprotect(start, a.bytes + MARGIN, access);
  }
}

cudaError_t unmap(char *start) {
  munmap(start, allocations.at(start).bytes + MARGIN);
  allocations.erase(start);
  return cudaSuccess;
}

std::vector<test_device::span> memory_of(int device) {
  std::vector<test_device::span> memory;
  for (const auto &[start, a] : allocations) {
    if (a.device == device) memory.push_back({start, a.bytes});
  }
  return memory;
}

}  // namespace

int test_device_of(const void *memory) { return holder(memory, 0); }

void test_device_capture(cudaStream_t stream, bool capturing) {
  if (capturing) stream->captured.clear();
  stream->capturing = capturing;
}

void test_device_replay(cudaStream_t stream) {
  stream->queued.insert(stream->queued.end(), stream->captured.begin(), stream->captured.end());
}

void test_device::enqueue(const kernel &given, cudaStream_t stream) {
  const dim3 grid = given.grid;
  const uint64_t threads = uint64_t{given.block.x} * given.block.y * given.block.z;
  if (threads - 1 >= 1024 || grid.x - 1 >= INT32_MAX || grid.y - 1 >= 65535 ||
      grid.z - 1 >= 65535) {
    note(cudaErrorInvalidConfiguration);
    return;
  }
  if (given.shared > MOST_SHARED) {
    note(cudaErrorInvalidValue);
    return;
  }
  test_device_count.launches++;
  const auto *first = (const char *)given.arguments;
  submit(stream, [kept = given, device = current,
                  bytes = std::vector(first, first + given.size)]() mutable {
    kept.arguments = bytes.data();
    return run(kept, memory_of(device));
  });
}

cudaError_t cudaGetLastError() {
  const cudaError_t error = note(last);
  last = cudaSuccess;
  return error;
}

const char *cudaGetErrorString(cudaError_t error) {
  static const char *const texts[] = {"no error",
                                      "invalid argument",
                                      "out of memory",
                                      "invalid configuration argument",
                                      "invalid device ordinal",
                                      "invalid resource handle",
                                      "an illegal memory access was encountered",
                                      "device-side assert triggered",
                                      "unspecified launch failure",
                                      "operation not permitted when stream is capturing",
                                      "no CUDA-capable device is detected",
                                      "misaligned address"};
  return texts[error];
}

cudaError_t cudaGetDevice(int *out_index) {
  *out_index = current;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int index) {
  if (index < 0 || index >= DEVICES) return note(cudaErrorInvalidDevice);
  current = index;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *out, int) {
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  snprintf(out->name, sizeof out->name, "Test device");
  return note(visible && !*visible ? cudaErrorNoDevice : cudaSuccess);
}

cudaError_t cudaDeviceGetAttribute(int *out, cudaDeviceAttr, int) {
  *out = 1;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *out, unsigned) {
  const turn mine(mutex);
  *out = streams.emplace_back(new CUstream_st{current, false, {}, {}});
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const turn mine(mutex);
  CUstream_st &s = resolve(stream);
  if (s.capturing) return note(cudaErrorStreamCaptureUnsupported);
  test_device_count.waits++;
  protect(s.device, PROT_READ | PROT_WRITE);
  for (const work &item : s.queued) sticky = sticky ? sticky : item();
  s.queued.clear();
  protect(s.device, PROT_NONE);
  return note(cudaSuccess);
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *out) {
  *out = resolve(stream).capturing ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return note(cudaSuccess);
}

cudaError_t cudaMallocAsync(void **out, size_t bytes, cudaStream_t stream) {
  const turn mine(mutex);
  test_device_counters &count = test_device_count;
  if (++count.allocations == count.refused_allocation || bytes > LARGEST || sticky)
    return note(cudaErrorMemoryAllocation);
  *out = mmap(nullptr, bytes + MARGIN, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memset(*out, UNWRITTEN, bytes + MARGIN);
  mprotect(*out, bytes + MARGIN, PROT_NONE);
  allocations[(char *)*out] = {bytes, resolve(stream).device};
  count.live++;
  count.bytes += (int64_t)bytes;
  return cudaSuccess;
}

/* What a graph uses stays for its replays. */
cudaError_t cudaFreeAsync(void *memory, cudaStream_t stream) {
  const turn mine(mutex);
  if (!allocations.count((char *)memory)) return note(cudaErrorInvalidValue);
  test_device_count.live--;
  CUstream_st &s = resolve(stream);
  if (!s.capturing) s.queued.emplace_back([=] { return unmap((char *)memory); });
  return note(cudaSuccess);
}

cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t stream) {
  if (holder(memory, bytes) != current) return note(cudaErrorInvalidValue);
  return submit(stream, [=] { return memset(memory, value, bytes), cudaSuccess; });
}

/* The host's memory is read at once, but by a graph at each replay. */
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind way,
                            cudaStream_t stream) {
  if (!bytes) return note(cudaSuccess);
  if (holder(to, bytes) != (way == cudaMemcpyDeviceToHost ? -1 : current) ||
      holder(from, bytes) != (way == cudaMemcpyHostToDevice ? -1 : current)) {
    return note(cudaErrorInvalidValue);
  }
  if (way != cudaMemcpyHostToDevice || resolve(stream).capturing)
    return submit(stream, [=] { return memcpy(to, from, bytes), cudaSuccess; });
  return submit(stream, [=, kept = std::vector((const char *)from, (const char *)from + bytes)] {
    return memcpy(to, kept.data(), bytes), cudaSuccess;
  });
}

cudaError_t cudaDeviceReset() {
  const turn mine(mutex);
  for (cudaStream_t stream : streams) stream->queued.clear();
  return sticky = last = cudaSuccess;
}
