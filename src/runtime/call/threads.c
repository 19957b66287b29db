#include "runtime/call/threads.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/value.h"

#ifdef __x86_64__
enum { FLUSH_BITS = 0x8040 }; /* MXCSR's flush-to-zero and denormals-are-zero */
static uint64_t read_mode(void) { return __builtin_ia32_stmxcsr(); }
static void write_mode(uint64_t mode) { __builtin_ia32_ldmxcsr((unsigned)mode); }
#else
enum { FLUSH_BITS = 1 << 24 | 1 << 19 }; /* FPCR's FZ and FZ16 */
static uint64_t read_mode(void) {
  uint64_t mode = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
static void write_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
#endif

uint64_t opw_keep_subnormals(void) {
  const uint64_t mode = read_mode();
  if (mode & FLUSH_BITS) write_mode(mode & ~(uint64_t)FLUSH_BITS);
  return mode;
}

void opw_restore_subnormals(uint64_t saved) {
  if (saved & FLUSH_BITS) write_mode(saved);
}

/* A helper that starts late finds nothing left, and the last to let go frees this. */
typedef struct {
  opw_owner owner;
  opw_arena memory;
  opw_task *task;
  void *job;
  int64_t count;
  uint64_t mode; /* the caller's, so that no result depends on which thread worked it out */
  atomic_long next, done;
  pthread_mutex_t lock;
  pthread_cond_t finished;
} shared_work;

static void destroy_work(opw_owner *owner) {
  opw_arena memory = ((shared_work *)owner)->memory;
  opw_arena_release(&memory);
}

static void take_tasks(shared_work *work) {
  for (int64_t i; (i = work->next++) < work->count;) {
    work->task(i, i + 1, work->job);
    if (++work->done < work->count) continue;
    pthread_mutex_lock(&work->lock);
    pthread_cond_signal(&work->finished);
    pthread_mutex_unlock(&work->lock);
  }
}

static void help(void *data) {
  shared_work *work = data;
  const uint64_t own = read_mode();
  write_mode(work->mode);
  take_tasks(work);
  write_mode(own);
  opw_release(data);
}

void opw_share_work(opw_scheduler *schedule, void *self, int64_t threads, int64_t count,
                    opw_task *task, void *job) {
  opw_arena memory = {0};
  shared_work *work = threads > 1 ? opw_arena_add(&memory, sizeof *work, OPW_CACHE_LINE) : NULL;
  if (!work) {
    task(0, count, job);
    return;
  }
  *work = (shared_work){{1, destroy_work},
                        memory,
                        task,
                        job,
                        count,
                        read_mode(),
                        0,
                        0,
                        PTHREAD_MUTEX_INITIALIZER,
                        PTHREAD_COND_INITIALIZER};
  for (int64_t i = 1; i < threads && i < count; i++) {
    opw_retain(&work->owner);
    if (!schedule(self, help, work)) opw_release(&work->owner);
  }
  take_tasks(work);
  pthread_mutex_lock(&work->lock);
  while (work->done < count) pthread_cond_wait(&work->finished, &work->lock);
  pthread_mutex_unlock(&work->lock);
  opw_release(&work->owner);
}

enum { QUEUE_ROOM = 1024 };

typedef struct {
  void (*work)(void *);
  void *data;
} errand;

typedef struct worker {
  pthread_t thread;
  bool dismissed;
  struct worker *next;
} worker;

static struct own_pool {
  pthread_mutex_t lock;
  pthread_cond_t waiting;
  worker *workers;
  int64_t worker_count;
  atomic_long callers;
  unsigned first, count;
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
static errand queue[QUEUE_ROOM];

static void *serve(void *data) {
  const worker *self = data;
  pthread_mutex_lock(&pool.lock);
  while (!self->dismissed) {
    if (!pool.count) {
      pthread_cond_wait(&pool.waiting, &pool.lock);
      continue;
    }
    const errand next = queue[pool.first++ % QUEUE_ROOM];
    pool.count--;
    pthread_mutex_unlock(&pool.lock);
    next.work(next.data);
    pthread_mutex_lock(&pool.lock);
  }
  pthread_mutex_unlock(&pool.lock);
  return NULL;
}

/* Idle workers end before a fork, since Python warns of one in a process that has threads. */
static void dismiss_workers(void) {
  pthread_mutex_lock(&pool.lock);
  worker *leaving = pool.callers ? NULL : pool.workers;
  if (leaving) {
    for (worker *each = leaving; each; each = each->next) each->dismissed = true;
    pool.workers = NULL;
    pool.worker_count = 0;
    pthread_cond_broadcast(&pool.waiting);
  }
  pthread_mutex_unlock(&pool.lock);
  while (leaving) {
    worker *left = leaving;
    leaving = left->next;
    pthread_join(left->thread, NULL);
    free(left);
  }
}

/* A child has none of the workers, and its lock may have been held by one. */
static void start_afresh(void) {
  pool = (struct own_pool){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
}
static void watch_for_forks(void) { pthread_atfork(dismiss_workers, NULL, start_afresh); }

/* Signals are the host's business, so a worker takes none but those of its own faults. */
static void start_worker(void) {
  static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
  worker *added = malloc(sizeof *added);
  if (!added) return;
  *added = (worker){.next = pool.workers};
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (int i = 0; i < OPW_COUNT(faults); i++) sigdelset(&blocked, faults[i]);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  const bool started = !pthread_create(&added->thread, NULL, serve, added);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (!started) {
    free(added);
    return;
  }
  pool.workers = added;
  pool.worker_count++;
}

static bool schedule_on_own(void *threads, void work(void *), void *data) {
  pthread_mutex_lock(&pool.lock);
  if (pool.worker_count + 1 < *(const int64_t *)threads) start_worker();
  const bool taken = pool.workers && pool.count < QUEUE_ROOM;
  if (taken) queue[(pool.first + pool.count++) % QUEUE_ROOM] = (errand){work, data};
  pthread_cond_signal(&pool.waiting);
  pthread_mutex_unlock(&pool.lock);
  return taken;
}

void opw_share_with_own_threads(int64_t threads, int64_t count, opw_task *task, void *job) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_for_forks);
  pool.callers++;
  opw_share_work(schedule_on_own, &threads, threads, count, task, job);
  pool.callers--;
}
