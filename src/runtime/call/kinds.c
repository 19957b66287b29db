#include "runtime/call/kinds.h"

#include <math.h>
#include <string.h>

#include "runtime/call/layout.h"
#include "schema/rules/schema.h"

typedef struct {
  opw_scope *scope;
  const char *kinds, *next;
  opw_value tensors;
  int64_t used;
} reader;

static _Noreturn void mismatch(const reader *r) {
  opw_raise(r->scope, OPW_NOWHERE, "the tensors do not fit the kinds '%.200s', at letter %d",
            r->kinds, (int)(r->next - r->kinds));
}

static opw_value read_value(reader *r, opw_kind kind) {
  if (r->used == r->tensors.list.count) mismatch(r);
  const opw_value *given = &r->tensors.list.values[r->used++];
  if (kind == OPW_TENSOR) return *given;
  opw_value value = {kind, .integer = kind == OPW_INT ? OPW_UNKNOWN_SIZE : 0};
  if (kind == OPW_FLOAT) value.real = NAN;
  opw_tensor place;
  opw_as_tensor(&value, &place);
  const opw_tensor *from = &given->tensor;
  const bool ranked = from->rank != OPW_UNKNOWN_RANK;
  if (given->kind != OPW_TENSOR || from->dtype != place.dtype || from->device.type ||
      (ranked && from->rank != place.rank)) {
    mismatch(r);
  }
  if (place.rank) value.list.count = ranked ? from->shape[0] : OPW_UNKNOWN_SIZE;
  if (!ranked || opw_elements(from) < 0 || (!from->data && opw_elements(from))) return value;
  if (place.rank) {
    value.list.items = place.data =
        opw_alloc(r->scope, (size_t)value.list.count + 1, opw_dtype_size(place.dtype));
  }
  opw_tensor_copy(&place, from);
  return value;
}

static opw_value read_list(reader *r, int depth) {
  opw_value *items = NULL;
  int64_t count = 0;
  while (*r->next != (depth ? OPW_LIST_END : '\0')) {
    const char *letter = *r->next ? strchr(OPW_KIND_LETTERS, *r->next++) : NULL;
    if (!letter || depth > OPW_MAX_LIST_DEPTH) mismatch(r);
    opw_value item = {(opw_kind)(strlen(OPW_KIND_LETTERS) - strlen(letter))};
    if (item.kind)
      item = item.kind == OPW_LIST ? read_list(r, depth + 1) : read_value(r, item.kind);
    *OPW_PUSH(r->scope, items, count) = item;
  }
  r->next += depth > 0;
  return opw_list(items, count);
}

opw_value opw_from_tensors(opw_scope *scope, const char *kinds, opw_value tensors) {
  reader r = {scope, kinds, kinds, tensors, 0};
  const opw_value list = read_list(&r, 0);
  if (r.used != tensors.list.count) mismatch(&r);
  return list;
}
