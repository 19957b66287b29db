/* Runs a kernel a block at a time. Each thread is a fiber, which gives way only at a barrier. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "device.h"

dim3 gridDim, blockDim, blockIdx, threadIdx;
int64_t test_device_order;

namespace test_device {
namespace {

/* The compiler's own jumps make no system call, and ASan leaves them alone. `noipa` keeps it
 * from assuming that a function which jumps changes nothing else. */
using place = void *[5];

constexpr unsigned NO_SHUFFLE = ~0U;

struct fiber {
  place resume;
  bool begun;
  /* Where it waits in its warp, for whom, and for which lane's bits. */
  int line;
  unsigned mask, source;
  uint64_t offer, received;
};

/* A bit for each lane. */
struct warp {
  unsigned alive, ready, meeting;
};

fiber fibers[MOST_THREADS];
/* The odd size spreads their tops over the cache. */
alignas(16) char stack_of[MOST_THREADS][(1 << 18) + 320];
warp warps[MOST_THREADS / WARP];
struct {
  unsigned alive, waiting;
  int line;
} whole;
place scheduler;
const kernel *running;
cudaError_t fault;
std::minstd_rand chance;

[[noreturn, gnu::noipa]] void jump(void **to) { __builtin_longjmp(to, 1); }

[[gnu::noipa]] void give_way() {
  warps[self.thread / WARP].ready &= ~(1U << self.thread % WARP);
  if (!__builtin_setjmp(fibers[self.thread].resume)) jump(scheduler);
}

[[noreturn]] void abandon(cudaError_t why) {
  if (!running) abort();
  fault = why;
  fflush(stdout);
  jump(scheduler);
}

/* As in CUDA, a barrier does not wait for threads that have returned. */
bool open_lanes(unsigned mask) {
  warp &w = warps[self.thread / WARP];
  fiber *lanes = fibers + self.thread / WARP * WARP;
  const unsigned members = mask & w.alive;
  if (members & ~w.meeting) return false;
  FOR_EACH_LANE(lane, members) {
    if (lanes[lane].mask != mask) return false; /* it may come yet */
  }
  const fiber &first = lanes[__builtin_ctz(members)];
  FOR_EACH_LANE(lane, members) {
    fiber &f = lanes[lane];
    if (f.line != first.line || (f.source == NO_SHUFFLE) != (first.source == NO_SHUFFLE))
      fail(cudaErrorLaunchFailure, "its warp meets at lines %d and %d", first.line, f.line);
    if (f.source == NO_SHUFFLE) continue;
    if (!(members >> f.source & 1)) {
      fail(cudaErrorLaunchFailure, "lane %u reads lane %u, which is not in the shuffle at line %d",
           lane, f.source, f.line);
    }
    f.received = lanes[f.source].offer;
  }
  if (first.source == NO_SHUFFLE) order_lanes(self.thread / WARP, members);
  w.meeting &= ~members;
  w.ready |= members;
  return true;
}

uint64_t meet_lanes(unsigned mask, uint64_t offer, unsigned source, int line) {
  const unsigned own = 1U << self.thread % WARP;
  if (!(mask & own)) fail(cudaErrorLaunchFailure, "it is not in the mask at line %d", line);
  fiber &f = fibers[self.thread];
  f.line = line;
  f.mask = mask;
  f.source = source;
  f.offer = offer;
  warps[self.thread / WARP].meeting |= own;
  if (!open_lanes(mask)) give_way();
  return f.received;
}

bool open_block() {
  if (whole.waiting < whole.alive) return false;
  whole.waiting = 0;
  for (warp &w : warps) w.ready = w.alive;
  order_block();
  return true;
}

void leave() {
  warp &w = warps[self.thread / WARP];
  w.alive &= ~(1U << self.thread % WARP);
  FOR_EACH_LANE(lane, w.meeting) {
    if (w.meeting >> lane & 1) open_lanes(fibers[self.thread / WARP * WARP + lane].mask);
  }
  if (--whole.alive) open_block();
}

/* A fiber serves its thread in every block of every kernel. */
void serve() {
  for (;; give_way()) {
    running->thread(running->arguments);
    leave();
  }
}

void begin() {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {stack_of[self.thread], 0, sizeof *stack_of};
  makecontext(&context, serve, 0);
  fibers[self.thread].begun = true;
  setcontext(&context);
}

