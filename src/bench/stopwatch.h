/* How long a piece of work takes, on a machine that may have other things to do. */
#ifndef OPW_BENCH_STOPWATCH_H
#define OPW_BENCH_STOPWATCH_H

#include <stdbool.h>

typedef struct {
  void (*run)(void *data);
  void (*prepare)(void *data); /* before every run, and not timed; may be NULL */
  void *data;
  bool alone;                 /* it stays on the calling thread */
  void (*finish)(void *data); /* waits for runs that only began their work; may be NULL */
} opw_work;

typedef struct {
  double seconds; /* of one run, at best */
  double noise;   /* the fastest quarter of the samples are within this share of it */
} opw_timing;

/* Runs the work for about `seconds`, and at least three times. With 0 it runs once. */
opw_timing opw_time_work(const opw_work *work, double seconds);

#endif
