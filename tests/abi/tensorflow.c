#include "base/dtypes.h"
#include "check.h"
#include "hosts/tensorflow/abi.h"

/* ops.h uses these four names without declaring them, so it is not valid C by itself. */
typedef tf_op_builder TF_OpDefinitionBuilder;
typedef tf_inference TF_ShapeInferenceContext;
typedef tf_shape TF_ShapeHandle;
typedef tf_dim TF_DimensionHandle;

#include <tensorflow/c/c_api.h>
#include <tensorflow/c/kernels.h>
#include <tensorflow/c/ops.h>

#define FUNCTION(name, ...) SAME_TYPE(FIELD(opw_tf_api, name), &TF_##name)
OPW_TF_FUNCTIONS(FUNCTION)
OPW_TF_OPTIONAL_FUNCTIONS(FUNCTION)

#define SAME_NUMBER(number, name, ...) EQUAL(number, TF_##name)
#define TYPE(id, name, family, numbers, hosts, tensorflow, ...) SAME_NUMBER tensorflow
OPW_DTYPES(TYPE)

SAME_PLACE(tf_bytes, TF_Buffer, data)
SAME_PLACE(tf_bytes, TF_Buffer, length)
EQUAL(OPW_TF_INVALID_ARGUMENT, TF_INVALID_ARGUMENT)
EQUAL(OPW_TF_RESOURCE_EXHAUSTED, TF_RESOURCE_EXHAUSTED)
EQUAL(OPW_TF_UNKNOWN, TF_UNKNOWN)
