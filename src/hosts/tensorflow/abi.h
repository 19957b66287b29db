/* The part of TensorFlow's C API that the adapter uses, as of TensorFlow 2.16. */
#ifndef OPW_HOSTS_TENSORFLOW_ABI_H
#define OPW_HOSTS_TENSORFLOW_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Handles keep TensorFlow's struct tags, so that a test can hold each signature to the real one. */
typedef struct TF_Buffer tf_buffer;
typedef struct TF_DimensionHandle tf_dim;
typedef struct TF_KernelBuilder tf_kernel_builder;
typedef struct TF_OpDefinitionBuilder tf_op_builder;
typedef struct TF_OpKernelConstruction tf_node;
typedef struct TF_OpKernelContext tf_call;
typedef struct TF_ShapeHandle tf_shape;
typedef struct TF_ShapeInferenceContext tf_inference;
typedef struct TF_Tensor tf_tensor;
typedef struct TSL_Status tf_status;

/* How a TF_Buffer begins. */
typedef struct {
  const void *data;
  size_t length;
} tf_bytes;

enum { OPW_TF_INVALID_ARGUMENT = 3, OPW_TF_RESOURCE_EXHAUSTED = 8, OPW_TF_UNKNOWN = 2 };

/* name after TF_, result, parameters */
#define OPW_TF_FUNCTIONS(X)                                                                  \
  X(NewStatus, tf_status *, void)                                                            \
  X(DeleteStatus, void, tf_status *)                                                         \
  X(SetStatus, void, tf_status *, unsigned, const char *)                                    \
  X(GetCode, unsigned, const tf_status *)                                                    \
  X(Message, const char *, const tf_status *)                                                \
  X(DeleteBuffer, void, tf_buffer *)                                                         \
  X(NewOpDefinitionBuilder, tf_op_builder *, const char *)                                   \
  X(OpDefinitionBuilderAddInput, void, tf_op_builder *, const char *)                        \
  X(OpDefinitionBuilderAddOutput, void, tf_op_builder *, const char *)                       \
  X(OpDefinitionBuilderAddAttr, void, tf_op_builder *, const char *)                         \
  X(OpDefinitionBuilderSetIsStateful, void, tf_op_builder *, bool)                           \
  X(OpDefinitionBuilderSetShapeInferenceFunction, void, tf_op_builder *,                     \
    void (*)(tf_inference *, tf_status *))                                                   \
  X(RegisterOpDefinition, void, tf_op_builder *, tf_status *)                                \
  X(NewShapeHandle, tf_shape *, void)                                                        \
  X(DeleteShapeHandle, void, tf_shape *)                                                     \
  X(NewDimensionHandle, tf_dim *, void)                                                      \
  X(DeleteDimensionHandle, void, tf_dim *)                                                   \
  X(DimensionHandleValue, int64_t, tf_dim *)                                                 \
  X(ShapeInferenceContextNumInputs, int64_t, tf_inference *)                                 \
  X(ShapeInferenceContextGetInput, void, tf_inference *, int, tf_shape *, tf_status *)       \
  X(ShapeInferenceContextSetOutput, void, tf_inference *, int, tf_shape *, tf_status *)      \
  X(ShapeInferenceContextSetUnknownShape, void, tf_inference *, tf_status *)                 \
  X(ShapeInferenceContextRank, int64_t, tf_inference *, tf_shape *)                          \
  X(ShapeInferenceContextDim, void, tf_inference *, tf_shape *, int64_t, tf_dim *)           \
  X(ShapeInferenceContextScalar, tf_shape *, tf_inference *)                                 \
  X(ShapeInferenceContextVectorFromSize, tf_shape *, tf_inference *, size_t)                 \
  X(ShapeInferenceContextConcatenateShapes, void, tf_inference *, tf_shape *, tf_shape *,    \
    tf_shape *, tf_status *)                                                                 \
  X(NewKernelBuilder, tf_kernel_builder *, const char *, const char *, void *(*)(tf_node *), \
    void (*)(void *, tf_call *), void (*)(void *))                                           \
  X(RegisterKernelBuilder, void, const char *, tf_kernel_builder *, tf_status *)             \
  X(OpKernelConstruction_GetNodeDef, tf_buffer *, tf_node *, tf_status *)                    \
  X(OpKernelConstruction_Failure, void, tf_node *, tf_status *)                              \
  X(OpKernelContext_Failure, void, tf_call *, tf_status *)                                   \
  X(NumInputs, int, tf_call *)                                                               \
  X(NumOutputs, int, tf_call *)                                                              \
  X(GetInput, void, tf_call *, int, tf_tensor **, tf_status *)                               \
  X(AllocateOutput, tf_tensor *, tf_call *, int, unsigned, const int64_t *, int, size_t,     \
    tf_status *)                                                                             \
  X(TensorType, unsigned, const tf_tensor *)                                                 \
  X(NumDims, int, const tf_tensor *)                                                         \
  X(Dim, int64_t, const tf_tensor *, int)                                                    \
  X(TensorData, void *, const tf_tensor *)                                                   \
  X(DeleteTensor, void, tf_tensor *)

/* In another of TensorFlow's files, which a program may not have. */
#define OPW_TF_OPTIONAL_FUNCTIONS(X) \
  X(Version, const char *, void)     \
  X(GetRegisteredKernelsForOp, tf_buffer *, const char *, tf_status *)

#define OPW_TF_FIELD(name, result, ...) result (*name)(__VA_ARGS__);

typedef struct {
  OPW_TF_FUNCTIONS(OPW_TF_FIELD)
  OPW_TF_OPTIONAL_FUNCTIONS(OPW_TF_FIELD)
} opw_tf_api;

/* The rest is of the C++ interface, and only for private.c. */

enum { OPW_TF_SHORT_SIZES, OPW_TF_LONG_SIZES }; /* any other form has its sizes on the heap */
enum { OPW_TF_SHORT_LIMIT = UINT16_MAX - 1 };
#define OPW_TF_LONG_LIMIT (UINT32_MAX - 1)

/* A TensorShape. A Tensor begins with one, and keeps its type there. */
typedef struct {
  union {
    uint16_t short_sizes[6];
    uint32_t long_sizes[3];
  };
  uint8_t unused, type, rank, form;
  int64_t elements;
} tf_inline_shape;

/* A Status is one word, but is returned through memory, as C returns only a larger struct. */
typedef struct {
  uintptr_t word, unused[2];
} tf_returned_status;

typedef struct {
  const tf_inline_shape *(*input)(const tf_call *, int);
  tf_returned_status (*allocate_output)(tf_call *, int, const tf_inline_shape *,
                                        tf_inline_shape **);
  void *(*data)(const tf_inline_shape *);
} opw_tf_methods;

#endif
