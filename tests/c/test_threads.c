/* Registering, finding and executing on many threads at once. It also runs under ThreadSanitizer.
 */
#include <pthread.h>
#include <stdio.h>

#include "programs.h"
#include "runtime/call/call.h"
#include "runtime/call/threads.h"

enum { THREADS = 4, ROUNDS = 200, LARGE = 1 << 17 };

static opw_registry *registry;
static opw_graph *shared_graph;
static char body[1024];
static float large[LARGE];
static char names[THREADS][ROUNDS][24];
static atomic_int faults, contested_wins;

static opw_status two_threads(void *self, int64_t count, opw_task *task, void *job) {
  (void)self;
  opw_share_with_own_threads(2, count, task, job);
  return OPW_OK;
}

static void expect_last(opw_status status, const opw_results *results, float wanted) {
  const opw_tensor *y = status ? NULL : &results->items[0].tensor;
  faults += !y || ((const float *)y->data)[opw_elements(y) - 1] != wanted;
  opw_release(results->owner);
}

static void *work(void *data) {
  char(*own)[24] = data;
  opw_error failure;
  opw_results r;
  faults += opw_load_library(registry, FROZEN_LIBRARY, &failure) != OPW_OK;
  contested_wins +=
      opw_register(registry, &(opw_descriptor){.schema.name = "Contested"}, &failure) == OPW_OK;
  for (int i = 0; i < ROUNDS; i++) {
    opw_descriptor descriptor = scale_descriptor;
    descriptor.schema.name = own[i];
    faults += opw_register(registry, &descriptor, &failure) != OPW_OK;
    const int64_t count = i % 50 ? 1 : LARGE;
    const opw_request call = {OPW_VALUES(opw_dense(OPW_F32, 1, &count, large + LARGE - count)),
                              .pool = {NULL, two_threads}};
    for (int thread = 0; thread < THREADS; thread++) { /* the others' may be there by now */
      const opw_op *op = opw_find(registry, names[thread][i], i % 50 ? NULL : &failure);
      faults += !op && names[thread] == own;
      if (op) expect_last(opw_execute(op, &call, &r, &failure), &r, 2);
    }
    expect_last(opw_graph_run(shared_graph, &call, &r, &failure), &r, 6);
    const opw_request grouped = {call.args, OPW_ATTRS({"body", opw_string(body)}),
                                 .pool = call.pool};
    expect_last(opw_execute(opw_find(registry, "test::group", NULL), &grouped, &r, &failure), &r,
                6);
    faults += opw_list_ops(registry, NULL, 0) <= (size_t)i;
  }
  return NULL;
}

TEST(everything_at_once) {
  large[LARGE - 1] = 1;
  registry = opw_registry_new();
  OK(opw_register(registry, &scale_descriptor, &error) ||
     opw_register(registry, &group_descriptor, &error));
  OK(opw_graph_new(registry, &times_six, &shared_graph, &error));
  opw_graph_text(shared_graph, body, sizeof body);
  for (int i = 0; i < THREADS * ROUNDS; i++)
    snprintf(names[i / ROUNDS][i % ROUNDS], sizeof **names, "op%d", i);
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++)
    assert_int_equal(pthread_create(&threads[i], NULL, work, names[i]), 0);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  assert_int_equal(faults, 0);
  assert_int_equal(contested_wins, 1);
  opw_graph_free(shared_graph);
  opw_registry_free(registry);
}

enum { SIZES_IN_TURN = 24 }; /* more than an operator and a node keep together */
static opw_op keeping;
static opw_node_calls nodes[2];

static void make_caches(opw_scope *scope, void *unused) {
  (void)unused;
  keeping.cache = opw_call_cache_new(scope, keeping.schema);
  for (int i = 0; i < OPW_COUNT(nodes); i++) opw_open_node_calls(scope, &keeping, &nodes[i]);
}

static opw_status lend(void *self, opw_result result, opw_tensor *tensor, opw_error *unused) {
  (void)result, (void)unused;
  tensor->data = self;
  return OPW_OK;
}

static void *call_with_many_sizes(void *seed) {
  float x[SIZES_IN_TURN];
  for (int i = 0; i < SIZES_IN_TURN; i++) x[i] = 1;
  for (int round = 0; round < 10 * ROUNDS; round++) {
    const int64_t size = 1 + (int64_t)(next_random(seed) % SIZES_IN_TURN);
    const uint64_t caller = next_random(seed) % 3;
    float y[SIZES_IN_TURN + 1] = {0};
    const opw_value args[] = {opw_dense(OPW_F32, 1, &size, x), opw_float((double)size)};
    const opw_host host = {y, lend, .node = caller ? &nodes[caller - 1] : NULL};
    opw_error failure;
    faults +=
        opw_call(&keeping, args, &host, &failure) || y[size - 1] != (float)size || y[size] != 0;
  }
  return NULL;
}

TEST(kept_calls_are_shared_and_replaced) {
  keeping = *registered(scale_descriptor);
  opw_scope memory = {0};
  OK(opw_scope_run(&memory, make_caches, NULL, &error));
  pthread_t threads[THREADS];
  uint64_t seeds[THREADS] = {1, 2, 3, 4};
  for (int i = 0; i < THREADS; i++)
    assert_int_equal(pthread_create(&threads[i], NULL, call_with_many_sizes, &seeds[i]), 0);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  assert_int_equal(faults, 0);
  opw_scope_release(&memory);
}

RUN_TESTS(CASE(everything_at_once), CASE(kept_calls_are_shared_and_replaced))
