#include "support/formats/npy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

static const char magic[] = "\x93NUMPY";
enum { MAGIC_BYTES = sizeof magic - 1, ALIGNMENT = 64 };

typedef struct {
  opw_scope *scope;
  opw_place at;
  const char *header;
  opw_dtype declared;
} reader;

static _Noreturn void damaged(const reader *r) {
  opw_raise(r->scope, r->at, "the file is cut short or damaged");
}

/* The header is a Python dict of three keys. */
static const char *value_of(const reader *r, const char *key) {
  const char *found = strstr(r->header, key);
  if (!found) damaged(r);
  found += strlen(key);
  return found + (*found ? 1 + strspn(found + 1, ": ") : 0);
}

static void read_type(const reader *r, opw_tensor *tensor, bool *out_swapped) {
  const char *type = value_of(r, "descr");
  const char *code = type + strspn(type, "'\"<>|=");
  const size_t length = strcspn(code, "'\"");
  *out_swapped = memchr(type, '>', (size_t)(code - type));
  const char *spelt = opw_copy(r->scope, code, length);
  /* ml_dtypes writes f1 for this one type, though NumPy cannot read that back. */
  tensor->dtype = strcmp(spelt, "f1") == 0 ? OPW_F8E5M2 : OPW_UNKNOWN_TYPE;
  int meanings = tensor->dtype != OPW_UNKNOWN_TYPE;
  OPW_EACH_DTYPE(dtype) {
    if (strcmp(spelt, opw_dtypes_in_hosts[dtype].npy) != 0) continue;
    tensor->dtype = dtype;
    if (dtype == r->declared) return;
    meanings++;
  }
  if (meanings == 1) return;
  if (meanings) {
    opw_raise(r->scope, r->at,
              "the array is raw bytes, which are read only for an input that is declared as f8e4m3 "
              "or f8e5m2");
  }
  opw_raise(r->scope, r->at, "the array's type is '%.*s'; kernels take only numbers and bools",
            (int)(length < 40 ? length : 40), code);
}

static void read_shape(const reader *r, opw_tensor *tensor) {
  const char *at = value_of(r, "shape");
  int64_t *shape = OPW_NEW(r->scope, int64_t, OPW_MAX_RANK);
  if (*at++ != '(') damaged(r);
  while (*(at += strspn(at, ", L")) != ')') {
    char *end = NULL;
    if (tensor->rank == OPW_MAX_RANK)
      opw_raise(r->scope, r->at, "the array has more than %d axes", OPW_MAX_RANK);
    shape[tensor->rank++] = strtoll(at, &end, 10);
    if (end == at) damaged(r);
    at = end;
  }
  tensor->shape = shape;
}

static void swap_bytes(char *data, int64_t bytes, int width) {
  for (char *word = data; word < data + bytes; word += width) {
    for (int i = 0; i < width / 2; i++) {
      const char byte = word[i];
      word[i] = word[width - 1 - i];
      word[width - 1 - i] = byte;
    }
  }
}

opw_tensor opw_read_npy(opw_scope *scope, const char *path, opw_dtype declared) {
  const opw_bytes file = opw_read_file(scope, path, PTRDIFF_MAX);
  reader r = {scope, {.file = path}, .declared = declared};
  if (file.size < MAGIC_BYTES + 6 || memcmp(file.data, magic, MAGIC_BYTES) != 0) {
    opw_raise(scope, r.at, "this is not a .npy file; write one with numpy.save");
  }
  uint32_t length = 0;
  const size_t width = file.data[MAGIC_BYTES] == 1 ? 2 : 4;
  memcpy(&length, file.data + MAGIC_BYTES + 2, width);
  const size_t start = MAGIC_BYTES + 2 + width + length;
  if (start > file.size) damaged(&r);
  r.header = opw_copy(scope, file.data + start - length, length);
  opw_tensor tensor = {(char *)file.data + start};
  bool swapped = false;
  read_type(&r, &tensor, &swapped);
  read_shape(&r, &tensor);
  int64_t bytes = 0;
  if (!opw_dense_bytes(tensor.dtype, tensor.rank, tensor.shape, &bytes) ||
      (size_t)bytes > file.size - start)
    damaged(&r);
  if (swapped) swap_bytes(tensor.data, bytes, opw_dtypes[tensor.dtype].alignment);
  if (*value_of(&r, "fortran_order") != 'T') return tensor;
  int64_t *strides = OPW_NEW(scope, int64_t, tensor.rank);
  for (int64_t axis = 0, step = 1; axis < tensor.rank; step *= tensor.shape[axis++])
    strides[axis] = step;
  tensor.strides = strides;
  return tensor;
}

opw_bytes opw_npy_bytes(opw_scope *scope, const opw_tensor *dense) {
  opw_text header = opw_text_new(scope);
  opw_text_add(&header, "{'descr': '<%s', 'fortran_order': False, 'shape': (",
               opw_dtypes_in_hosts[dense->dtype].npy);
  for (int i = 0; i < dense->rank; i++) opw_text_add(&header, "%" PRId64 ", ", dense->shape[i]);
  opw_text_add(&header, "), }");
  while ((MAGIC_BYTES + 4 + header.length + 1) % ALIGNMENT) opw_text_add(&header, " ");
  opw_text_add(&header, "\n");
  const char version_and_length[] = {1, 0, (char)header.length, (char)(header.length >> 8)};
  opw_text file = opw_text_new(scope);
  opw_text_add_bytes(&file, magic, MAGIC_BYTES);
  opw_text_add_bytes(&file, version_and_length, sizeof version_and_length);
  opw_text_add_bytes(&file, header.chars, header.length);
  opw_text_add_bytes(&file, dense->data,
                     (size_t)opw_elements(dense) * opw_dtype_size(dense->dtype));
  return opw_text_bytes(file);
}