[[gnu::noipa]] void resume() {
  if (__builtin_setjmp(scheduler)) return;
  if (!fibers[self.thread].begun) begin();
  jump(fibers[self.thread].resume);
}

[[gnu::noipa]] void report_deadlock() {
  if (__builtin_setjmp(scheduler)) return;
  const warp *w = std::find_if(warps, std::end(warps), [](warp each) { return each.meeting; });
  self.thread = (w - warps) * WARP + __builtin_ctz(w->meeting);
  fail(cudaErrorLaunchFailure, "it waits for ever for the mask %#x at line %d",
       fibers[self.thread].mask, fibers[self.thread].line);
}

dim3 position(uint64_t index, dim3 in) {
  return {unsigned(index % in.x), unsigned(index / in.x % in.y), unsigned(index / in.x / in.y)};
}

/* The first bit, or any if the order is to vary. */
unsigned choose(unsigned mask) {
  const unsigned later = test_device_order ? mask & ~0U << chance() % 32 : 0;
  return __builtin_ctz(later ? later : mask);
}

unsigned ready_warps() {
  unsigned mask = 0;
  for (unsigned i = 0; i < std::size(warps); i++) mask |= unsigned{warps[i].ready != 0} << i;
  return mask;
}

void run_block(unsigned threads) {
  whole = {threads, 0, 0};
  for (unsigned i = 0; i < std::size(warps); i++) {
    const unsigned count = std::clamp<int>(threads - i * WARP, 0, WARP);
    const unsigned lanes = (uint64_t{1} << count) - 1;
    warps[i] = {lanes, lanes, 0};
  }
  map_block();
  order_new_block();
  while (whole.alive && !fault) {
    const unsigned ready = ready_warps();
    if (!ready) return report_deadlock();
    for (const unsigned i = choose(ready); warps[i].ready && !fault; resume()) {
      self.thread = i * WARP + choose(warps[i].ready);
      threadIdx = blockDim.x == threads ? dim3{self.thread, 0, 0} : position(self.thread, blockDim);
    }
  }
}

}  // namespace

thread_id self;
const span stacks = {*stack_of, sizeof stack_of};

cudaError_t run(const kernel &work, const std::vector<span> &memory) {
  if (work.reads_host) return cudaErrorIllegalAddress;
  running = &work;
  gridDim = work.grid;
  blockDim = work.block;
  fault = cudaSuccess;
  std::vector<uint32_t> blocks(uint64_t{gridDim.x} * gridDim.y * gridDim.z);
  std::iota(blocks.begin(), blocks.end(), 0);
  chance.seed(test_device_order);
  if (test_device_order) std::shuffle(blocks.begin(), blocks.end(), chance);
  map_launch(work, memory);
  order_new_launch();
  for (size_t i = 0; i < blocks.size() && !fault; i++) {
    self.block = blocks[i];
    blockIdx = position(self.block, gridDim);
    run_block(blockDim.x * blockDim.y * blockDim.z);
  }
  unmap_launch();
  for (unsigned i = 0; fault && i < MOST_THREADS; i++) fibers[i].begun = false;
  running = nullptr;
  return fault;
}

void fail(cudaError_t error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "test device: thread %u of block %u: ", self.thread, self.block);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  abandon(error);
}

uint64_t exchange(unsigned mask, uint64_t bits, unsigned lane, unsigned apart, int line) {
  return meet_lanes(mask, bits, ((lane == OWN_LANE ? self.thread : lane) ^ apart) % WARP, line);
}

void bound(unsigned threads, unsigned, unsigned) {
  if (blockDim.x * blockDim.y * blockDim.z > threads)
    fail(cudaErrorInvalidValue, "its block is larger than __launch_bounds__(%u)", threads);
}

}  // namespace test_device

using namespace test_device;

void __syncthreads(int line) {
  if (whole.waiting++ && whole.line != line)
    fail(cudaErrorLaunchFailure, "its block meets at lines %d and %d", whole.line, line);
  whole.line = line;
  if (!open_block()) give_way();
}

void __syncwarp(unsigned mask, int line) { meet_lanes(mask, 0, NO_SHUFFLE, line); }
void __trap() { abandon(cudaErrorLaunchFailure); }

extern "C" void test_device_assert(const char *text, const char *file, unsigned line,
                                   const char *) {
  fprintf(stderr, "%s:%u: Assertion `%s` failed.\n", file, line, text);
  abandon(cudaErrorAssert);
}
