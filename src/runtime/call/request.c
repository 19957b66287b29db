#include "runtime/call/request.h"

#include "schema/match/bind.h"
#include "schema/rules/elements.h"

int opw_argument_for(const opw_op *op, int position) {
  const opw_schema *schema = op->schema;
  if (position < 0) return OPW_NO_INDEX;
  if (schema->takes_any) return position < schema->input_count ? position : schema->input_count - 1;
  if (position >= schema->input_count + schema->attr_count) return OPW_NO_INDEX;
  return op->order ? op->order[position] : position;
}

static opw_status read_named(const opw_schema *schema, const opw_named *named, opw_value *values,
                             opw_error *error) {
  const int attr =
      named->name ? opw_find_entry(schema->definition->attrs, named->name) : OPW_NO_INDEX;
  if (attr == OPW_NO_INDEX || values[schema->input_count + attr].kind) {
    return opw_error_set(error, OPW_INVALID, "%s: attribute '%s' %s", schema->name,
                         named->name ? named->name : "",
                         attr == OPW_NO_INDEX ? "is not declared" : "is given twice");
  }
  values[schema->input_count + attr] = named->value;
  return OPW_OK;
}

static opw_dtype scalar_type(const opw_schema *schema, const opw_operand *scalar,
                             const opw_value *values) {
  if (scalar->type_variable == OPW_NO_INDEX) return scalar->dtype;
  return opw_type_given(scalar, opw_type_in_call(schema, values, scalar->type_variable));
}

static opw_status read_scalar(const opw_schema *schema, int input, opw_call_args *out,
                              opw_error *error) {
  const opw_value given = out->values[input];
  const opw_dtype dtype = scalar_type(schema, &schema->inputs[input], out->values);
  opw_slot number = {given.integer};
  if (opw_dtype_is_real(dtype) || opw_dtype_is_complex(dtype)) {
    number.real = given.kind == OPW_FLOAT ? given.real : (double)given.integer;
  } else {
    int64_t least = 0;
    int64_t most = 0;
    opw_integer_limits(dtype, &least, &most);
    if (given.kind == OPW_FLOAT || given.integer < least || given.integer > most) {
      return opw_error_set(error, OPW_INVALID, "%s: %s is %s, which cannot hold this %s",
                           schema->name, schema->inputs[input].entry->name, opw_dtype_name(dtype),
                           opw_kind_name(given.kind));
    }
  }
  out->values[input] = opw_dense(dtype, 0, NULL, out->scalars[input]);
  opw_write_element(&out->values[input].tensor, 0, number);
  return OPW_OK;
}

opw_status opw_read_request(const opw_op *op, const opw_request *request, opw_call_args *out,
                            opw_error *error) {
  const opw_schema *schema = op->schema;
  const int total = schema->input_count + schema->attr_count;
  const int room = schema->takes_any ? schema->input_count - 1 : total;
  const opw_values given = request->args;
  if (given.count > room && !schema->takes_any) {
    return opw_error_set(error, OPW_INVALID, "%s: got %d arguments, but takes at most %d",
                         schema->name, given.count, total);
  }
  for (int i = 0; i < total; i++) {
    opw_value *value = &out->values[op->order ? op->order[i] : i];
    value->kind = OPW_NONE;
    if (i < given.count && i < room) *value = given.items[i];
  }
  if (schema->takes_any) {
    out->values[room] =
        given.count > room ? opw_list(given.items + room, given.count - room) : opw_list(NULL, 0);
  }
  for (int i = 0; i < request->attrs.count; i++)
    OPW_TRY(read_named(schema, &request->attrs.items[i], out->values, error));
  for (int i = 0; i < schema->input_count; i++) {
    const opw_kind kind = out->values[i].kind;
    if (kind >= OPW_INT && kind <= OPW_FLAG && opw_is_scalar(&schema->inputs[i]))
      OPW_TRY(read_scalar(schema, i, out, error));
  }
  return OPW_OK;
}

const opw_value *opw_with_unknowns(opw_scope *scope, const opw_value *values, int64_t count,
                                   int depth) {
  opw_value *copies = OPW_NEW(scope, opw_value, count);
  for (int64_t i = 0; i < count; i++) {
    opw_value *copy = &copies[i];
    copy->kind = values[i].kind;
    if (copy->kind) *copy = values[i];
    if (copy->kind == OPW_LIST && depth <= OPW_MAX_LIST_DEPTH) {
      copy->list.values = opw_with_unknowns(scope, copy->list.values, copy->list.count, depth + 1);
    }
    if (copy->kind != OPW_TENSOR || !opw_is_sane(&copy->tensor) || copy->tensor.rank < 0) continue;
    int64_t *shape = OPW_NEW(scope, int64_t, copy->tensor.rank);
    for (int axis = 0; axis < copy->tensor.rank; axis++) {
      shape[axis] = copy->tensor.shape[axis] < 0 ? OPW_UNKNOWN : copy->tensor.shape[axis];
    }
    copy->tensor.shape = shape;
  }
  return copies;
}

void opw_hide_symbols(const opw_value *values, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    opw_tensor view;
    if (values[i].kind == OPW_LIST) opw_hide_symbols(values[i].list.values, values[i].list.count);
    if (!opw_as_tensor(&values[i], &view)) continue;
    for (int axis = 0; axis < view.rank; axis++) {
      if (view.shape[axis] < 0) ((int64_t *)view.shape)[axis] = OPW_UNKNOWN_SIZE;
    }
  }
}
