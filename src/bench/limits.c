#include "bench/limits.h"

#include <math.h>
#include <string.h>

#include "base/platform.h"
#include "base/text.h"
#include "bench/loops.h"
#include "bench/stopwatch.h"
#include "runtime/call/threads.h"
#include "support/machine.h"
#include "support/pages.h"

const char *opw_machine_name(opw_scope *scope) {
  const int count = opw_core_count();
  return opw_format(scope, "%s, %d core%s", opw_processor_name(scope), count,
                    count == 1 ? "" : "s");
}

enum {
  /* A thread's share of one run, long enough that waking it hardly counts. */
  ROUNDS = 1 << 16,
  BYTES_A_RUN = 16 << 20,
  /* No cache is this large, so more memory is no slower. */
  LARGEST_WORKING_SET = 1 << 30,
  MOST_TRIES = 3,
};

typedef struct {
  int threads;
  opw_task *task; /* one for each thread */
  void *job;
} team;

static void run_team(void *data) {
  const team *t = data;
  opw_share_with_own_threads(t->threads, t->threads, t->task, t->job);
}

static double time_team(team t, double seconds) {
  return opw_time_work(&(opw_work){run_team, NULL, &t, t.threads == 1}, seconds).seconds;
}

typedef struct {
  double rate;
  int tries;
} limit;

static limit *limit_named(opw_limits *limits, const char *key) {
  limit *found = opw_table_get(&limits->known, key);
  if (!found)
    opw_table_put(limits->scope, &limits->known, key, found = OPW_NEW(limits->scope, limit, 1));
  return found;
}

/* A limit that a kernel beats was likely measured while the machine was busy. */
static bool needs_a_try(limit *l, double reached) {
  return l->rate <= reached && l->tries++ < MOST_TRIES;
}

typedef struct {
  double (*loop)(long rounds);
} arithmetic;

static void calculate(int64_t first, int64_t last, void *job) {
  ((const arithmetic *)job)->loop(ROUNDS * (last - first));
}

const double *opw_peak_flops(opw_limits *limits, opw_dtype type, int level, int threads,
                             double reached) {
  limit *l = limit_named(limits, opw_format(limits->scope, "flops %d %d %d", type, level, threads));
  arithmetic job = {type == OPW_F32 ? opw_level_loops[level].f32 : opw_level_loops[level].f64};
  while (needs_a_try(l, reached))
    l->rate = fmax(l->rate, job.loop(1) * ROUNDS * threads /
                                time_team((team){threads, calculate, &job}, limits->seconds));
  if (threads > 1) l->rate = fmax(l->rate, *opw_peak_flops(limits, type, level, 1, 0));
  return &l->rate;
}

/* Which of these is fastest depends on the processor, the size and the mix. */
typedef enum { JOINED, JOINED_PREFETCHED, APART, APART_PREFETCHED, BY_LIBC } way;

typedef struct {
  opw_streams streams; /* without their places */
  void (*loop)(opw_streams streams);
  char *memory; /* the threads' shares, end to end */
  long passes;
  way way;
} traffic;

/* Joined, the streams of one kind take turns along one stretch. */
static opw_streams place_streams(const traffic *t, char *start) {
  opw_streams streams = t->streams;
  const int ends[] = {streams.reads, streams.reads + streams.writes, OPW_STREAMS};
  for (int kind = 0, s = 0; kind < OPW_COUNT(ends); kind++) {
    for (const int first = s; s < ends[kind]; s++) {
      const int leader = t->way < APART ? first : s;
      streams.starts[s] =
          start + ((size_t)leader * streams.steps + (size_t)(s - leader)) * OPW_STREAM_STEP;
      streams.strides[s] = (size_t)(t->way < APART ? ends[kind] - first : 1) * OPW_STREAM_STEP;
    }
  }
  streams.prefetch = t->way == JOINED_PREFETCHED || t->way == APART_PREFETCHED;
  return streams;
}

/* The C library can write a line without fetching it first, which plain stores cannot. */
static void move_by_libc(opw_streams streams) {
  const size_t read = (size_t)streams.reads * streams.steps * OPW_STREAM_STEP;
  const size_t written = (size_t)streams.writes * streams.steps * OPW_STREAM_STEP;
  memcpy(streams.starts[0] + read, streams.starts[0], read);
  memset(streams.starts[0] + 2 * read, 1, written - read);
}

static size_t share_of(opw_streams streams) {
  return streams.steps * OPW_STREAMS * OPW_STREAM_STEP;
}

static void move_memory(int64_t first, int64_t last, void *job) {
  const traffic *t = job;
  for (int64_t thread = first; thread < last; thread++) {
    const opw_streams own = place_streams(t, t->memory + (size_t)thread * share_of(t->streams));
    for (long pass = 0; pass < t->passes; pass++) (t->way == BY_LIBC ? move_by_libc : t->loop)(own);
  }
}

static double measure_bandwidth(opw_limits *limits, opw_streams streams, int threads) {
  const size_t share = share_of(streams);
  if (!limits->memory) limits->memory = OPW_NEW(limits->scope, opw_pages, 1);
  traffic t = {streams, opw_level_loops[opw_isa_choose(limits->scope)].stream,
               opw_reserve_pages(limits->scope, limits->memory, share * (size_t)threads),
               (long)((BYTES_A_RUN + share - 1) / share)};
  const int updates = OPW_STREAMS - streams.reads - streams.writes;
  const way last = !updates && streams.writes >= streams.reads ? BY_LIBC : APART_PREFETCHED;
  double best = INFINITY;
  for (t.way = JOINED; t.way <= last; t.way++)
    best = fmin(best, time_team((team){threads, move_memory, &t}, limits->seconds / (last + 1)));
  return (double)share / OPW_STREAMS * (OPW_STREAMS + updates) * threads * (double)t.passes / best;
}

const double *opw_peak_bandwidth(opw_limits *limits, opw_footprint bytes, int threads,
                                 double reached) {
  const double total = fmax(opw_working_set(bytes), 1);
  /* Near sizes share a measurement. They round down, which can only raise the limit. */
  const double size = exp2(floor(4 * log2(fmin(total, LARGEST_WORKING_SET))) / 4);
  /* An odd number of steps keeps the streams out of each other's cache sets. */
  const size_t steps = (size_t)(size / threads / OPW_STREAMS / OPW_STREAM_STEP) | 1;
  const int reads = (int)lround(OPW_STREAMS * bytes.read / total);
  const int writes = (int)lround(OPW_STREAMS * (bytes.read + bytes.written) / total) - reads;
  limit *l = limit_named(
      limits, opw_format(limits->scope, "bytes %zu %d %d %d", steps, reads, writes, threads));
  while (needs_a_try(l, reached))
    l->rate =
        fmax(l->rate,
             measure_bandwidth(
                 limits, (opw_streams){.steps = steps, .reads = reads, .writes = writes}, threads));
  if (threads > 1) l->rate = fmax(l->rate, *opw_peak_bandwidth(limits, bytes, 1, 0));
  return &l->rate;
}
