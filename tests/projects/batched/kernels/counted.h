#include <stdatomic.h>

extern atomic_int batched_runs;
