/* What the readers of torch schemas share: from lines, from C++ and from Python. */
#ifndef OPW_DEFINITIONS_TORCH_READ_H
#define OPW_DEFINITIONS_TORCH_READ_H

#include "definitions/code/constants.h"
#include "definitions/torch_schema.h"

/* Starts zeroed, but for its import and its constants' scope. */
typedef struct {
  opw_import *import;
  opw_constants constants;
  opw_table names, declared;
} opw_torch_reader;

/* A torch::Library. */
typedef struct {
  const char *name;     /* NULL if the file does not say */
  const char *spelling; /* which tells one with no name from another */
} opw_torch_library;

/* A job of opw_import_one calls this. `library` is NULL for a list of schemas, where one name may
 * have several. */
void opw_read_torch_schema(opw_torch_reader *r, const char *text, opw_place at,
                           const opw_torch_library *library, bool stateful);

/* Names the operator whose schema is the argument at `first`, in case that cannot be read. */
void opw_expect_torch_schema(opw_torch_reader *r, const opw_code_token *first);

/* Whether the call whose bracket is `open` has a tag or an option that means `stateful:`. */
bool opw_says_stateful(const opw_torch_reader *r, const opw_code_token *open);

/* The schema, after its name, that torch.library.custom_op infers for the Python function whose
 * name is `function`. `mutated` is the value of mutates_args, or NULL. */
const char *opw_infer_torch_schema(const opw_constants *constants, const opw_code_token *function,
                                   const opw_code_token *mutated);

#endif
