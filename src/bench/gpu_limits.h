/* The most that the GPU was seen to do, in the process that has it open. */
#ifndef OPW_BENCH_GPU_LIMITS_H
#define OPW_BENCH_GPU_LIMITS_H

#include "sampling/gpu.h"

/* In flops a second. `type` is f32 or f64. */
double opw_gpu_flops(opw_scope *scope, opw_stream *gpu, opw_dtype type, double seconds);

/* In bytes read and written a second, by a copy with this working set. */
double opw_gpu_bandwidth(opw_scope *scope, opw_stream *gpu, double working_set, double seconds);

#endif
