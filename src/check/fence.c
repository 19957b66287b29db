#include "check/fence.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "check/trace.h"
#include "check/worker.h"
#include "support/pages.h"

enum {
  MOST_BUFFERS = 256,
  FENCE_BYTES = 1 << 18, /* an access that is out by whole rows still lands in it */
  /* A writer that holds a lock keeps the others from coming, so it waits only this long. */
  HOLD_NANOSECONDS = 100 * 1000 * 1000,
};

typedef struct {
  opw_fence_plan plan;
  char *pages, *data;
  size_t room;
  bool sealed;
} buffer;

static buffer buffers[MOST_BUFFERS];
static atomic_int buffer_count;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t all_there = PTHREAD_COND_INITIALIZER;
static int awaited, held_count;
static _Thread_local bool counted;

static void protect_held(int protection) {
  for (const buffer *b = buffers; b < buffers + held_count; b++) {
    if (!b->sealed) mprotect(b->pages, b->room, protection);
  }
}

void opw_hold_writers(int threads) {
  if (opw_works_for_debugger()) return; /* which would stop at each write that is held */
  awaited = threads;
  held_count = buffer_count;
  protect_held(PROT_READ);
}

static void arrive(bool waits) {
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_nsec += HOLD_NANOSECONDS;
  until.tv_sec += until.tv_nsec / 1000000000;
  until.tv_nsec %= 1000000000;
  pthread_mutex_lock(&lock);
  awaited -= !counted;
  counted = true;
  while (waits && awaited > 0 && !pthread_cond_timedwait(&all_there, &lock, &until)) continue;
  if (waits || awaited <= 0) {
    protect_held(PROT_READ | PROT_WRITE);
    held_count = awaited = 0;
    pthread_cond_broadcast(&all_there);
  }
  pthread_mutex_unlock(&lock);
}

void opw_writer_leaves(void) { arrive(false); }

static _Noreturn void report_overrun(const buffer *b, const char *verb, const char *address) {
  const ptrdiff_t size = (ptrdiff_t)b->plan.element_size;
  const ptrdiff_t offset = address - b->data;
  opw_rule(OPW_OUT_OF_BOUNDS, "%s out of bounds, %s of %s: %s %td of %zu", verb,
           offset < 0 ? "before the start" : "past the end", b->plan.name,
           size > 1 ? "element" : "byte", (offset < 0 ? offset - size + 1 : offset) / size,
           b->plan.bytes / (size_t)size);
}

static void stop_at(void *context) {
  opw_own_verdict()->stopped = true;
  opw_leave_stack(context);
}

/* The fault is the kernel's own doing, at a point where it holds none of the C library's locks. */
static void on_fault(int number, siginfo_t *about, void *context) {
  const char *address = about->si_addr;
  for (const buffer *b = buffers; b < buffers + buffer_count; b++) {
    if (address < b->pages - FENCE_BYTES || address >= b->pages + b->room + FENCE_BYTES) continue;
    const bool in_fence = address < b->pages || address >= b->pages + b->room;
    if (!in_fence && !b->sealed) {
      arrive(true);
      return;
    }
    stop_at(context);
    if (in_fence) report_overrun(b, opw_fault_verb(context), address);
    if (address < b->data || address >= b->data + b->plan.bytes)
      report_overrun(b, "writes", address);
    opw_rule(OPW_INPUT_WRITTEN, "writes to %s, which is read-only: element %zu", b->plan.name,
             (size_t)(address - b->data) / b->plan.element_size);
  }
  stop_at(context);
  signal(number, SIG_DFL);
  raise(number);
}

static void handle_faults(void) {
  sigaction(SIGSEGV,
            &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK},
            NULL);
}

static size_t round_up(size_t bytes, size_t step) { return (bytes + step - 1) / step * step; }

static void *add_buffer(opw_fence_plan plan) {
  const size_t room = round_up(plan.bytes, (size_t)sysconf(_SC_PAGESIZE));
  if (buffer_count == MOST_BUFFERS || plan.bytes > SIZE_MAX / 4) return NULL;
  const size_t whole = room + 2 * (size_t)FENCE_BYTES;
  char *start = mmap(NULL, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return NULL;
  char *pages = start + FENCE_BYTES;
  if (room && mprotect(pages, room, PROT_READ | PROT_WRITE)) {
    munmap(start, whole);
    return NULL;
  }
  char *data =
      plan.side == OPW_FENCE_START ? pages : pages + room - round_up(plan.bytes, plan.alignment);
  buffers[buffer_count] = (buffer){plan, pages, data, room};
  buffer_count++;
  return data;
}

void *opw_fence(opw_fence_plan plan, const void *contents) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, handle_faults);
  pthread_mutex_lock(&lock);
  char *data = add_buffer(plan);
  pthread_mutex_unlock(&lock);
  if (data && contents) return memcpy(data, contents, plan.bytes);
  return data ? memset(data, plan.poison, round_up(plan.bytes, plan.alignment)) : NULL;
}

void opw_seal(const void *data) {
  for (buffer *b = buffers; b < buffers + buffer_count; b++) {
    if (b->data != data) continue;
    b->sealed = true;
    mprotect(b->pages, b->room, PROT_READ);
  }
}

void opw_take_down_fences(void) {
  for (const buffer *b = buffers; b < buffers + buffer_count; b++) {
    for (size_t i = b->plan.bytes; i % b->plan.alignment; i++) {
      if ((unsigned char)b->data[i] == b->plan.poison) continue;
      opw_own_verdict()->stopped = opw_own_verdict()->in_padding = true;
      report_overrun(b, "writes", b->data + i);
    }
    munmap(b->pages - FENCE_BYTES, b->room + 2 * (size_t)FENCE_BYTES);
  }
  buffer_count = 0;
}
