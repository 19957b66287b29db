/* The GPU, for commands that have no framework to lend it. CUDA does not survive a fork, so only a
 * process that forks no more may open it. */
#ifndef OPW_SAMPLING_GPU_H
#define OPW_SAMPLING_GPU_H

#include "runtime/call/stream.h"

/* A stream of the process's own. Each opening of it has its own loans. */
opw_stream *opw_open_gpu(opw_scope *scope, const opw_op *op);

/* Raises if there is none. It asks in a process of its own, with an operator of that library. */
const char *opw_gpu_name(opw_scope *scope, const char *library_path, const char *op);

/* These raise if they fail. The memory lasts as long as the scope of opw_open_gpu. */
void *opw_gpu_memory(opw_scope *scope, opw_stream *gpu, size_t bytes);
void opw_gpu_wait(opw_scope *scope, const opw_stream *gpu);

typedef enum { OPW_TO_GPU, OPW_FROM_GPU, OPW_WITHIN_GPU } opw_gpu_way;
void opw_gpu_copy(opw_scope *scope, const opw_stream *gpu, opw_gpu_way way, void *to,
                  const void *from, size_t bytes);

#endif
