#include "base/value.h"

const opw_dtype_info opw_dtypes[OPW_DTYPE_COUNT + 1] = {
    [OPW_F16] = {"f16", 2, 2, OPW_F32},
    [OPW_BF16] = {"bf16", 2, 2, OPW_F32},
    [OPW_F32] = {"f32", 4, 4, OPW_F32},
    [OPW_F64] = {"f64", 8, 8, OPW_F64},
    [OPW_I8] = {"i8", 1, 1, OPW_I64},
    [OPW_I16] = {"i16", 2, 2, OPW_I64},
    [OPW_I32] = {"i32", 4, 4, OPW_I64},
    [OPW_I64] = {"i64", 8, 8, OPW_I64},
    [OPW_U8] = {"u8", 1, 1, OPW_I64},
    [OPW_U16] = {"u16", 2, 2, OPW_I64},
    [OPW_U32] = {"u32", 4, 4, OPW_I64},
    [OPW_U64] = {"u64", 8, 8, OPW_U64},
    [OPW_BOOL] = {"bool", 1, 1, OPW_I64},
    [OPW_C64] = {"c64", 8, 4, OPW_C64},
    [OPW_C128] = {"c128", 16, 8, OPW_C128},
    [OPW_FOREIGN] = {"of a type that kernels cannot take", 1, 1, OPW_FOREIGN},
};

const char *opw_kind_name(opw_kind kind) {
  static const char *const names[] = {
      [OPW_NONE] = "nothing", [OPW_TENSOR] = "tensor",  [OPW_INT] = "int",
      [OPW_FLOAT] = "float",  [OPW_FLAG] = "bool",      [OPW_STRING] = "str",
      [OPW_INTS] = "int[]",   [OPW_FLOATS] = "float[]",
  };
  return names[kind];
}
