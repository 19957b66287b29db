/* An operator as a built-in function of Python, which takes every argument by position. */
#include "hosts/module/module.h"
#include "hosts/numpy/frame.h"

/* The package calls these two with the GIL held, and they are frozen. The first gives false if this
 * Python or NumPy has another ABI; otherwise the second gives the function for a tuple of frame.h.
 */
OPW_EXPORT bool opwright_numpy_open(py_object *numpy_capsule);
OPW_EXPORT py_object *opwright_numpy_bind(py_object *binding);

static py_object *new_none(void) {
  opw_py.Py_IncRef(opw_py.none);
  return opw_py.none;
}

static py_object *new_array(const opw_numpy_frame *f, opw_tensor *tensor) {
  np_dtype *dtype = (np_dtype *)opw_numpy_dtype_of(f, tensor->dtype);
  if (!dtype) return NULL;
  intptr_t strides[OPW_MAX_RANK];
  for (int i = 0; tensor->strides && i < tensor->rank; i++) /* an axis of 1 may have any stride */
    strides[i] = tensor->shape[i] > 1 ? tensor->strides[i] * opw_dtypes[tensor->dtype].size
                                      : opw_dtypes[tensor->dtype].size;
  py_object *array =
      opw_py.PyArray_NewFromDescr(opw_py.array_type, dtype, tensor->rank, tensor->shape,
                                  tensor->strides ? strides : NULL, NULL, 0, NULL);
  if (array) tensor->data = ((np_array *)array)->data;
  return array;
}

static bool add_result(opw_numpy_frame *f, opw_result result, opw_tensor *tensor) {
  py_object *made = result.absent ? new_none() : new_array(f, tensor);
  if (!made) return false;
  if (!f->schema->outputs[result.operand].several) {
    f->results[result.operand] = made;
    return true;
  }
  const bool added = !opw_py.PyList_Append(f->results[result.operand], made);
  opw_py.Py_DecRef(made);
  return added;
}

/* The rest of a call runs without the GIL, since even one on a few elements may take long. */
static opw_status allocate(void *self, opw_result result, opw_tensor *tensor, opw_error *error) {
  opw_numpy_frame *f = self;
  opw_py.PyEval_RestoreThread(f->thread);
  const bool added = add_result(f, result, tensor);
  f->thread = opw_py.PyEval_SaveThread();
  return added ? OPW_OK : opw_no_memory(error);
}

static py_object *tuple_of(py_object *const *items, ssize_t count) {
  py_object *tuple = opw_py.PyTuple_New(count);
  for (ssize_t i = 0; tuple && i < count; i++) {
    opw_py.Py_IncRef(items[i]);
    opw_py.PyTuple_SetItem(tuple, i, items[i]);
  }
  return tuple;
}

static py_object *run(opw_numpy_frame *f, const opw_op *op) {
  const int count = f->schema->output_count;
  for (int i = 0; i < count; i++) {
    if (f->schema->outputs[i].several && !(f->results[i] = opw_py.PyList_New(0))) return NULL;
  }
  const opw_pool *pool = opw_py.PyLong_AsVoidPtr(opw_numpy_bound(f, OPW_NUMPY_POOL));
  opw_host host = opw_functional_host(f, allocate, *pool);
  host.functional = false;
  host.takes_strides = true;
  f->thread = opw_py.PyEval_SaveThread();
  const opw_status status = opw_call(op, f->args, &host, &f->error);
  opw_py.PyEval_RestoreThread(f->thread);
  if (OPW_UNLIKELY(status)) {
    if (opw_py.PyErr_Occurred()) return NULL; /* NumPy's own, from making a result */
    return opw_py.PyObject_CallFunction(opw_numpy_bound(f, OPW_NUMPY_FAIL), "iy", (int)status,
                                        f->error.message);
  }
  if (count != 1) return count ? tuple_of(f->results, count) : new_none();
  opw_py.Py_IncRef(f->results[0]);
  return f->results[0];
}

static py_object *decline(const opw_numpy_frame *f, py_object *const *given, ssize_t count) {
  py_object *arguments = opw_py.PyErr_Occurred() ? NULL : tuple_of(given, count);
  if (!arguments) return NULL;
  py_object *returned =
      opw_py.PyObject_CallObject(opw_numpy_bound(f, OPW_NUMPY_GENERAL), arguments);
  opw_py.Py_DecRef(arguments);
  return returned;
}

static py_object *call(py_object *binding, py_object *const *given, ssize_t count) {
  opw_numpy_frame f;
  f.binding = binding;
  f.references = NULL;
  const opw_op *op = /* the package has opened the library */
      opw_module_ops(&f.error) + opw_py.PyLong_AsLong(opw_numpy_bound(&f, OPW_NUMPY_INDEX));
  const opw_schema *schema = f.schema = op->schema;
  if (schema->takes_any || schema->gives_any || count != schema->input_count + schema->attr_count)
    return decline(&f, given, count);
  opw_workspace_open(&f.memory);
  for (int i = 0; i < schema->output_count; i++) f.results[i] = NULL;
  py_object *returned =
      opw_numpy_take_arguments(&f, given) ? run(&f, op) : decline(&f, given, count);
  for (int i = 0; i < schema->output_count; i++) opw_py.Py_DecRef(f.results[i]);
  opw_numpy_release_arguments(&f);
  opw_workspace_close(&f.memory);
  return returned;
}

bool opwright_numpy_open(py_object *numpy_capsule) { return opw_py_find(numpy_capsule); }

py_object *opwright_numpy_bind(py_object *binding) {
  static py_method method = {"call", call, OPW_PY_FASTCALL};
  return opw_py.PyCFunction_NewEx((struct PyMethodDef *)&method, binding, NULL);
}
