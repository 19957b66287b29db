#include "bench/stopwatch.h"

#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

enum { FEWEST_SAMPLES = 3, MOST_SAMPLES = 1024, MOST_WAITING_SAMPLES = 16 };

static double read_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static long count_waits(void) {
  struct rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

/* Work on one thread that never waited took the time that it had the core, whoever else ran. */
static double time_runs(const opw_work *work, long runs) {
  const long waits = count_waits();
  const double busy_from = read_clock(CLOCK_THREAD_CPUTIME_ID);
  const double from = read_clock(CLOCK_MONOTONIC);
  for (long i = 0; i < runs; i++) work->run(work->data);
  if (work->finish) work->finish(work->data);
  const double passed = read_clock(CLOCK_MONOTONIC) - from;
  const double busy = read_clock(CLOCK_THREAD_CPUTIME_ID) - busy_from;
  return fmax(work->alone && count_waits() == waits && busy > 0 ? fmin(passed, busy) : passed,
              1e-9);
}

static double take_sample(const opw_work *work, long runs) {
  if (!work->prepare) return time_runs(work, runs) / (double)runs;
  double best = INFINITY;
  for (long i = 0; i < runs; i++) {
    work->prepare(work->data);
    best = fmin(best, time_runs(work, 1));
  }
  return best;
}

static int compare_samples(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

opw_timing opw_time_work(const opw_work *work, double seconds) {
  const double end = read_clock(CLOCK_MONOTONIC) + seconds;
  /* A wait takes microseconds, which many runs must share. */
  const double shortest = seconds / (work->finish ? MOST_WAITING_SAMPLES : MOST_SAMPLES);
  double samples[MOST_SAMPLES];
  int count = 0;
  long runs = 1; /* in a sample: it grows until there is room for the samples of the whole time */
  do {
    const double from = read_clock(CLOCK_MONOTONIC);
    samples[count++] = take_sample(work, runs);
    if (read_clock(CLOCK_MONOTONIC) - from < shortest) runs *= 2;
  } while (seconds > 0 && count < MOST_SAMPLES &&
           (count < FEWEST_SAMPLES || read_clock(CLOCK_MONOTONIC) < end));
  qsort(samples, (size_t)count, sizeof *samples, compare_samples);
  return (opw_timing){samples[0], samples[(count + 1) / 4] / samples[0] - 1};
}
