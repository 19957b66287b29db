/* The compiler commands that make a library. Paths are relative to the project. */
#ifndef OPW_BUILD_RECIPE_H
#define OPW_BUILD_RECIPE_H

#include "build/commands.h"
#include "build/helpers.h"
#include "build/kernels.h"

#define OPW_HEADERS "build/include"
#define OPW_SDK "build/sdk"
#define OPW_SONAMES OPW_OBJECTS "/sonames"
#define OPW_TABLES OPW_OBJECTS "/tables.c"
#define OPW_NAME_PROBE OPW_OBJECTS "/names.c"

typedef struct {
  opw_words compiler;
  opw_command *compiles; /* the name probe, the tables, then the user's files */
  int count;
  opw_command link;
  opw_helpers helpers;
  opw_helpers aliased;    /* those that need a link in OPW_SONAMES, having none of their own */
  opw_bytes cuda_choices; /* empty without CUDA */
} opw_recipe;

enum { OPW_GENERATED_SOURCES = 2 };

typedef struct opw_recipe_writer opw_recipe_writer;

/* Reads CC, CPPFLAGS, CFLAGS, LDFLAGS, NVCC and NVCCFLAGS. This and the next two raise if a file
 * that the project names is missing. */
opw_recipe_writer *opw_begin_recipe(opw_scope *scope, const opw_project *project, bool cuda);

/* The flags that include a kernel's header from this folder, if its own text does not. */
opw_words opw_implied_header(opw_scope *scope, const opw_schema *schema, const char *headers);

/* Preprocesses a kernel for the compiler of plain ones. */
opw_command opw_reading_command(opw_recipe_writer *w, const opw_schema *schema);

opw_recipe opw_finish_recipe(opw_recipe_writer *w, const opw_kernel_files *kernels);

/* The files of `build: sources:`, as seen from the project's folder. */
opw_words opw_find_sources(opw_scope *scope, const char *folder, opw_entries patterns);

/* Split as a shell would. */
opw_words opw_words_of_variable(opw_scope *scope, const char *variable);

/* compile_commands.json, with one entry for each of the user's files. */
opw_bytes opw_compile_database(opw_scope *scope, const opw_recipe *recipe);

#endif
