#include "sampling/gpu.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "support/process.h"

static void *handle;
static char name[256];

static void close_stream(void *stream) { opw_stream_close(stream); }

opw_stream *opw_open_gpu(opw_scope *scope, const opw_op *op) {
  opw_stream *gpu = OPW_NEW(scope, opw_stream, 1);
  *gpu = (opw_stream){{OPW_CUDA, 0}, .moves_operands = true};
  opw_scope_check(scope, opw_stream_open(gpu, op, scope->error));
  const char *failure = *name ? NULL : gpu->accelerator->open(&handle, name, sizeof name);
  if (failure) opw_raise(scope, OPW_NOWHERE, "--device cuda finds no GPU: %s", failure);
  gpu->handle = handle;
  opw_defer(scope, close_stream, gpu);
  return gpu;
}

typedef struct {
  const char *path, *op;
  bool answered;
  opw_status status;
  opw_error error;
  char name[sizeof name];
} probe;

static void find_name(opw_scope *scope, void *data) {
  probe *p = data;
  opw_scope_check(scope, opw_load_library(NULL, p->path, scope->error));
  const opw_op *op = opw_find(NULL, p->op, scope->error);
  opw_scope_check(scope, op ? OPW_OK : OPW_FAILED);
  opw_open_gpu(scope, op);
  memcpy(p->name, name, sizeof name);
}

static int answer(void *data) {
  probe *p = data;
  opw_scope scope = {0};
  p->status = opw_scope_run(&scope, find_name, p, &p->error);
  p->answered = true;
  return EXIT_SUCCESS;
}

static void unmap(void *p) { munmap(p, sizeof(probe)); }

const char *opw_gpu_name(opw_scope *scope, const char *library_path, const char *op) {
  probe *p = opw_shared_memory(scope, sizeof *p);
  opw_defer(scope, unmap, p);
  *p = (probe){library_path, op};
  const opw_exit ending = opw_run_child(scope, "a process for the GPU", answer, p);
  if (!p->answered) opw_explain_exit(ending, &p->error);
  if (p->answered && !p->status) return p->name;
  opw_raise(scope, OPW_NOWHERE, "%s%s", p->answered ? "" : "opening the GPU ", p->error.message);
}

void *opw_gpu_memory(opw_scope *scope, opw_stream *gpu, size_t bytes) {
  void *memory = opw_stream_borrow(gpu, bytes);
  opw_scope_check(scope, memory ? OPW_OK : OPW_NO_MEMORY);
  return memory;
}

void opw_gpu_wait(opw_scope *scope, const opw_stream *gpu) {
  opw_scope_check(
      scope, opw_stream_outcome(gpu, "the work on the GPU", gpu->accelerator->wait(gpu->handle)));
}

void opw_gpu_copy(opw_scope *scope, const opw_stream *gpu, opw_gpu_way way, void *to,
                  const void *from, size_t bytes) {
  const int64_t size = (int64_t)bytes;
  opw_tensor target = {to, &size, NULL, 1, OPW_U8};
  opw_tensor source = opw_dense_view(&target, from);
  if (way != OPW_FROM_GPU) target.device = gpu->device;
  if (way != OPW_TO_GPU) source.device = gpu->device;
  opw_scope_check(scope, opw_stream_copy(gpu, &target, &source));
}
