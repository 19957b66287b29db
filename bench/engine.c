/* What libopwright costs an engine. Prints "name value" lines for engine.py. */
#include <math.h>
#include <opwright/opwright.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include "../tests/c/counting_allocator.h"

static opw_error error;
static long allocations;

/* NOLINTBEGIN(*-reserved-identifier, *-inconsistent-declaration-*): these stand in for glibc's own
 */
void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_memalign(size_t, size_t);

void *malloc(size_t size) { return allocations++, __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return allocations++, __libc_calloc(count, size); }
int posix_memalign(void **out, size_t alignment, size_t size) {
  allocations++;
  return !(*out = __libc_memalign(alignment, size));
}
/* NOLINTEND(*-reserved-identifier, *-inconsistent-declaration-*) */

static void check(bool failed) {
  if (!failed) return;
  fprintf(stderr, "%s\n", error.message);
  exit(1);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

#define BEST(best, count, statement)                \
  do {                                              \
    const double start = now();                     \
    for (int i = 0; i < (count); i++) (statement);  \
    (best) = fmin(best, (now() - start) / (count)); \
  } while (0)

static void nothing(void) {}

static void time_execute(opw_registry *registry) {
  void (*volatile call)(void) = nothing;
  const float x[4] = {1, 2, 3, 4};
  float y[4];
  const int64_t shape[] = {4};
  const opw_op *op = opw_find(registry, "bench::neg", &error);
  check(!op);
  const opw_request request = {OPW_VALUES(opw_dense(OPW_F32, 1, shape, x)),
                               .outputs = OPW_VALUES(opw_dense(OPW_F32, 1, shape, y))};
  double empty = INFINITY;
  double execute = INFINITY;
  const long before = allocations;
  for (int round = 0; round < 200; round++) {
    BEST(empty, 200000, call());
    BEST(execute, 10000, check(opw_execute(op, &request, NULL, &error)));
  }
  const long during = allocations - before;
  check(y[3] != -4);
  printf("empty %g\nexecute %g\nallocations %ld\n", empty, execute, during);
}

typedef char name[24];

static name *numbered(const char *prefix, int count) {
  name *names = calloc((size_t)count, sizeof *names);
  for (int i = 0; i < count; i++) snprintf(names[i], sizeof *names, "%s%06d", prefix, i);
  return names;
}

static void time_look_up(void) {
  enum { FEW = 100, MANY = 100000, STEP = 7919 };
  name *names = numbered("engine::op", MANY);
  opw_registry *few = opw_registry_new();
  opw_registry *many = opw_registry_new();
  for (int i = 0; i < MANY; i++) {
    const opw_descriptor descriptor = {.schema.name = names[i]};
    check(opw_register(many, &descriptor, &error) ||
          (i % (MANY / FEW) == 0 && opw_register(few, &descriptor, &error)));
  }
  double best[] = {INFINITY, INFINITY, INFINITY};
  for (int round = 0; round < 30; round++) {
    BEST(best[0], MANY, check(!opw_find(few, names[(ptrdiff_t)(i % FEW) * (MANY / FEW)], &error)));
    BEST(best[1], MANY, check(!opw_find(many, names[(ptrdiff_t)(i % FEW) * (MANY / FEW)], &error)));
    BEST(best[2], MANY, check(!opw_find(many, names[i * STEP % MANY], &error)));
  }
  printf("find_few %g\nfind_many %g\nfind_scattered %g\n", best[0], best[1], best[2]);
  opw_registry_free(few);
  opw_registry_free(many);
  free(names);
}

static void save_chain(opw_registry *registry, int count, const char *path) {
  name *names = numbered("v", count + 1);
  const char **pointers = calloc((size_t)count + 1, sizeof *pointers);
  opw_node *nodes = calloc((size_t)count, sizeof *nodes);
  for (int i = 0; i <= count; i++) pointers[i] = names[i];
  for (int i = 0; i < count; i++)
    nodes[i] = (opw_node){"bench::neg", {pointers + i, 1}, {pointers + i + 1, 1}};
  const opw_graph_parts parts = {OPW_PORTS({names[0], "f32[n]"}), .nodes = {nodes, count},
                                 .outputs = OPW_PORTS({names[count]})};
  opw_graph *graph = NULL;
  check(opw_graph_new(registry, &parts, &graph, &error) ||
        opw_graph_save(graph, path, OPW_SUBGRAPHS_AS_GRAPHS, &error));
  opw_graph_free(graph);
  free(nodes);
  free((void *)pointers);
  free(names);
}

static void time_graphs(opw_registry *registry) {
  const int counts[] = {10000, 100000};
  const char *const paths[] = {"short.onnx", "long.onnx"};
  const opw_request request = {OPW_VALUES(opw_dense(OPW_F32, 1, (int64_t[]){4}, (float[4]){1})),
                               .allocator = {NULL, lend, take_back}};
  double load[] = {INFINITY, INFINITY};
  double run[] = {INFINITY, INFINITY};
  for (int turn = 0; turn < 20; turn++) {
    const int which = turn % 2;
    opw_graph *graph = NULL;
    opw_results results;
    if (turn < 2) save_chain(registry, counts[which], paths[which]);
    BEST(load[which], 1, check(opw_graph_load(registry, paths[which], &graph, &error)));
    BEST(run[which], 1, check(opw_graph_run(graph, &request, &results, &error)));
    opw_release(results.owner);
    opw_graph_free(graph);
  }
  for (int i = 0; i < 2; i++)
    printf("load_%d %g\nrun_%d %g\n", counts[i], load[i] / counts[i], counts[i],
           run[i] / counts[i]);
  printf("held %d\n", most_held);
}

int main(int count, char **words) {
  opw_registry *registry = opw_registry_new();
  check(count != 2 || opw_load_library(registry, words[1], &error));
  time_execute(registry);
  time_graphs(registry);
  time_look_up();
  opw_registry_free(registry);
  return 0;
}
