#define Py_LIMITED_API 0x030a0000
#include "hosts/numpy/abi.h" /* first, since its names are macros in NumPy */

#include <Python.h>
#include <numpy/arrayobject.h>

#include "check.h"

#define FUNCTION(name, ...) SAME_TYPE(FIELD(opw_py_api, name), &name)
OPW_PY_FUNCTIONS(FUNCTION)

#define OBJECT(name, type, symbol) SAME_TYPE(FIELD(opw_py_api, name), &symbol)
OPW_PY_OBJECTS(OBJECT)

EQUAL(sizeof(py_head), sizeof(PyObject))
SAME_PLACE(py_head, PyObject, ob_type)
EQUAL(sizeof(py_method), sizeof(PyMethodDef))
SAME_PLACE(py_method, PyMethodDef, ml_name)
SAME_PLACE(py_method, PyMethodDef, ml_meth)
SAME_PLACE(py_method, PyMethodDef, ml_flags)
SAME_TYPE(FIELD(py_method, ml_meth), _PyCFunctionFast)
EQUAL(OPW_PY_FASTCALL, METH_FASTCALL)

/* Each of NumPy's names is a macro that indexes its table. */
#define TEXT(...) #__VA_ARGS__
#define EXPANDED(name) TEXT(name)
#define AT(place, name) EQUAL(__builtin_strstr(EXPANDED(name), "[" #place "]") != NULL, 1)
#define TABLE_FUNCTION(place, name, result, ...) \
  AT(place, name) SAME_TYPE(result (*)(__VA_ARGS__), &name)
OPW_NP_FUNCTIONS(TABLE_FUNCTION)
#define TABLE_TYPE(place, name, theirs) AT(place, theirs) SAME_TYPE(py_type *, &theirs)
OPW_NP_TYPES(TABLE_TYPE)

SAME_PLACE(np_array, PyArrayObject_fields, data)
SAME_PLACE(np_array, PyArrayObject_fields, nd)
SAME_PLACE(np_array, PyArrayObject_fields, dimensions)
SAME_PLACE(np_array, PyArrayObject_fields, strides)
SAME_PLACE(np_array, PyArrayObject_fields, descr)
SAME_PLACE(np_array, PyArrayObject_fields, flags)
EQUAL(OPW_NP_C_CONTIGUOUS, NPY_ARRAY_C_CONTIGUOUS)
EQUAL(OPW_NP_WRITEABLE, NPY_ARRAY_WRITEABLE)
EQUAL(NPY_ABI_VERSION <= OPW_NP_NEWEST_ABI, 1)
