/* Python's usual values as a call's arguments, just as python/opwright/_arguments.py makes them. */
#include "hosts/numpy/frame.h"

struct opw_numpy_reference {
  py_object *object;
  struct opw_numpy_reference *next;
};

static void *borrow(opw_numpy_frame *f, int64_t count, size_t size) {
  void *memory = opw_workspace_add(&f->memory, (size_t)count * size);
  if (!memory) opw_py.PyErr_NoMemory();
  return memory;
}

/* Takes a new reference, or NULL, and keeps it until the call ends. */
static py_object *hold(opw_numpy_frame *f, py_object *object) {
  struct opw_numpy_reference *reference = object ? borrow(f, 1, sizeof *reference) : NULL;
  if (!reference) {
    opw_py.Py_DecRef(object);
    return NULL;
  }
  *reference = (struct opw_numpy_reference){object, f->references};
  f->references = reference;
  return object;
}

void opw_numpy_release_arguments(opw_numpy_frame *frame) {
  for (struct opw_numpy_reference *held = frame->references; held; held = held->next)
    opw_py.Py_DecRef(held->object);
}

/* A tuple of its items, since another thread may change a list. NULL for anything else. */
static py_object *items_of(opw_numpy_frame *f, py_object *given) {
  if (opw_py_type_of(given) == opw_py.tuple_type) return given;
  return opw_py_type_of(given) == opw_py.list_type ? hold(f, opw_py.PySequence_Tuple(given)) : NULL;
}

static void set_list(opw_value *value, opw_kind kind, const void *items, int64_t count) {
  value->kind = kind;
  value->list.items = items;
  value->list.count = count;
}

/* The shape is copied, since another thread may give the array a new one. */
static bool take_array(opw_numpy_frame *f, const np_array *array, opw_value *value) {
  const opw_dtype dtype = opw_numpy_code_of(f, (py_object *)array->descr);
  if (dtype == OPW_UNKNOWN_TYPE) return false;
  const int rank = array->nd;
  int64_t *shape = borrow(f, 2 * (int64_t)rank, sizeof *shape);
  if (!shape) return false;
  for (int i = 0; i < rank; i++) shape[i] = array->dimensions[i];
  opw_set_dense(value, dtype, rank, shape, array->data);
  if (array->flags & OPW_NP_C_CONTIGUOUS) return true;
  int64_t *strides = shape + rank;
  for (int i = 0; i < rank; i++) {
    if (array->strides[i] % opw_dtypes[dtype].size) return false;
    strides[i] = array->strides[i] / opw_dtypes[dtype].size;
  }
  value->tensor.strides = strides;
  return true;
}

static bool take_tensor(opw_numpy_frame *f, py_object *given, bool mut, opw_value *value) {
  if (OPW_UNLIKELY(!opw_py_is_instance(given, opw_py.array_type))) {
    if (mut) return false;
    py_object *array_of = opw_numpy_bound(f, OPW_NUMPY_ARRAY_OF);
    given = hold(f, opw_py.PyObject_CallFunctionObjArgs(array_of, given, NULL));
    if (!given) return false;
  }
  const np_array *array = (const np_array *)given;
  return (!mut || array->flags & OPW_NP_WRITEABLE) && take_array(f, array, value);
}

static bool take_input(opw_numpy_frame *f, const opw_operand *input, py_object *given,
                       opw_value *value) {
  if (!input->several) return take_tensor(f, given, input->mut, value);
  py_object *items = items_of(f, given);
  if (!items) return false;
  const ssize_t count = opw_py.PyTuple_Size(items);
  opw_value *values = borrow(f, count, sizeof *values);
  if (!values) return false;
  for (ssize_t i = 0; i < count; i++) {
    py_object *item = opw_py.PyTuple_GetItem(items, i);
    if (item == opw_py.none || !take_tensor(f, item, input->mut, &values[i])) return false;
  }
  set_list(value, OPW_LIST, values, count);
  return true;
}

