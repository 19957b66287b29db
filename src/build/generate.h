/* The C that `opwright build` writes. */
#ifndef OPW_BUILD_GENERATE_H
#define OPW_BUILD_GENERATE_H

#include "build/kernels.h"

/* Raises unless every operator has what a kernel needs, and names that C and the hosts can take. */
void opw_check_buildable(opw_scope *scope, const opw_library *library);

/* Why an identifier cannot name a library; NULL if it can. */
const char *opw_library_name_fault(const char *name);

/* Source that fails to compile, at the line in ops.yaml, if the system's headers have taken a name.
 * Only the compiler can know that. */
opw_bytes opw_generate_name_probe(opw_scope *scope, const opw_library *library);

opw_bytes opw_generate_header(opw_scope *scope, const opw_schema *schema);
opw_bytes opw_generate_tables(opw_scope *scope, const opw_kernel_files *kernels, bool cuda);

/* One line for each function that the definition names, so that the compiler checks its type. */
const char *opw_callback_declarations(opw_scope *scope, const opw_definition *op);

/* "T = f32, I = i64" with ", " as the separator and " = " as the link; no link leaves out names. */
const char *opw_variant_text(opw_scope *scope, const opw_schema *schema, int variant,
                             const char *link, const char *separator);

/* The function that one copy of a kernel defines. `level` is an instruction set's name, or "cuda".
 */
const char *opw_kernel_symbol(opw_scope *scope, const opw_schema *schema, int variant,
                              const char *level);

#endif
