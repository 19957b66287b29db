#include <stdatomic.h>

atomic_int batched_runs;
