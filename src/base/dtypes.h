/* The one table of element types. A new type is a row here, a name in opw_dtype, and its load and
 * store in element.h; the Python package has the same table in _abi.py. */
#ifndef OPW_BASE_DTYPES_H
#define OPW_BASE_DTYPES_H

/* A row is X(id, name, family, numbers, hosts, tensorflow, xla, formats):
 *
 *   family      REAL, COMPLEX, SIGNED or UNSIGNED, which bool is
 *   numbers     the type to compute in; the gap after 1; the least and largest positive number
 *   hosts       the name in NumPy and PyTorch; the code in a .npy file; ONNX's number; DLPack's
 *   tensorflow  its number; the name after TF_; the name in an op's definition; the field of a
 *               TensorProto that lists such elements
 *   xla         its number; its name
 *   formats     the spellings in definition formats, in the order of opw_type_spelling */
/* clang-format off */
#define OPW_DTYPES(X) \
  X(OPW_F16, f16, REAL, (OPW_F32, 0x1p-10, 0x1p-24, 65504), \
    ("float16", "f2", 10, 2), (19, HALF, "half", 13), (10, F16), \
    ("float16", "DT_FLOAT16", "float16", "F16", "Half", 1, 5, "fp16")) \
  X(OPW_BF16, bf16, REAL, (OPW_F32, 0x1p-7, 0x1p-133, 0x1.fep127), \
    ("bfloat16", "V2", 16, 4), (14, BFLOAT16, "bfloat16", 13), (16, BF16), \
    ("bfloat16", "DT_BF16", "bfloat16", "BF16", "BFloat16", 27, 15, "bfp16")) \
  X(OPW_F32, f32, REAL, (OPW_F32, 0x1p-23, 0x1p-149, FLT_MAX), \
    ("float32", "f4", 1, 2), (1, FLOAT, "float", 5), (11, F32), \
    ("float", "DT_FLOAT", "float", "F32", "Float", 0, 6, "fp32 float32")) \
  X(OPW_F64, f64, REAL, (OPW_F64, 0x1p-52, 0x1p-1074, DBL_MAX), \
    ("float64", "f8", 11, 2), (2, DOUBLE, "double", 6), (12, F64), \
    ("double", "DT_DOUBLE", "double", "F64", "Double", 11, 7, "fp64 float64")) \
  X(OPW_I8, i8, SIGNED, (OPW_I64, 0, 0, 0), \
    ("int8", "i1", 3, 0), (6, INT8, "int8", 7), (2, S8), \
    ("int8", "DT_INT8", "int8", "I8", "Char", 2, 1, "")) \
  X(OPW_I16, i16, SIGNED, (OPW_I64, 0, 0, 0), \
    ("int16", "i2", 5, 0), (5, INT16, "int16", 7), (3, S16), \
    ("int16", "DT_INT16", "int16", "I16", "Short", 6, 2, "short")) \
  X(OPW_I32, i32, SIGNED, (OPW_I64, 0, 0, 0), \
    ("int32", "i4", 6, 0), (3, INT32, "int32", 7), (4, S32), \
    ("int32", "DT_INT32", "int32", "I32", "Int", 3, 3, "int")) \
  X(OPW_I64, i64, SIGNED, (OPW_I64, 0, 0, 0), \
    ("int64", "i8", 7, 0), (9, INT64, "int64", 10), (5, S64), \
    ("int64", "DT_INT64", "int64", "I64", "Long", 9, 4, "long")) \
  X(OPW_U8, u8, UNSIGNED, (OPW_I64, 0, 0, 0), \
    ("uint8", "u1", 2, 1), (4, UINT8, "uint8", 7), (6, U8), \
    ("uint8", "DT_UINT8", "uint8", "U8", "Byte", 4, 0, "")) \
  X(OPW_U16, u16, UNSIGNED, (OPW_I64, 0, 0, 0), \
    ("uint16", "u2", 4, 1), (17, UINT16, "uint16", 7), (7, U16), \
    ("uint16", "DT_UINT16", "uint16", "U16", "UInt16", 7, 27, "")) \
  X(OPW_U32, u32, UNSIGNED, (OPW_I64, 0, 0, 0), \
    ("uint32", "u4", 12, 1), (22, UINT32, "uint32", 16), (8, U32), \
    ("uint32", "DT_UINT32", "uint32", "U32", "UInt32", 8, 28, "")) \
  X(OPW_U64, u64, UNSIGNED, (OPW_U64, 0, 0, 0), \
    ("uint64", "u8", 13, 1), (23, UINT64, "uint64", 17), (9, U64), \
    ("uint64", "DT_UINT64", "uint64", "U64", "UInt64", 10, 29, "")) \
  X(OPW_BOOL, bool, UNSIGNED, (OPW_I64, 0, 0, 0), \
    ("bool", "b1", 9, 6), (10, BOOL, "bool", 11), (1, PRED), \
    ("bool", "DT_BOOL", "bool", "BOOL", "Bool", 12, 11, "")) \
  X(OPW_C64, c64, COMPLEX, (OPW_C64, 0x1p-23, 0x1p-149, FLT_MAX), \
    ("complex64", "c8", 14, 5), (8, COMPLEX64, "complex64", 9), (15, C64), \
    ("complex64", "DT_COMPLEX64", "complex64", "C64", "ComplexFloat", 16, 9, "cfloat")) \
  X(OPW_C128, c128, COMPLEX, (OPW_C128, 0x1p-52, 0x1p-1074, DBL_MAX), \
    ("complex128", "c16", 15, 5), (18, COMPLEX128, "complex128", 12), (18, C128), \
    ("complex128", "DT_COMPLEX128", "complex128", "C128", "ComplexDouble", 17, 10, "cdouble")) \
  X(OPW_F8E4M3, f8e4m3, REAL, (OPW_F32, 0x1p-3, 0x1p-9, 448), \
    ("float8_e4m3fn", "V1", 17, 10), (25, FLOAT8_E4M3FN, "float8_e4m3fn", 18), (20, F8E4M3FN), \
    ("float8_e4m3fn", "DT_FLOAT8_E4M3FN", NULL, NULL, "Float8_e4m3fn", 36, 24, "")) \
  X(OPW_F8E5M2, f8e5m2, REAL, (OPW_F32, 0x1p-2, 0x1p-16, 57344), \
    ("float8_e5m2", "V1", 19, 12), (24, FLOAT8_E5M2, "float8_e5m2", 18), (19, F8E5M2), \
    ("float8_e5m2", "DT_FLOAT8_E5M2", NULL, NULL, "Float8_e5m2", 35, 23, ""))
/* clang-format on */

/* The size of a table by type, in which OPW_UNKNOWN_TYPE has a place too. */
#define OPW_ONE_MORE(...) +1 /* NOLINT(bugprone-macro-parentheses) */
enum { OPW_DTYPE_COUNT = 1 OPW_DTYPES(OPW_ONE_MORE) };

/* Each takes a group of columns, as in OPW_FIRST_COLUMN xla. */
#define OPW_COLUMNS(...) __VA_ARGS__
#define OPW_FIRST_COLUMN(first, ...) first

#endif
