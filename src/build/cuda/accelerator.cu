/* The runtime's own work on a GPU. `opwright build --cuda` compiles this into the library. */
#undef NDEBUG
#include <assert.h>
#include <base/dtypes.h>
#include <opwright/kernel.h>
#include <runtime/abi/accelerator.h>
#include <stdio.h>

namespace {

constexpr int THREADS = 256;
constexpr int64_t MOST_ITEMS_A_GRID = int64_t{THREADS} << 16;

/* The error is taken, so that it is not reported again as a failed launch. */
const char *outcome(cudaError_t error) {
  if (error == cudaSuccess) return nullptr;
  cudaGetLastError();
  return cudaGetErrorString(error);
}

const char *launched() { return outcome(cudaGetLastError()); }

unsigned blocks_for(int64_t items) {
  return opw_blocks(items < MOST_ITEMS_A_GRID ? items : MOST_ITEMS_A_GRID, THREADS);
}

#define FOR_EACH_ITEM(i, count)                                                \
  for (int64_t i = blockIdx.x * int64_t{THREADS} + threadIdx.x; (i) < (count); \
       (i) += gridDim.x * int64_t{THREADS})

/* Calls `visit` with a value of the type. Complex types are only ever moved as bytes. */
template <class F>
void with_type(opw_dtype dtype, F visit) {
#define VISIT_REAL(type) visit(type{})
#define VISIT_SIGNED VISIT_REAL
#define VISIT_UNSIGNED VISIT_REAL
#define VISIT_COMPLEX(type)
#define VISIT(id, name, family, ...) \
  case id: VISIT_##family(opw_##name); break;
  switch (dtype) {
    OPW_DTYPES(VISIT) /* NOLINT(bugprone-branch-clone): the two complex cases are empty */
    default: break;
  }
}

/* Innermost first, with steps in words. */
struct walk {
  int rank;
  struct {
    int64_t size, to, from;
  } axes[OPW_MAX_RANK + 1];
};

/* Axes that follow each other in both tensors become one, which saves a division each. */
walk walk_of(const opw_tensor &to, const opw_tensor &from, int64_t words) {
  walk w = {1, {{words, 1, 1}}};
  int64_t to_dense = 1;
  int64_t from_dense = 1;
  for (int i = to.rank - 1; i >= 0; to_dense *= to.shape[i], from_dense *= from.shape[i], i--) {
    const int64_t to_step = (to.strides ? to.strides[i] : to_dense) * words;
    const int64_t from_step = (from.strides ? from.strides[i] : from_dense) * words;
    auto &inner = w.axes[w.rank - 1];
    if (to.shape[i] == 1) continue;
    if (inner.size == 1) {
      inner = {to.shape[i], to_step, from_step};
    } else if (to_step == inner.to * inner.size && from_step == inner.from * inner.size) {
      inner.size *= to.shape[i];
    } else {
      w.axes[w.rank++] = {to.shape[i], to_step, from_step};
    }
  }
  return w;
}

template <class To, class From>
__global__ void move_items(To *to, const From *from, const walk w, int64_t count) {
  FOR_EACH_ITEM(item, count) {
    int64_t to_offset = 0;
    int64_t from_offset = 0;
    int64_t rest = item;
    for (int i = 0; i < w.rank; rest /= w.axes[i++].size) {
      to_offset += rest % w.axes[i].size * w.axes[i].to;
      from_offset += rest % w.axes[i].size * w.axes[i].from;
    }
    opw_store(to + to_offset, opw_load(from + from_offset));
  }
}

template <class To, class From>
void move(const opw_tensor &to, const opw_tensor &from, int64_t words, cudaStream_t stream) {
  const int64_t count = opw_elements(&to) * words;
  move_items<To, From><<<blocks_for(count), THREADS, 0, stream>>>(
      (To *)to.data, (const From *)from.data, walk_of(to, from, words), count);
}

/* The pairs that the runtime asks for: from a sum's accumulators, and between 32 and 64 bits. */
template <class To, class From>
constexpr bool is_converted =
    !std::is_same_v<To, From> &&
    (std::is_same_v<opw_acc<To>, From> ||
     (sizeof(To) + sizeof(From) == 12 && std::is_integral_v<To> == std::is_integral_v<From> &&
      std::is_signed_v<To> == std::is_signed_v<From>));

const char *convert(const opw_tensor &to, const opw_tensor &from, cudaStream_t stream) {
  bool done = false;
  with_type(to.dtype, [&](auto wanted) {
    with_type(from.dtype, [&](auto given) {
      if constexpr (is_converted<decltype(wanted), decltype(given)>) {
        move<decltype(wanted), decltype(given)>(to, from, 1, stream);
        done = true;
      }
    });
  });
  return done ? launched() : "there is no conversion between these types";
}

const char *wait(void *stream) { return outcome(cudaStreamSynchronize((cudaStream_t)stream)); }

/* A graph would replay neither the wait nor the making of the host's bytes. */
const char *cross(const opw_tensor &to, const opw_tensor &from, size_t bytes, cudaStream_t stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  if (const char *failure = outcome(cudaStreamIsCapturing(stream, &capture))) return failure;
  if (capture != cudaStreamCaptureStatusNone) return "a CUDA graph cannot capture it";
  const cudaMemcpyKind way = to.device.type ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
  const char *failure = outcome(cudaMemcpyAsync(to.data, from.data, bytes, way, stream));
  return failure || to.device.type ? failure : wait(stream);
}

const char *copy(const opw_tensor *to, const opw_tensor *from, void *given_stream) {
  auto *const stream = (cudaStream_t)given_stream;
  if (to->dtype != from->dtype) return convert(*to, *from, stream);
  const auto size = (int64_t)opw_dtype_size(to->dtype);
  const auto bytes = (size_t)(opw_elements(to) * size);
  if (to->device.type != from->device.type) return cross(*to, *from, bytes, stream);
  const walk w = walk_of(*to, *from, 1);
  if (w.rank == 1 && w.axes[0].to == 1 && w.axes[0].from == 1)
    return outcome(cudaMemcpyAsync(to->data, from->data, bytes, cudaMemcpyDeviceToDevice, stream));
  /* The widest word that the type and both addresses allow. */
  const uintptr_t bits = (uintptr_t)to->data | (uintptr_t)from->data | (uintptr_t)size | 8;
  switch (bits & -bits) {
    case 1: move<uint8_t, uint8_t>(*to, *from, size, stream); break;
    case 2: move<uint16_t, uint16_t>(*to, *from, size / 2, stream); break;
    case 4: move<uint32_t, uint32_t>(*to, *from, size / 4, stream); break;
    default: move<uint64_t, uint64_t>(*to, *from, size / 8, stream);
  }
  return launched();
}

__device__ void complain(const opw_value_check &check, int64_t index) {
  printf("%s; see element %lld\n", check.complaint, (long long)index);
  assert(!"an operand's values break their rule");
}

/* As on the CPU, a u64 past 63 bits counts as the largest i64. */
template <class E>
__device__ int64_t whole(E value) {
  return std::is_same_v<E, uint64_t> && (int64_t)value < 0 ? INT64_MAX : (int64_t)value;
}

template <class E>
__device__ bool is_other(E value, const opw_value_check &check) {
  if (!check.has_other) return false;
  if (std::is_integral_v<E>) return (int64_t)value == check.other;
  return (double)value == check.real_other || (isnan((double)value) && isnan(check.real_other));
}

template <class E>
__global__ void check_each(const E *data, int64_t count, int64_t row, const opw_value_check check) {
  FOR_EACH_ITEM(i, count) {
    const opw_acc<E> v = opw_load(data + i);
    const bool within = std::is_integral_v<E> ? whole(v) >= check.low && whole(v) < check.high
                                              : v >= check.real_low && v < check.real_high;
    const bool ordered = !check.ascending || i % row == 0 || v >= opw_load(data + i - 1);
    if (ordered && (within || !check.ranged || is_other(v, check))) continue;
    complain(check, i);
    return;
  }
}

/* One block. The sum in doubles shows an overflow that would wrap round to the total. */
template <class E>
__global__ void check_total(const E *data, int64_t count, const opw_value_check check) {
  uint64_t sum = 0;
  double rough = 0;
  FOR_EACH_ITEM(i, count) {
    const int64_t length = whole(opw_load(data + i));
    if (length < 0) complain(check, i);
    sum += (uint64_t)length;
    rough += (double)length;
  }
  const bool equal = opw_block_sum(sum) == (uint64_t)check.total;
  if ((opw_block_sum(rough) > 0x1.8p63 || !equal) && !threadIdx.x) complain(check, count - 1);
}

const char *check(const opw_tensor *dense, const opw_value_check *given, void *given_stream) {
  opw_value_check rule = {};
  memcpy(&rule, given, given->size < sizeof rule ? given->size : sizeof rule);
  auto *const stream = (cudaStream_t)given_stream;
  const int64_t count = opw_elements(dense);
  const int64_t row = dense->rank ? dense->shape[dense->rank - 1] : 1;
  with_type(dense->dtype, [&](auto element) {
    using E = decltype(element);
    const E *data = (const E *)dense->data;
    if (rule.ranged || rule.ascending)
      check_each<E><<<blocks_for(count), THREADS, 0, stream>>>(data, count, row, rule);
    if constexpr (std::is_integral_v<E>) {
      if (rule.summed) check_total<E><<<1, THREADS, 0, stream>>>(data, count, rule);
    }
  });
  return launched();
}

const char *current(int32_t *out_index) { return outcome(cudaGetDevice(out_index)); }

const char *allocate(size_t bytes, void **out_memory, void *stream) {
  return outcome(cudaMallocAsync(out_memory, bytes, (cudaStream_t)stream));
}

void release(void *memory, void *stream) { outcome(cudaFreeAsync(memory, (cudaStream_t)stream)); }

const char *zero(void *memory, size_t bytes, void *stream) {
  return outcome(cudaMemsetAsync(memory, 0, bytes, (cudaStream_t)stream));
}

const char *open(void **out_stream, char *out_name, size_t room) {
  cudaDeviceProp about;
  if (const char *failure = outcome(cudaGetDeviceProperties(&about, 0))) return failure;
  snprintf(out_name, room, "%s", about.name);
  return outcome(cudaStreamCreateWithFlags((cudaStream_t *)out_stream, cudaStreamNonBlocking));
}

constexpr int CHAINS = 8;
constexpr int ROUNDS = 4096;

/* `sink` is NULL, but the compiler cannot know that. */
template <class V>
__global__ void multiply_and_add(V step, V *sink) {
  V chains[CHAINS];
  for (int i = 0; i < CHAINS; i++) chains[i] = step * (V)(threadIdx.x + i);
#pragma unroll 16
  for (int round = 0; round < ROUNDS; round++) {
    for (V &chain : chains) chain = chain * step + step;
  }
  V sum = 0;
  for (const V chain : chains) sum += chain;
  if (sink) *sink = sum;
}

const char *spin(opw_dtype dtype, double *out_flops, void *given_stream) {
  auto *const stream = (cudaStream_t)given_stream;
  int processors = 0;
  const cudaError_t error = cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0);
  if (error != cudaSuccess) return outcome(error);
  const int blocks = 8 * processors;
  *out_flops = 2.0 * CHAINS * ROUNDS * THREADS * blocks;
  if (dtype == OPW_F64) {
    multiply_and_add<double><<<blocks, THREADS, 0, stream>>>(0.5, nullptr);
  } else {
    multiply_and_add<float><<<blocks, THREADS, 0, stream>>>(0.5F, nullptr);
  }
  return launched();
}

}  // namespace

extern "C" const opw_accelerator opw_cuda = {current, allocate, release, zero, copy,
                                             check,   launched, open,    wait, spin};
