#include "check/vast.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "check/worker.h"
#include "schema/rules/elements.h"
#include "support/pages.h"

enum { PIECE_BYTES = 2 << 20, KEPT_PIECES = 8, LONGEST_DETOUR = 64 };

/* On each side: as far as a 32-bit index of the widest type can go. */
static const int64_t margin_bytes = (int64_t)1 << 36;

typedef struct {
  char *data;
  int64_t bytes, size, value;
  char *pieces[KEPT_PIECES];
  opw_dtype dtype;
  int detour; /* pieces made since it was touched at its start, with none further than before */
} buffer;

static buffer buffers[OPW_MOST_VAST_BUFFERS];
static opw_footprint *footprint;
static int64_t far_enough;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static _Noreturn void give_up(void) { opw_rule(OPW_NO_CASE, "there is no room for its buffers"); }

static char *reserve(char *at, size_t bytes) {
  char *start = mmap(at, bytes, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0), -1, 0);
  if (start == MAP_FAILED) give_up();
  return start;
}

static void make_piece(buffer *b, char *piece, int64_t made) {
  char **oldest = &b->pieces[made % KEPT_PIECES];
  if (*oldest) {
    if (!opw_move_pages(*oldest, piece, PIECE_BYTES)) give_up();
    reserve(*oldest, PIECE_BYTES);
  } else {
    if (mprotect(piece, PIECE_BYTES, PROT_READ | PROT_WRITE)) give_up();
    const int64_t bytes = b->bytes < PIECE_BYTES ? b->bytes : PIECE_BYTES;
    opw_write_element(&(opw_tensor){piece, .dtype = b->dtype}, 0, (opw_slot){b->value});
    for (int64_t done = b->size; b->value && done < bytes; done *= 2)
      memcpy(piece + done, piece, (size_t)done);
  }
  *oldest = piece;
}

static bool has_gone_far_enough(void) {
  for (const opw_touches *t = footprint->buffers; t < footprint->buffers + footprint->count; t++) {
    if (t->elements > far_enough && t->furthest < far_enough) return false;
  }
  return far_enough;
}

/* A kernel may look back at its first row, or go through a row twice, but it soon goes on. */
static bool has_wrapped(buffer *b, const opw_touches *touches, int64_t at) {
  const int64_t limit = (int64_t)1 << 32;
  const bool stuck = at <= touches->furthest && touches->elements > limit + OPW_VAST_SLACK &&
                     llabs(touches->furthest - limit) < OPW_VAST_SLACK;
  b->detour = stuck && (b->detour || at < OPW_VAST_SLACK) ? b->detour + 1 : 0;
  return b->detour > LONGEST_DETOUR;
}

static void touch(buffer *b, opw_touches *touches, int64_t offset) {
  const int64_t at = offset / b->size;
  if (offset < 0 || offset / PIECE_BYTES > b->bytes / PIECE_BYTES) {
    footprint->missed = touches;
    footprint->missed_at = at;
    opw_rule(OPW_PASSED, "%s", "");
  }
  char *piece = b->data + offset / PIECE_BYTES * PIECE_BYTES;
  for (int i = 0; i < KEPT_PIECES; i++) {
    if (b->pieces[i] == piece) return; /* another of the kernel's threads came first */
  }
  if (!touches->pieces) touches->first = at;
  if (has_wrapped(b, touches, at)) footprint->wrapped = touches;
  if (at > touches->furthest) touches->furthest = at;
  if (footprint->wrapped || has_gone_far_enough()) opw_rule(OPW_PASSED, "%s", "");
  make_piece(b, piece, touches->pieces++);
}

static void on_fault(int number, siginfo_t *about, void *context) {
  (void)context;
  pthread_mutex_lock(&lock);
  for (int i = 0; i < footprint->count; i++) {
    const int64_t offset = (intptr_t)about->si_addr - (intptr_t)buffers[i].data;
    if (offset < -margin_bytes || offset >= buffers[i].bytes + margin_bytes) continue;
    touch(&buffers[i], &footprint->buffers[i], offset);
    pthread_mutex_unlock(&lock);
    return;
  }
  signal(number, SIG_DFL);
  raise(number);
}

void opw_start_footprint(opw_footprint *shared, int64_t enough) {
  footprint = shared;
  far_enough = enough;
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
}

void *opw_vast_buffer(const char *name, int64_t elements, opw_dtype dtype) {
  const int64_t size = (int64_t)opw_dtype_size(dtype);
  if (footprint->count == OPW_MOST_VAST_BUFFERS || elements < 0 || elements > INT64_MAX / 32)
    give_up();
  const int64_t bytes = elements * size;
  char *data = reserve(NULL, (size_t)(bytes + 2 * margin_bytes + PIECE_BYTES)) + margin_bytes;
  data += -(uintptr_t)data % PIECE_BYTES;
  buffers[footprint->count] = (buffer){data, bytes, size, .dtype = dtype};
  opw_touches *touches = &footprint->buffers[footprint->count++];
  touches->elements = elements;
  snprintf(touches->name, sizeof touches->name, "%s", name);
  return data;
}

void opw_fill_vast_buffer(const void *data, int64_t value) {
  for (buffer *b = buffers; b < buffers + footprint->count; b++) {
    if (b->data == data) b->value = value;
  }
}
