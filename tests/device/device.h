/* What the parts of the test device ask of each other while a kernel runs. */
#pragma once

#include <cuda_runtime.h>

#include <vector>

#pragma GCC visibility push(hidden)
namespace test_device {

constexpr unsigned MOST_THREADS = 1024;
constexpr unsigned WARP = 32;
constexpr size_t MOST_SHARED = 48 << 10;
constexpr char UNWRITTEN = '\xff';

#define FOR_EACH_LANE(lane, mask) \
  for (unsigned rest = (mask), lane; rest && (lane = __builtin_ctz(rest), true); rest &= rest - 1)

struct span {
  const char *start;
  size_t bytes;
};

/* threads.cpp */
struct thread_id {
  uint32_t block;
  uint16_t thread;
};
extern thread_id self;
extern const span stacks;
cudaError_t run(const kernel &work, const std::vector<span> &memory);
/* Says what the running thread has done, and ends the launch. */
[[noreturn, gnu::format(printf, 2, 3)]] void fail(cudaError_t error, const char *format, ...);

/* memory.cpp */
void map_launch(const kernel &work, const std::vector<span> &memory);
void map_block();
void unmap_launch();
const char *place_of(const void *code);

/* races.cpp */
enum use : uint8_t { READ, ATOMIC, WRITE };
struct access {
  use kind;
  const void *code;
};
/* The accesses to four bytes that a later one may race with; 0 for none. */
using history = uint32_t;
void record(history &past, unsigned bytes, access what, bool is_shared);
void order_new_launch();
void order_new_block();
void order_block();
void order_lanes(unsigned warp, unsigned mask);

}  // namespace test_device
#pragma GCC visibility pop
