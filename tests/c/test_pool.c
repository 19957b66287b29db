/* The runtime's own threads. */
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/call/threads.h"
#include "testing.h"

enum { THREADS = 3 };

static atomic_int arrived;

/* Returns only if all the tasks run at once. */
static void meet(int64_t first, int64_t last, void *job) {
  (void)job;
  arrived += (int)(last - first);
  while (arrived < THREADS) usleep(100);
}

static int all_meet(void) {
  alarm(20);
  arrived = 0;
  opw_share_with_own_threads(THREADS, THREADS, meet, NULL);
  alarm(0);
  return arrived;
}

TEST(it_works_before_a_fork_and_on_both_sides_of_one) {
  assert_int_equal(all_meet(), THREADS);
#ifndef __aarch64__ /* qemu-user cannot start a thread after a fork */
  const pid_t child = fork();
  if (!child) _exit(all_meet());
  int status = 0;
  waitpid(child, &status, 0);
  assert_true(WIFEXITED(status) && WEXITSTATUS(status) == THREADS);
#endif
  assert_int_equal(all_meet(), THREADS);
}

RUN_TESTS(CASE(it_works_before_a_fork_and_on_both_sides_of_one))
