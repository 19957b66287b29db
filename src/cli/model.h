/* What the commands that take a model share. */
#ifndef OPW_CLI_MODEL_H
#define OPW_CLI_MODEL_H

#include "runtime/graph/graph.h"

/* Loads the libraries, and then the model, which lasts as long as the scope. */
const opw_graph *opw_open_model(opw_scope *scope, const char *path, opw_words libraries,
                                bool lenient);

/* Splits the NAME=VALUE of an option. Gives the index of the longest of `names` that it starts
 * with. */
int opw_read_assignment(opw_scope *scope, const char *word, const char *what, opw_words names,
                        const char **out_value);

#endif
