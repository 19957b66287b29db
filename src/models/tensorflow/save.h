/* Writes a SavedModel again, with another graph. */
#ifndef OPW_MODELS_TENSORFLOW_SAVE_H
#define OPW_MODELS_TENSORFLOW_SAVE_H

#include "proto/edits.h"

/* With a copy of the other files in `folder`. */
void opw_tf_save_folder(opw_scope *scope, opw_spliced model, const char *folder, const char *out);

#endif
