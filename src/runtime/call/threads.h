/* Pools for hosts that lend none, or that lend only a way to start a task. */
#ifndef OPW_RUNTIME_CALL_THREADS_H
#define OPW_RUNTIME_CALL_THREADS_H

#include <stdbool.h>

#include "opwright/execute.h"

/* Has some other thread call `work`, sooner or later. False if it cannot. */
typedef bool opw_scheduler(void *self, void work(void *), void *data);

/* A parallel_for on `threads` threads. The caller is one of them, and may be in the pool itself, so
 * it never waits for a helper to start. Helpers round, and treat subnormals, as the caller does. */
void opw_share_work(opw_scheduler *schedule, void *self, int64_t threads, int64_t count,
                    opw_task *task, void *job);

/* The runtime's own threads, which start when first needed, and again after a fork. */
void opw_share_with_own_threads(int64_t threads, int64_t count, opw_task *task, void *job);

/* TensorFlow and XLA run their threads with subnormals flushed to zero, which would make a kernel's
 * results theirs alone. The first of these undoes that, and returns what the second restores. */
uint64_t opw_keep_subnormals(void);
void opw_restore_subnormals(uint64_t saved);

#endif
