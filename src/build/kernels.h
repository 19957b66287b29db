/* A project's kernels as the compiler makes them out, and the operators that are derived from them.
 */
#ifndef OPW_BUILD_KERNELS_H
#define OPW_BUILD_KERNELS_H

#include "compiler/compiler.h"
#include "definitions/ops_yaml.h"

#define OPW_DERIVED "build/derived"
#define OPW_VECTORS "build/vectors"
#define OPW_UNSAFE_MATH "-ffast-math -Ofast -funsafe-math-optimizations"
#define OPW_CHANGING_C                                                \
  "-fwrapv -fno-strict-overflow -ftrapv -fsingle-precision-constant " \
  "-funsigned-char -fsigned-char -frounding-math"

typedef struct {
  const opw_schema *schema;
  const opw_schema *owner; /* whose kernel the user wrote: this one's, unless it is derived */
  const char *source;      /* kernels/<op>.c, or a file in OPW_DERIVED */
  const char *derived;     /* the text of that */
  const char *refusal;     /* why it is not plain for any variant; NULL if it was not looked at */
  c_tokens tokens;
  opw_vectorised *variants; /* NULL unless it has tokens */
  bool wants_gnu;           /* it defines _GNU_SOURCE or the like, before any header */
  opw_words cuda;           /* the file for each variant, if it runs on a GPU in this build */
} opw_kernel_file;

typedef struct {
  opw_project project;    /* with the derived operators, each after the one that it comes from */
  opw_kernel_file *files; /* one for each operator */
  /* If a derivative could not be made: from which kernel, and why. The project then has none. */
  const char *failed, *failure;
  const char *ignored; /* a message, if the user has a file for an operator that is derived */
  const char *flag;    /* of the C compiler's, for which every kernel is left as it is written */
} opw_kernel_files;

const char *opw_kernel_path(opw_scope *scope, const opw_schema *schema);

/* What turns a compiler's command into one that writes a kernel for the reader. */
void opw_add_reading_flags(opw_scope *scope, opw_words *words, const char *sdk);
/* The one header of the system's that the reader cannot use. */
void opw_write_reading_headers(opw_scope *scope, const char *sdk);

/* The first of the C compiler's flags that is one of these words, or NULL. */
const char *opw_flag_among(opw_scope *scope, const opw_project *project, const char *words);

/* Whether its kernel has to be preprocessed, for the CPU. */
bool opw_is_read(opw_scope *scope, const opw_project *project, const opw_schema *schema);

/* `preprocessed` has a path for each operator, or NULL. The project is the working directory, and
 * `folder` is how the user sees that. */
opw_kernel_files opw_read_kernels(opw_scope *scope, const opw_project *project, const char *folder,
                                  const char *const *preprocessed);

/* Whether any variant is made into vector code. */
bool opw_has_vectors(const opw_kernel_file *file);

/* NULL if that variant is compiled as it is written. */
const char *opw_vector_path(opw_scope *scope, const opw_kernel_file *file, int variant);

/* Writes the derived kernels and the vector code, and removes any that are left from before. */
void opw_write_kernels(opw_scope *scope, const opw_kernel_files *kernels);

#endif
