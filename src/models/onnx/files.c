#include "models/onnx/files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output.h"
#include "models/onnx/fields.h"
#include "runtime/call/layout.h"

enum { BLOCK = 1 << 16 };

/* NULL if the tensor has no such entry, or is not external. */
static const char *entry(opw_scope *scope, opw_bytes tensor, const char *key) {
  if (opw_wire_find_number(scope, tensor, ONNX_TENSOR_LOCATION) != ONNX_LOCATED_OUTSIDE)
    return NULL;
  const char *value = NULL;
  for (opw_wire wire = opw_wire_open(scope, tensor); opw_wire_next(&wire);) {
    if (wire.field == ONNX_TENSOR_EXTERNAL &&
        strcmp(opw_wire_find_text(scope, opw_wire_bytes(&wire), ONNX_ENTRY_KEY), key) == 0)
      value = opw_wire_find_text(scope, wire.bytes, ONNX_ENTRY_VALUE);
  }
  return value;
}

static const char *beside(opw_scope *scope, const char *model, const char *location) {
  const char *padded = opw_format(scope, "/%s/", location);
  if (strstr(padded, "/../") || opw_starts_with(padded, "//"))
    opw_raise(
        scope, OPW_NOWHERE,
        "external data is said to be at '%s'; it must be a relative path inside the model's folder",
        location);
  while (opw_starts_with(location, "./")) location += 1 + strspn(location + 1, "/");
  const char *slash = strrchr(model, '/');
  return opw_format(scope, "%.*s%s", slash ? (int)(slash + 1 - model) : 0, model, location);
}

static size_t size_of(opw_scope *scope, const char *path) {
  struct stat about;
  if (stat(path, &about)) opw_raise_system(scope, path, "read this external data");
  if (!S_ISREG(about.st_mode))
    opw_raise(scope, (opw_place){.file = path}, "external data must be an ordinary file");
  return (size_t)about.st_size;
}

void opw_note_data_file(opw_scope *scope, opw_data_files *files, opw_bytes tensor) {
  const char *location = entry(scope, tensor, "location");
  if (!location || opw_table_get(&files->seen, location)) return;
  opw_table_put(scope, &files->seen, location, location);
  opw_words_add(scope, &files->locations, location);
}

static size_t count_of_bytes(opw_scope *scope, opw_bytes tensor, const char *key, size_t usual) {
  const char *digits = entry(scope, tensor, key);
  if (!digits) return usual;
  if (*digits && !digits[strspn(digits, "0123456789")]) return strtoull(digits, NULL, 10);
  opw_raise(scope, OPW_NOWHERE, "the external data of '%s' has the %s '%.40s', which is no number",
            opw_wire_find_text(scope, tensor, ONNX_TENSOR_NAME), key, digits);
}

opw_value opw_load_onnx_tensor(opw_scope *scope, const opw_data_files *files, opw_bytes tensor) {
  const char *name = NULL;
  opw_value value = opw_read_onnx_tensor(scope, tensor, &name);
  opw_tensor *t = &value.tensor;
  const char *location = entry(scope, tensor, "location");
  int64_t bytes = 0;
  if (!location || t->dtype == OPW_UNKNOWN_TYPE ||
      !opw_dense_bytes(t->dtype, t->rank, t->shape, &bytes))
    return value;
  const char *path = beside(scope, files->model, location);
  const size_t offset = count_of_bytes(scope, tensor, "offset", 0);
  if (count_of_bytes(scope, tensor, "length", (size_t)bytes) != (size_t)bytes)
    opw_raise(scope, OPW_NOWHERE, "tensor '%s' does not have as much data as its shape says", name);
  const size_t size = size_of(scope, path);
  if (offset > size || (size_t)bytes > size - offset)
    opw_raise(scope, (opw_place){.file = path}, "the file ends before the data of '%s' does", name);
  char *data = t->data = OPW_NEW(scope, char, bytes);
  FILE *file = fopen(path, "rb");
  const bool whole = file && !fseeko(file, (off_t)offset, SEEK_SET) &&
                     fread(data, 1, (size_t)bytes, file) == (size_t)bytes;
  if (file) fclose(file);
  if (!whole) opw_raise_system(scope, path, "read it");
  for (int64_t i = 0; t->dtype == OPW_BOOL && i < bytes; i++) data[i] = (char)(data[i] != 0);
  return value;
}

opw_named opw_load_onnx_attr(opw_scope *scope, const opw_data_files *files, opw_bytes attr) {
  const opw_bytes tensor = opw_wire_find(scope, attr, ONNX_ATTR_TENSOR);
  if (!tensor.size) return opw_read_onnx_attr(scope, attr, 0);
  return (opw_named){opw_wire_find_text(scope, attr, ONNX_ATTR_NAME),
                     opw_load_onnx_tensor(scope, files, tensor)};
}

static bool same_bytes(const char *from, const char *to, size_t size) {
  FILE *source = fopen(from, "rb");
  FILE *target = source ? fopen(to, "rb") : NULL;
  bool same = target;
  while (same && size) {
    char ours[BLOCK];
    char theirs[BLOCK];
    const size_t count = size < BLOCK ? size : BLOCK;
    size -= count;
    same = fread(ours, 1, count, source) == count && fread(theirs, 1, count, target) == count &&
           memcmp(ours, theirs, count) == 0;
  }
  if (source) fclose(source);
  if (target) fclose(target);
  return same;
}

static bool needs_copy(opw_scope *scope, const char *from, const char *to, const char *out) {
  if (strcmp(to, out) == 0 || opw_same_file(from, out) || opw_same_file(to, out))
    opw_raise(scope, (opw_place){.file = out},
              "the model's external data has this name; choose another");
  if (strcmp(from, to) == 0 || opw_same_file(from, to)) return false;
  const size_t size = size_of(scope, from);
  if (!opw_exists(to)) return true;
  if (size_of(scope, to) == size && same_bytes(from, to, size)) return false;
  opw_raise(scope, (opw_place){.file = to},
            "the model's external data must go here, but this is another file; remove it, or write "
            "to another folder");
}

/* The files are copied, since the onnx package refuses data that has a link of either kind. */
void opw_save_onnx(opw_scope *scope, const opw_data_files *files, opw_spliced model,
                   const char *out) {
  if (model.size > OPW_MAX_MODEL_BYTES)
    opw_raise(scope, OPW_NOWHERE, "the mapped model is larger than ONNX's limit of 2 GiB");
  if (files->locations.count && opw_is_stream(scope, out))
    opw_raise(scope, (opw_place){.file = out},
              "the model's external data must go beside it; name an ordinary file");
  opw_outputs *outputs = opw_begin_outputs(scope, OPW_FOLDER_MODE);
  for (int i = 0; i < files->locations.count; i++) {
    const char *from = beside(scope, files->model, files->locations.items[i]);
    const char *to = beside(scope, out, files->locations.items[i]);
    if (needs_copy(scope, from, to, out)) opw_output_copy(outputs, to, from);
  }
  opw_output_filled(outputs, out, opw_write_spliced, &model);
  opw_commit_outputs(outputs);
}
