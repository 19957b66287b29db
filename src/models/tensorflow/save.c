#include "models/tensorflow/save.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/output.h"
#include "models/model.h"

enum { DEEPEST_FOLDER = 16 };

/* Links are followed, since caches keep a model as links to its files. */
static void copy_folder(opw_scope *scope, opw_outputs *outputs, const char *from, const char *to,
                        const char *out, int depth) {
  if (depth > DEEPEST_FOLDER)
    opw_raise(scope, OPW_NOWHERE, "its folders are more than %d deep, at %s", DEEPEST_FOLDER, from);
  const opw_words names = opw_list_folder(scope, from);
  opw_output_folder(outputs, to);
  for (int i = 0; i < names.count; i++) {
    const char *source = opw_path(scope, from, names.items[i]);
    const char *copy = opw_path(scope, to, names.items[i]);
    /* The fingerprint is of the old graph, and TensorFlow does without one. */
    if (!depth && opw_is_among(names.items[i], OPW_SAVED_MODEL " fingerprint.pb")) continue;
    if (opw_starts_with(names.items[i], OPW_PARTIAL_PREFIX)) continue;
    struct stat about;
    if (stat(source, &about)) opw_raise_system(scope, source, "read it");
    if (S_ISREG(about.st_mode)) opw_output_copy(outputs, copy, source);
    if (S_ISDIR(about.st_mode) && !opw_same_file(source, out))
      copy_folder(scope, outputs, source, copy, out, depth + 1);
  }
}

/* The graph comes last, since it is what makes a folder a SavedModel. */
void opw_tf_save_folder(opw_scope *scope, opw_spliced model, const char *folder, const char *out) {
  size_t length = strlen(out);
  while (length > 1 && out[length - 1] == '/') length--;
  out = opw_copy(scope, out, length);
  if (opw_exists(out) && (!opw_is_folder(out) || opw_list_folder(scope, out).count))
    opw_raise(scope, OPW_NOWHERE,
              "%s exists; a SavedModel is written to a new folder, or an empty one", out);
  opw_outputs *outputs = opw_begin_outputs(scope, OPW_FOLDER_MODE);
  opw_only_add(outputs, (opw_words){0}, NULL, "choose a new folder");
  copy_folder(scope, outputs, folder, out, out, 0);
  opw_output_filled(outputs, opw_path(scope, out, OPW_SAVED_MODEL), opw_write_spliced, &model);
  opw_commit_outputs(outputs);
}
