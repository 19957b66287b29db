/* The package knows the types. Its answers are kept, since asking costs a fifth of a small call. */
#include "hosts/numpy/frame.h"

static py_object *latest_asked[OPW_DTYPE_COUNT], *of_results[OPW_DTYPE_COUNT];

static void keep(py_object **place, py_object *reference) {
  py_object *before = *place;
  *place = reference;
  opw_py.Py_DecRef(before);
}

opw_dtype opw_numpy_code_of(const opw_numpy_frame *frame, py_object *dtype) {
  for (int code = 0; code < OPW_DTYPE_COUNT; code++) {
    if (latest_asked[code] == dtype) return (opw_dtype)code;
  }
  py_object *answer =
      opw_py.PyObject_CallFunctionObjArgs(opw_numpy_bound(frame, OPW_NUMPY_CODE_OF), dtype, NULL);
  if (!answer) return OPW_UNKNOWN_TYPE;
  const long code = opw_py.PyLong_AsLong(answer);
  opw_py.Py_DecRef(answer);
  if (!opw_dtype_is_known((uint64_t)code)) return OPW_UNKNOWN_TYPE;
  opw_py.Py_IncRef(dtype);
  keep(&latest_asked[code], dtype);
  return (opw_dtype)code;
}

py_object *opw_numpy_dtype_of(const opw_numpy_frame *frame, opw_dtype code) {
  if (OPW_UNLIKELY(!of_results[code])) {
    py_object *answer =
        opw_py.PyObject_CallFunction(opw_numpy_bound(frame, OPW_NUMPY_DTYPE_OF), "i", (int)code);
    if (!answer) return NULL;
    keep(&of_results[code], answer);
  }
  opw_py.Py_IncRef(of_results[code]);
  return of_results[code];
}
