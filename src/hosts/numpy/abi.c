#include "hosts/numpy/abi.h"

#include <dlfcn.h>
#include <string.h>

#include "hosts/module/module.h"

opw_py_api opw_py;

bool opw_py_find(py_object *numpy_capsule) {
#define FIND_FUNCTION(name, ...) \
  if (!opw_find_symbol(RTLD_DEFAULT, #name, (void *)&opw_py.name)) return false;
  OPW_PY_FUNCTIONS(FIND_FUNCTION)
#define FIND_OBJECT(name, type, symbol) \
  if (!opw_find_symbol(RTLD_DEFAULT, #symbol, (void *)&opw_py.name)) return false;
  OPW_PY_OBJECTS(FIND_OBJECT)
  void *const *table = (void *const *)opw_py.PyCapsule_GetPointer(numpy_capsule, NULL);
  if (!table) return false;
#define TAKE(place, name, ...) \
  memcpy((void *)&opw_py.name, (const void *)&table[place], sizeof *table);
  OPW_NP_FUNCTIONS(TAKE)
  OPW_NP_TYPES(TAKE)
  return opw_py.PyArray_GetNDArrayCVersion() <= OPW_NP_NEWEST_ABI;
}
