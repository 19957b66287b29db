#include <xla/ffi/api/c_api.h>

#include "base/dtypes.h"
#include "check.h"
#include "hosts/xla/abi.h"

#define SAME_NUMBER(number, name) EQUAL(number, XLA_FFI_DataType_##name)
#define TYPE(id, name, family, numbers, hosts, tensorflow, xla, ...) SAME_NUMBER xla
OPW_DTYPES(TYPE)

/* Its name differs between versions. */
typedef __typeof__(*FIELD(XLA_FFI_CallFrame, extension_start)) XLA_FFI_Link;

#define ONE(ours, theirs, a) SAME_PLACE(xla_##ours, XLA_FFI_##theirs, a)
#define TWO(ours, theirs, a, b) ONE(ours, theirs, a) ONE(ours, theirs, b)
#define FOUR(ours, theirs, a, b, c, d) TWO(ours, theirs, a, b) TWO(ours, theirs, c, d)
/* clang-format off */
TWO(extension, Link, type, next)
TWO(version, Api_Version, major_version, minor_version)
TWO(metadata, Metadata, api_version, traits)
ONE(handshake, Metadata_Extension, metadata)
FOUR(buffer, Buffer, dtype, data, rank, dims)
TWO(buffers, Args, size, args) ONE(buffers, Rets, size)
EQUAL(offsetof(xla_buffers, args), offsetof(XLA_FFI_Rets, rets))
TWO(text, ByteSpan, ptr, len)
TWO(scalar, Scalar, dtype, value)
TWO(array, Array, dtype, size) ONE(array, Array, data)
FOUR(attrs, Attrs, size, types, names, attrs)
TWO(error_create, Error_Create_Args, message, errc)
ONE(error_destroy, Error_Destroy_Args, error)
FOUR(schedule, ThreadPool_Schedule_Args, struct_size, ctx, task, data)
TWO(thread_count, ThreadPool_NumThreads_Args, ctx, num_threads)
TWO(stream, Stream_Get_Args, ctx, stream)
FOUR(allocate, DeviceMemory_Allocate_Args, ctx, size, alignment, data)
FOUR(free, DeviceMemory_Free_Args, struct_size, ctx, size, data)
FOUR(api, Api, api_version, XLA_FFI_Stream_Get, XLA_FFI_DeviceMemory_Allocate, XLA_FFI_DeviceMemory_Free)
FOUR(api, Api, XLA_FFI_Error_Create, XLA_FFI_Error_Destroy, XLA_FFI_ThreadPool_Schedule, XLA_FFI_ThreadPool_NumThreads)
FOUR(frame, CallFrame, extension_start, api, ctx, stage)
TWO(frame, CallFrame, args, rets) ONE(frame, CallFrame, attrs)

EQUAL(OPW_XLA_METADATA, XLA_FFI_Extension_Metadata)
EQUAL(OPW_XLA_EXECUTE, XLA_FFI_ExecutionStage_EXECUTE)
EQUAL(OPW_XLA_ARRAY, XLA_FFI_AttrType_ARRAY) EQUAL(OPW_XLA_SCALAR, XLA_FFI_AttrType_SCALAR)
EQUAL(OPW_XLA_STRING, XLA_FFI_AttrType_STRING) EQUAL(OPW_XLA_UNKNOWN, XLA_FFI_Error_Code_UNKNOWN)
EQUAL(OPW_XLA_INVALID_ARGUMENT, XLA_FFI_Error_Code_INVALID_ARGUMENT)
EQUAL(OPW_XLA_RESOURCE_EXHAUSTED, XLA_FFI_Error_Code_RESOURCE_EXHAUSTED)
    /* clang-format on */
