/* Finds two accesses to a byte that no barrier orders, whichever of them happened to run first.
 * Time ticks at each barrier, and never goes back. */
#include <algorithm>

#include "device.h"

namespace test_device {
namespace {

struct event {
  uint64_t time;
  const void *code;
  thread_id by;
  history next;
  use kind;
  uint8_t bytes; /* a bit for each */
};

std::vector<event> events;
history spare;
uint64_t now, block_began, block_met;
/* A thread comes after all that each lane of its warp did before this time. */
uint64_t seen[MOST_THREADS][WARP];

bool is_of_this_block(const event &e) { return e.time >= block_began; }
bool is_of_this_warp(const event &e) { return e.by.thread / WARP == self.thread / WARP; }

bool comes_before(const event &e) {
  if (!is_of_this_block(e)) return false;
  if (e.time < block_met || e.by.thread == self.thread) return true;
  return is_of_this_warp(e) && e.time < seen[self.thread][e.by.thread % WARP];
}

[[noreturn]] void report(const event &e, access what, bool is_shared) {
  static const char *const names[] = {"read", "atomic", "write"};
  fail(cudaErrorLaunchFailure,
       "a race in %s memory: its %s at %s, and the %s by thread %u of block %u at %s",
       is_shared ? "shared" : "global", names[what.kind], place_of(what.code), names[e.kind],
       e.by.thread, e.by.block, place_of(e.code));
}

void drop(history &link) {
  const history dropped = link;
  link = events[dropped].next;
  events[dropped].next = spare;
  spare = dropped;
}

void add(history &past, const event &e) {
  if (!spare) {
    spare = events.size();
    events.emplace_back();
  }
  past = spare;
  spare = events[past].next;
  events[past] = e;
}

}  // namespace

/* A history stays short: an event is left out if whatever races with it races with another. */
void record(history &past, unsigned bytes, access what, bool is_shared) {
  unsigned warps = 0; /* that have done the same since the block met */
  bool by_another_block = false;
  for (history *link = &past; *link;) {
    event &e = events[*link];
    const bool ordered = comes_before(e);
    const bool is_stale = is_shared && !is_of_this_block(e);
    if (e.kind == what.kind ? ordered || by_another_block : ordered && what.kind == WRITE)
      e.bytes &= ~bytes;
    if (is_stale || !e.bytes) {
      drop(*link);
      continue;
    }
    if (!ordered && (e.bytes & bytes)) {
      if (e.kind != what.kind || e.kind == WRITE) report(e, what, is_shared);
      if (!(bytes & ~e.bytes)) {
        by_another_block |= !is_of_this_block(e);
        warps |= 1U << e.by.thread / WARP;
      }
    }
    link = &e.next;
  }
  if (by_another_block || (warps & (warps - 1))) return;
  add(past, {now, what.code, self, past, what.kind, uint8_t(bytes)});
}

void order_new_launch() {
  events.assign(1, {});
  spare = 0;
}

void order_new_block() { block_began = block_met = ++now; }

void order_block() { block_met = ++now; }

void order_lanes(unsigned warp, unsigned mask) {
  uint64_t known[WARP] = {};
  now++;
  FOR_EACH_LANE(lane, mask) {
    const uint64_t *own = seen[warp * WARP + lane];
    FOR_EACH_LANE(other, ~mask) known[other] = std::max(known[other], own[other]);
    known[lane] = now;
  }
  FOR_EACH_LANE(lane, mask) std::copy_n(known, WARP, seen[warp * WARP + lane]);
}

}  // namespace test_device
