/* The part of XLA's foreign function interface that the adapter uses, as of jaxlib 0.5. */
#ifndef OPW_HOSTS_XLA_ABI_H
#define OPW_HOSTS_XLA_ABI_H

#include <stddef.h>
#include <stdint.h>

enum {
  OPW_XLA_METADATA = 1,
  OPW_XLA_EXECUTE = 3,
  OPW_XLA_ARRAY = 1,
  OPW_XLA_SCALAR = 3,
  OPW_XLA_STRING = 4,
  OPW_XLA_UNKNOWN = 2,
  OPW_XLA_INVALID_ARGUMENT = 3,
  OPW_XLA_RESOURCE_EXHAUSTED = 8,
  OPW_XLA_MOST_ALIGNMENT = 16, /* it refuses to promise more, though its GPU allocators give 256 */
};

/* Fields keep XLA's names, so that a test can hold each to the real one. */
typedef struct xla_extension {
  size_t struct_size;
  int type;
  struct xla_extension *next;
} xla_extension;

#define OPW_XLA_HEAD  \
  size_t struct_size; \
  xla_extension *extension_start

typedef struct {
  OPW_XLA_HEAD;
  int major_version, minor_version;
} xla_version;
typedef struct {
  size_t struct_size;
  xla_version api_version;
  uint32_t traits;
} xla_metadata;
typedef struct {
  xla_extension extension_base;
  xla_metadata *metadata;
} xla_handshake;
typedef struct {
  OPW_XLA_HEAD;
  int dtype;
  void *data;
  int64_t rank, *dims;
} xla_buffer;
/* The arguments, or the results. */
typedef struct {
  OPW_XLA_HEAD;
  int64_t size;
  int *types;
  xla_buffer **args;
} xla_buffers;
typedef struct {
  const char *ptr;
  size_t len;
} xla_text;
typedef struct {
  int dtype;
  void *value;
} xla_scalar;
typedef struct {
  int dtype;
  size_t size;
  void *data;
} xla_array;
typedef struct {
  OPW_XLA_HEAD;
  int64_t size;
  int *types;
  xla_text **names;
  void **attrs;
} xla_attrs;
typedef struct {
  OPW_XLA_HEAD;
  const char *message;
  int errc;
} xla_error_create;
typedef struct {
  OPW_XLA_HEAD;
  void *error;
} xla_error_destroy;
typedef struct {
  OPW_XLA_HEAD;
  void *ctx;
  void (*task)(void *);
  void *data;
} xla_schedule;
typedef struct {
  OPW_XLA_HEAD;
  void *ctx;
  int64_t *num_threads;
} xla_thread_count;
typedef struct {
  OPW_XLA_HEAD;
  void *ctx, *stream;
} xla_stream;
typedef struct {
  OPW_XLA_HEAD;
  void *ctx;
  size_t size, alignment;
  void *data;
} xla_allocate;
typedef struct {
  OPW_XLA_HEAD;
  void *ctx;
  size_t size;
  void *data;
} xla_free;

/* Each function gives an error, or NULL. */
typedef struct {
  OPW_XLA_HEAD;
  xla_version api_version;
  const void *internal_api;
  void *(*XLA_FFI_Error_Create)(xla_error_create *);
  void *unused;
  void (*XLA_FFI_Error_Destroy)(xla_error_destroy *);
  void *XLA_FFI_Handler_Register;
  void *(*XLA_FFI_Stream_Get)(xla_stream *);
  void *others[4];
  void *(*XLA_FFI_DeviceMemory_Allocate)(xla_allocate *);
  void *(*XLA_FFI_DeviceMemory_Free)(xla_free *);
  void *(*XLA_FFI_ThreadPool_Schedule)(xla_schedule *);
  void *(*XLA_FFI_ThreadPool_NumThreads)(xla_thread_count *);
} xla_api;

typedef struct {
  OPW_XLA_HEAD;
  const xla_api *api;
  void *ctx;
  int stage;
  xla_buffers args, rets;
  xla_attrs attrs;
} xla_frame;

#endif
