#include "definitions/spellings.h"

#include <string.h>
#include <strings.h>

#include "schema/rules/foreign.h"

#define TENSORFLOW(number, constant, spelling, ...) spelling
#define LATER_COLUMNS(first, ...) __VA_ARGS__
#define ROW(id, name, family, numbers, hosts, tensorflow, xla, formats) \
  {#name, OPW_FIRST_COLUMN formats, TENSORFLOW tensorflow, LATER_COLUMNS formats},

/* The types that kernels take, and then those that only other formats have. */
/* clang-format off */
static const opw_type_spelling types[] = {
    OPW_DTYPES(ROW)
    {"complex32", "complex32", NULL, "DT_COMPLEX32", "complex32", NULL, "ComplexHalf", 33, 8, ""},
    {"string", "string", "string", "DT_STRING", NULL, NULL, NULL, 13, -1, ""},
    {"resource", "resource", "resource", "DT_RESOURCE", NULL, NULL, NULL, 23, -1, ""},
    {"variant", "variant", "variant", "DT_VARIANT", NULL, NULL, NULL, 26, -1, ""},
    {"qint8", "qint8", "qint8", "DT_QINT8", NULL, NULL, "QInt8", 18, 12, ""},
    {"qint16", "qint16", "qint16", "DT_QINT16", NULL, NULL, NULL, 19, -1, ""},
    {"qint32", "qint32", "qint32", "DT_QINT32", NULL, NULL, "QInt32", 20, 14, ""},
    {"quint8", "quint8", "quint8", "DT_QUINT8", NULL, NULL, "QUInt8", 21, 13, ""},
    {"quint16", "quint16", "quint16", "DT_QUINT16", NULL, NULL, NULL, 22, -1, ""},
    {"int4", "int4", "int4", "DT_INT4", "int4", NULL, NULL, 29, -1, ""},
    {"uint1", "uint1", NULL, "DT_UINT1", "uint1b_t", NULL, NULL, 30, -1, "uint1b_t"},
    {"int2", "int2", "int2", "DT_INT2", "int2", NULL, NULL, 31, -1, ""},
    {"uint2", "uint2", "uint2", "DT_UINT2", NULL, NULL, NULL, 32, -1, ""},
    {"uint4", "uint4", "uint4", NULL, NULL, NULL, NULL, -1, -1, ""},
    {"hifloat8", "hifloat8", NULL, NULL, NULL, NULL, NULL, -1, -1, ""},
    {"float8_e8m0", "float8_e8m0", NULL, NULL, NULL, NULL, NULL, -1, -1, ""},
    {"float8_e5m2fnuz", "float8_e5m2fnuz", "float8_e5m2fnuz", NULL, NULL, NULL, NULL, -1, 25, ""},
    {"float8_e4m3fnuz", "float8_e4m3fnuz", "float8_e4m3fnuz", NULL, NULL, NULL, NULL, -1, 26, ""},
    {"float8_e4m3b11fnuz", "float8_e4m3b11fnuz", "float8_e4m3b11fnuz", NULL, NULL, NULL, NULL, -1, -1, ""},
    {"float4_e2m1fn", "float4_e2m1fn", "float4_e2m1fn", NULL, NULL, NULL, NULL, -1, -1, ""},
};

#define INTEGERS "i8 i16 i32 i64 u8 u16 u32 u64"
#define NUMBERS "f16 f32 f64 " INTEGERS " qint8 quint8 complex32 c64 c128 qint32 int2"
#define BASIC "f32 f64 i32 u8 i16 i8 complex32 c64 i64 qint8 quint8 qint32 qint16 quint16 u16 c128 f16 u32 u64 int2"
#define QUANTIZED "qint8 quint8 qint16 quint16 qint32"

/* The name, Ascend's members, and TensorFlow's. */
static const char *const groups[][3] = {
    {"indexnumbertype", "i32 i64"},
    {"realnumbertype", "f16 f32 f64 " INTEGERS, "f32 f64 i32 u8 i16 i8 i64 bf16 u16 f16 u32 u64"},
    {"numbertype", NUMBERS, "f32 f64 i32 u8 i16 i8 c64 i64 qint8 quint8 qint32 bf16 qint16 quint16 u16 c128 f16 u32 u64"},
    {"quantizedtype", QUANTIZED, "qint8 quint8 qint32 qint16 quint16"},
    {"basictype", BASIC},
    {"all", BASIC " string bool resource variant bf16"},
};

static const opw_attr_spelling attr_types[] = {
    {"int", "int", "int", "Int", "int", "INT", "int"},
    {"float", "float", "float", "Float", "float", "FLOAT", "float"},
    {"bool", "bool", "bool", "Bool", "bool", "BOOL", "bool"},
    {"str", "string", "string", "String", "str", "STR", "str"},
    {"dtype", "type", "type", "Type", "type", "TYPE", "ScalarType"},
    {"tensor", "tensor", "tensor", "Tensor", "tensor", "TENSOR", "Tensor"},
    {"int[]", "list_int", "list(int)", "ListInt", "listInt", "LIST_INT", "int[]"},
    {"float[]", "list_float", "list(float)", "ListFloat", "listFloat", "LIST_FLOAT", "float[]"},
    {"bool[]", "list_bool", "list(bool)", "ListBool", "listBool", "LIST_BOOL", "bool[]"},
    {"str[]", "list_string", "list(string)", "ListString", "listStr", "LIST_STR", "str[]"},
    {"dtype[]", "list_type", "list(type)", "ListType", "listType", "LIST_TYPE", "ScalarType[]"},
    {"tensor[]", "list_tensor", "list(tensor)", "ListTensor", "listTensor", "LIST_TENSOR", "Tensor[]"},
    {"int[][]", "list_list_int", "list(list(int))", "ListListInt", "listListInt", "LIST_LIST_INT", "int[][]"},
    {"shape", NULL, "shape"}, {"shape[]", NULL, "list(shape)"},
    {"func", NULL, "func"}, {"func[]", NULL, "list(func)"},
};

static const char formats[] =
    "ND NCHW NHWC HWCN CHWN NCDHW NDHWC DHWCN DHWNC NC CN NCL MD NC1HWC0 NDC1HWC0 C1HWNCoC0 C1HWNC0 "
    "NHWC1C0 NC1C0HWPAD NC1HWC0_C04 NC1KHKWHWC0 FSR_NCHW BN_WEIGHT FILTER_HWCK FRACTAL_Z FRACTAL_NZ "
    "FRACTAL_ZZ FRACTAL_Z_3D FRACTAL_Z_3D_TRANSPOSE FRACTAL_Z_C04 FRACTAL_Z_G FRACTAL_ZN_LSTM "
    "FRACTAL_ZN_RNN ND_RNN_BIAS FRACTAL_DECONV FRACTAL_DECONV_TRANSPOSE FRACTAL_DECONV_SP_STRIDE_TRANS "
    "FRACTAL_DECONV_SP_STRIDE8_TRANS HASHTABLE_LOOKUP_LOOKUPS HASHTABLE_LOOKUP_KEYS "
    "HASHTABLE_LOOKUP_VALUE HASHTABLE_LOOKUP_OUTPUT HASHTABLE_LOOKUP_HITS NYUV NYUV_A NULL";

/* Ascend's, and MindSpore's where that differs. */
static const char *const mindspore_formats[][2] = {
    {"ND", "Default"}, {"NULL", "None"}, {"NC1HWC0", "5HD"}, {"FRACTAL_Z", "FracZ"},
    {"FRACTAL_NZ", "FracNZ"}, {"FRACTAL_ZN_LSTM", "FracZNLSTM"}, {"C1HWNCoC0", "C1HWNCoC0"}};
/* clang-format on */

static bool same(const char *word, const char *spelling) {
  return spelling && strcasecmp(word, spelling) == 0;
}

const opw_type_spelling *opw_spell_type(const char *word) {
  if (opw_starts_with(word, "ge::")) word += 4;
  if (strncasecmp(word, "DT_", 3) == 0) word += 3;
  char lower[24] = {0};
  for (size_t i = 0; word[i] && i + 1 < sizeof lower; i++)
    lower[i] = (char)(word[i] >= 'A' && word[i] <= 'Z' ? word[i] - 'A' + 'a' : word[i]);
  for (const opw_type_spelling *type = types; type < types + OPW_COUNT(types); type++) {
    if (same(word, type->ours) || same(word, type->ir) || same(word, type->tensorflow) ||
        opw_is_among(lower, type->others))
      return type;
  }
  return NULL;
}

const opw_type_spelling *opw_torch_type(int64_t number) {
  for (int i = 0; number >= 0 && i < OPW_COUNT(types); i++) {
    if (types[i].torch_number == number) return &types[i];
  }
  return NULL;
}

opw_words opw_read_types(opw_scope *scope, const char *word, bool of_tensorflow, opw_place at) {
  const opw_type_spelling *type = opw_spell_type(word);
  if (type) return (opw_words){(const char **)&type->ours, 1};
  opw_words known = {0};
  for (int i = 0; i < OPW_COUNT(groups); i++) {
    if (same(word, groups[i][0]))
      return opw_split(scope, groups[i][of_tensorflow && groups[i][2] ? 2 : 1], " ");
  }
  for (int i = 0; i < OPW_DTYPE_COUNT - 1; i++)
    opw_words_add(scope, &known, of_tensorflow ? types[i].tensorflow : types[i].ir);
  opw_raise(scope, at, "unknown type '%.100s'%s", word, opw_suggest(scope, word, known));
}

/* "List_Int", "list(int)" and "list int" are all "listint". */
static const char *squeezed(opw_scope *scope, const char *word) {
  return opw_words_join(scope, opw_split(scope, opw_lower_case(scope, word), "_() "), "");
}

const opw_attr_spelling *opw_spell_attr_type(opw_scope *scope, const char *word) {
  static const char *const widths[][2] = {{"int64 int32 int64t long", "int"},
                                          {"float32 fp32 float64 double", "float"},
                                          {"boolean", "bool"},
                                          {"listint64 listint32 ints", "int[]"},
                                          {"listfloat32 floats", "float[]"}};
  const char *plain = squeezed(scope, word);
  for (int i = 0; i < OPW_COUNT(widths); i++) {
    if (opw_is_among(plain, widths[i][0])) plain = widths[i][1];
  }
  for (const opw_attr_spelling *type = attr_types; type < attr_types + OPW_COUNT(attr_types);
       type++) {
    if (same(plain, type->ours) || same(plain, type->ge) || same(plain, type->ini) ||
        same(word, type->tensorflow))
      return type;
  }
  return NULL;
}

const char *opw_spell_format(opw_scope *scope, const char *word) {
  if (strncasecmp(word, "FORMAT_", 7) == 0) word += 7;
  for (int i = 0; i < OPW_COUNT(mindspore_formats); i++) {
    if (same(word, mindspore_formats[i][0]) || same(word, mindspore_formats[i][1]))
      return mindspore_formats[i][0];
  }
  const char *upper = opw_upper_case(scope, word);
  return opw_is_among(upper, formats) ? upper : NULL;
}

const char *opw_mindspore_format(const char *format) {
  for (int i = 0; i < OPW_COUNT(mindspore_formats); i++) {
    if (same(format, mindspore_formats[i][0])) return mindspore_formats[i][1];
  }
  return format;
}
