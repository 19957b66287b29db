/* opw_torch_gate_is_first as a function of Python's, since ctypes costs more than all the rest of
 * the test. It uses Python's stable ABI, which every process that has the package exports. */
#include <dlfcn.h>

#include "hosts/torch/private.h"

/* A new reference to a function of no arguments, for "library::name", which has a gate. The caller
 * holds the GIL. So does the function, or another thread could register a kernel meanwhile. */
OPW_EXPORT void *opwright_torch_bind_is_first(const char *name);

typedef struct {
  const char *name;
  void *(*function)(void *self, void *unused);
  int flags;
  const char *doc;
} method_definition; /* a PyMethodDef */

enum { NO_ARGUMENTS = 4 }; /* METH_NOARGS */

static struct {
  void *(*new_bool)(long value);
  void *(*new_address)(void *pointer);
  void *(*pointer_of)(void *address);
  void *(*new_function)(method_definition *method, void *self, void *module);
  void (*release)(void *object);
} python;

static void *is_first(void *entry, void *unused) {
  (void)unused;
  return python.new_bool(opw_torch_gate_is_first(python.pointer_of(entry)));
}

void *opwright_torch_bind_is_first(const char *name) {
  static method_definition method = {"is_first", is_first, NO_ARGUMENTS};
  if (!opw_find_symbol(RTLD_DEFAULT, "PyBool_FromLong", (void *)&python.new_bool) ||
      !opw_find_symbol(RTLD_DEFAULT, "PyLong_FromVoidPtr", (void *)&python.new_address) ||
      !opw_find_symbol(RTLD_DEFAULT, "PyLong_AsVoidPtr", (void *)&python.pointer_of) ||
      !opw_find_symbol(RTLD_DEFAULT, "PyCFunction_NewEx", (void *)&python.new_function) ||
      !opw_find_symbol(RTLD_DEFAULT, "Py_DecRef", (void *)&python.release))
    return NULL;
  void *entry = python.new_address(opw_torch_find_operator(name));
  void *function = entry ? python.new_function(&method, entry, NULL) : NULL;
  python.release(entry);
  return function;
}
