/* Registering operators, and finding them. Every function here may be called on any thread. */
#ifndef OPWRIGHT_REGISTRY_H
#define OPWRIGHT_REGISTRY_H

#include "opwright/definition.h"

/* A set of operators, by name. Wherever a function takes a registry, NULL means the process's own,
 * which OPW_REGISTER fills and which is never freed. */
typedef struct opw_registry opw_registry;
/* A registered operator. It never changes, and lasts as long as its registry. */
typedef struct opw_op opw_op;

/* An operator that is defined in C: a schema, and one kernel for all of its element types. */
typedef struct {
  /* Its name may be "library::operator". If it declares no inputs and no outputs, the operator
   * takes and gives `any`. */
  opw_definition schema;
  opw_kernel *kernel; /* NULL for a schema that is only asked about */
  const char *guid;   /* a vendor's name for the kernel; only kept */
  /* Fills the kernel's parameter struct, which starts zeroed, once for each call. */
  opw_status (*pack_params)(const opw_context *ctx, void *params);
  size_t params_size;
  /* The order of arguments by position, if it is not the inputs and then the attributes. */
  opw_names order;
} opw_descriptor;

/* Makes an empty registry, which you free with opw_registry_free. The result is NULL if there is no
 * memory. */
OPW_API opw_registry *opw_registry_new(void);

/* Frees a registry and its operators. No thread may still use them, or a graph or prepared call
 * that was made from them. It does nothing with NULL. */
OPW_API void opw_registry_free(opw_registry *registry);

/* Adds an operator. It fails if the schema has a fault, or if the name is taken. The descriptor is
 * copied, but what it points to must last as long as the registry. */
OPW_API opw_status opw_register(opw_registry *registry, const opw_descriptor *descriptor,
                                opw_error *error);

/* Adds an operator to the process's registry when the program or shared library loads. Write it at
 * file scope, with an identifier that is unique in the file and then the descriptor's fields:
 * `OPW_REGISTER(topk, .schema = {...}, .kernel = ...);`. It cannot return an error, so opw_find
 * reports any when it is asked for that name. A shared library that uses it must not be
 * unloaded. */
#define OPW_REGISTER(id, ...)                                        \
  static const opw_descriptor opw_descriptor_##id = {__VA_ARGS__};   \
  __attribute__((constructor)) static void opw_register_##id(void) { \
    opw_register_on_load(&opw_descriptor_##id, __FILE__, __LINE__);  \
  }                                                                  \
  extern int opw_registered_##id

/* OPW_REGISTER calls this. It is opw_register for the process's registry, except that it keeps any
 * error for opw_find to report. */
OPW_API void opw_register_on_load(const opw_descriptor *descriptor, const char *file, int line);

/* Adds the operators of a library that `opwright build` made, each as "library::operator". If it
 * fails, it adds none of them. Loading the same file again does nothing, and the file is never
 * unloaded. An operator that needs a later release of opwright is left out, and opw_find says
 * so. */
OPW_API opw_status opw_load_library(opw_registry *registry, const char *path, opw_error *error);

/* Finds an operator by its whole name, such as "library::operator". If there is none, it returns
 * NULL and says why in `error`, which here may be NULL. A look-up that succeeds takes no lock. */
OPW_API const opw_op *opw_find(opw_registry *registry, const char *name, opw_error *error);

/* Writes up to `room` operators to `out_ops`, in the order in which they were registered, and
 * returns how many the registry has. With a `room` of 0, `out_ops` may be NULL. */
OPW_API size_t opw_list_ops(opw_registry *registry, const opw_op **out_ops, size_t room);

#endif
