/* Registering operators, and finding them. Every function here may be called on any thread. */
#ifndef OPWRIGHT_REGISTRY_H
#define OPWRIGHT_REGISTRY_H

#include "opwright/definition.h"

typedef struct opw_registry opw_registry;
/* A registered operator. It never changes, and lasts as long as its registry. */
typedef struct opw_op opw_op;

typedef struct {
  /* Its name may be "library::operator". With no inputs and no outputs, it takes and gives `any`.
   */
  opw_definition schema;
  opw_kernel *kernel; /* NULL for a schema that is only asked about */
  const char *guid;   /* a vendor's name for the kernel; only kept */
  /* Fills the kernel's parameter struct, which starts zeroed, once for each call. */
  opw_status (*pack_params)(const opw_context *ctx, void *params);
  size_t params_size;
  /* The order of arguments by position, if it is not the inputs and then the attributes. */
  opw_names order;
} opw_descriptor;

/* Wherever a registry is asked for, NULL is the process's own, which OPW_REGISTER fills. */
OPW_API opw_registry *opw_registry_new(void); /* NULL if there is no memory */
OPW_API void opw_registry_free(opw_registry *registry);

/* What the descriptor points to must last as long as the registry. */
OPW_API opw_status opw_register(opw_registry *registry, const opw_descriptor *descriptor,
                                opw_error *error);

/* At file scope: OPW_REGISTER(topk, .schema = {...}, .kernel = ...); registers when the program or
 * library loads. Nothing can be returned then, so opw_find gives any error. */
#define OPW_REGISTER(id, ...)                                        \
  static const opw_descriptor opw_descriptor_##id = {__VA_ARGS__};   \
  __attribute__((constructor)) static void opw_register_##id(void) { \
    opw_register_on_load(&opw_descriptor_##id, __FILE__, __LINE__);  \
  }                                                                  \
  extern int opw_registered_##id
OPW_API void opw_register_on_load(const opw_descriptor *descriptor, const char *file, int line);

/* Adds all the operators of a library that `opwright build` made, as "library::operator", or none
 * of them. Loading one file again does nothing. If a later release built the library, an operator
 * that needs that release is left out, and opw_find says so. */
OPW_API opw_status opw_load_library(opw_registry *registry, const char *path, opw_error *error);

/* NULL if there is no such operator. `error` may be NULL. Finding one takes no lock. */
OPW_API const opw_op *opw_find(opw_registry *registry, const char *name, opw_error *error);

/* Gives the first `room` operators, in the order of registering, and returns how many there are. */
OPW_API size_t opw_list_ops(opw_registry *registry, const opw_op **out_ops, size_t room);

#endif
