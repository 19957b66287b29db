/* The part of CPython's stable ABI that the adapter uses, as of 3.10, and of the ABI that NumPy 1
 * and 2 share. */
#ifndef OPW_HOSTS_NUMPY_ABI_H
#define OPW_HOSTS_NUMPY_ABI_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Handles keep their hosts' struct tags, so that a test can hold each signature to the real one. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
typedef struct _object py_object;
typedef struct _typeobject py_type;
typedef struct _longobject py_int;
typedef struct _ts py_thread;
typedef struct _PyArray_Descr np_dtype;
/* NOLINTEND(bugprone-reserved-identifier) */
struct PyMethodDef;

/* In a build that has the GIL. */
typedef struct {
  ssize_t ob_refcnt;
  py_type *ob_type;
} py_head;

enum { OPW_PY_FASTCALL = 0x80 };

typedef struct {
  const char *ml_name;
  py_object *(*ml_meth)(py_object *self, py_object *const *args, ssize_t count);
  int ml_flags;
  const char *ml_doc;
} py_method;

enum { OPW_NP_C_CONTIGUOUS = 1, OPW_NP_WRITEABLE = 0x400, OPW_NP_NEWEST_ABI = 0x02000000 };

/* How an array starts. */
typedef struct {
  py_head ob_base;
  char *data;
  int nd;
  intptr_t *dimensions, *strides;
  py_object *base;
  np_dtype *descr;
  int flags;
} np_array;

/* name, result, parameters */
#define OPW_PY_FUNCTIONS(X)                                                         \
  X(Py_IncRef, void, py_object *)                                                   \
  X(Py_DecRef, void, py_object *)                                                   \
  X(PyErr_Occurred, py_object *, void)                                              \
  X(PyErr_NoMemory, py_object *, void)                                              \
  X(PyEval_SaveThread, py_thread *, void)                                           \
  X(PyEval_RestoreThread, void, py_thread *)                                        \
  X(PyCFunction_NewEx, py_object *, struct PyMethodDef *, py_object *, py_object *) \
  X(PyCapsule_GetPointer, void *, py_object *, const char *)                        \
  X(PyType_IsSubtype, int, py_type *, py_type *)                                    \
  X(PyObject_CallFunction, py_object *, py_object *, const char *, ...)             \
  X(PyObject_CallFunctionObjArgs, py_object *, py_object *, ...)                    \
  X(PyObject_CallMethodObjArgs, py_object *, py_object *, py_object *, ...)         \
  X(PyObject_CallObject, py_object *, py_object *, py_object *)                     \
  X(PyLong_AsLongLongAndOverflow, long long, py_object *, int *)                    \
  X(PyLong_AsLong, long, py_object *)                                               \
  X(PyLong_AsVoidPtr, void *, py_object *)                                          \
  X(PyFloat_AsDouble, double, py_object *)                                          \
  X(PyUnicode_InternFromString, py_object *, const char *)                          \
  X(PyUnicode_AsUTF8AndSize, const char *, py_object *, ssize_t *)                  \
  X(PySequence_Tuple, py_object *, py_object *)                                     \
  X(PyTuple_New, py_object *, ssize_t)                                              \
  X(PyTuple_Size, ssize_t, py_object *)                                             \
  X(PyTuple_GetItem, py_object *, py_object *, ssize_t)                             \
  X(PyTuple_SetItem, int, py_object *, ssize_t, py_object *)                        \
  X(PyList_New, py_object *, ssize_t)                                               \
  X(PyList_Append, int, py_object *, py_object *)

/* our name, type, symbol */
#define OPW_PY_OBJECTS(X)              \
  X(none, py_object, _Py_NoneStruct)   \
  X(yes, py_int, _Py_TrueStruct)       \
  X(bool_type, py_type, PyBool_Type)   \
  X(int_type, py_type, PyLong_Type)    \
  X(float_type, py_type, PyFloat_Type) \
  X(str_type, py_type, PyUnicode_Type) \
  X(list_type, py_type, PyList_Type)   \
  X(tuple_type, py_type, PyTuple_Type) \
  X(type_type, py_type, PyType_Type)

/* NumPy exports a table. Place, name, result, parameters. */
#define OPW_NP_FUNCTIONS(X)                                                              \
  X(0, PyArray_GetNDArrayCVersion, unsigned, void)                                       \
  X(94, PyArray_NewFromDescr, py_object *, py_type *, np_dtype *, int, const intptr_t *, \
    const intptr_t *, void *, int, py_object *)

/* place, our name, NumPy's */
#define OPW_NP_TYPES(X)               \
  X(2, array_type, PyArray_Type)      \
  X(3, dtype_type, PyArrayDescr_Type) \
  X(10, scalar_type, PyGenericArrType_Type)

#define OPW_PY_FUNCTION(name, result, ...) result (*name)(__VA_ARGS__);
#define OPW_PY_OBJECT(name, type, symbol) type *name;
#define OPW_NP_FUNCTION(place, name, result, ...) result (*name)(__VA_ARGS__);
#define OPW_NP_TYPE(place, name, theirs) py_type *name;

typedef struct {
  OPW_PY_FUNCTIONS(OPW_PY_FUNCTION)
  OPW_PY_OBJECTS(OPW_PY_OBJECT)
  OPW_NP_FUNCTIONS(OPW_NP_FUNCTION)
  OPW_NP_TYPES(OPW_NP_TYPE)
} opw_py_api;

extern opw_py_api opw_py;

static inline py_type *opw_py_type_of(const py_object *object) {
  return ((const py_head *)object)->ob_type;
}

static inline bool opw_py_is_instance(const py_object *object, py_type *type) {
  return opw_py_type_of(object) == type || opw_py.PyType_IsSubtype(opw_py_type_of(object), type);
}

/* Fills opw_py. False if this Python or NumPy has another ABI. */
bool opw_py_find(py_object *numpy_capsule);

#endif