static bool read_int(py_object *given, int64_t *out) {
  if (opw_py_type_of(given) != opw_py.int_type) return false;
  int overflow = 0;
  *out = opw_py.PyLong_AsLongLongAndOverflow(given, &overflow);
  return !overflow;
}

static bool read_float(py_object *given, double *out) {
  if (opw_py_type_of(given) == opw_py.float_type) {
    *out = opw_py.PyFloat_AsDouble(given);
    return true;
  }
  int64_t integer = 0;
  if (!read_int(given, &integer)) return false;
  *out = (double)integer;
  return true;
}

static bool take_numbers(opw_numpy_frame *f, bool as_floats, py_object *items, opw_value *value) {
  const ssize_t count = opw_py.PyTuple_Size(items);
  void *numbers = borrow(f, count, sizeof(int64_t));
  if (!numbers) return false;
  for (ssize_t i = 0; i < count; i++) {
    py_object *item = opw_py.PyTuple_GetItem(items, i);
    if (!(as_floats ? read_float(item, (double *)numbers + i)
                    : read_int(item, (int64_t *)numbers + i)))
      return false;
  }
  set_list(value, as_floats ? OPW_FLOATS : OPW_INTS, numbers, count);
  return true;
}

static bool take_plain(opw_numpy_frame *f, opw_kind declared, py_object *given, opw_value *value) {
  const py_type *type = opw_py_type_of(given);
  if (type == opw_py.bool_type) {
    value->kind = OPW_FLAG;
    value->integer = given == (py_object *)opw_py.yes;
    return true;
  }
  if (type == opw_py.int_type && declared != OPW_FLOAT) {
    value->kind = OPW_INT;
    return read_int(given, &value->integer);
  }
  if (type == opw_py.int_type || type == opw_py.float_type) {
    value->kind = OPW_FLOAT;
    return read_float(given, &value->real);
  }
  if (type == opw_py.str_type) {
    ssize_t size = 0;
    const char *text = opw_py.PyUnicode_AsUTF8AndSize(given, &size);
    set_list(value, OPW_STRING, text, size);
    return text;
  }
  py_object *items = items_of(f, given);
  return items && take_numbers(f, declared == OPW_FLOATS, items, value);
}

static bool take_dtype(const opw_numpy_frame *f, py_object *given, opw_value *value) {
  const py_type *type = opw_py_type_of(given);
  if (type != opw_py.str_type && type != opw_py.type_type &&
      !opw_py_is_instance(given, opw_py.dtype_type))
    return false;
  value->kind = OPW_DTYPE;
  value->integer = opw_numpy_code_of(f, given);
  return value->integer != OPW_UNKNOWN_TYPE;
}

static bool take_attribute(opw_numpy_frame *f, opw_kind declared, py_object *given,
                           opw_value *value) {
  if (declared == OPW_TENSOR) return take_tensor(f, given, false, value);
  if (declared == OPW_DTYPE) return take_dtype(f, given, value);
  if (take_plain(f, declared, given, value)) return true;
  if (opw_py_type_of(given) != opw_py.array_type && !opw_py_is_instance(given, opw_py.scalar_type))
    return false;
  static py_object *tolist;
  if (!tolist) tolist = opw_py.PyUnicode_InternFromString("tolist");
  py_object *plain =
      tolist ? hold(f, opw_py.PyObject_CallMethodObjArgs(given, tolist, NULL)) : NULL;
  return plain && take_plain(f, declared, plain, value);
}

bool opw_numpy_take_arguments(opw_numpy_frame *frame, py_object *const *given) {
  const opw_schema *schema = frame->schema;
  const int inputs = schema->input_count;
  for (int i = 0; i < inputs + schema->attr_count; i++) {
    opw_value *value = &frame->args[i];
    *value = (opw_value){OPW_NONE};
    if (given[i] == opw_py.none) continue;
    if (!(i < inputs ? take_input(frame, &schema->inputs[i], given[i], value)
                     : take_attribute(frame, schema->attrs[i - inputs].kind, given[i], value)))
      return false;
  }
  return true;
}
