#include "build/exact_name.h"

#include <nettle/sha2.h>

#include "base/file.h"
#include "build/gpu_kernels.h"
#include "build/mentions.h"
#include "build/recipe.h"

static void add_bytes(struct sha256_ctx *hash, opw_bytes bytes) {
  sha256_update(hash, bytes.size, (const uint8_t *)bytes.data);
  sha256_update(hash, 1, (const uint8_t *)"");
}

/* One that is named from the root is the machine's, and not the project's. */
static opw_words own_header_folders(opw_scope *scope, const opw_project *project) {
  opw_words named = {0};
  for (int i = 0; i < project->include.count; i++)
    OPW_ADD(scope, &named, project->include.items[i].rule);
  for (int i = 0; i < project->cflags.count; i++) {
    const char *flag = project->cflags.items[i].rule;
    if (!opw_starts_with(flag, "-I")) continue;
    const bool is_apart = !flag[2] && i + 1 < project->cflags.count;
    OPW_ADD(scope, &named, is_apart ? project->cflags.items[++i].rule : flag + 2);
  }
  opw_words own = {0};
  for (int i = 0; i < named.count; i++) {
    if (*named.items[i] != '/') OPW_ADD(scope, &own, named.items[i]);
  }
  return own;
}

static void add_source(opw_scope *scope, struct sha256_ctx *hash, opw_words folders,
                       const char *path) {
  const opw_words files = path ? opw_with_included_files(scope, path, folders) : (opw_words){0};
  for (int i = 0; i < files.count; i++)
    add_bytes(hash, opw_read_file(scope, files.items[i], SIZE_MAX / 2));
}

const char *opw_exact_library_name(opw_scope *scope, const opw_project *project) {
  struct sha256_ctx hash;
  sha256_init(&hash);
  add_bytes(&hash, project->source);
  const opw_words folders = own_header_folders(scope, project);
  for (int i = 0; i < project->library.count; i++) {
    add_source(scope, &hash, folders, opw_kernel_path(scope, project->library.ops[i]));
    add_source(scope, &hash, folders, opw_written_cuda(scope, project->library.ops[i]));
  }
  const opw_words sources = opw_find_sources(scope, ".", project->sources);
  for (int i = 0; i < sources.count; i++) add_source(scope, &hash, folders, sources.items[i]);
  uint8_t digest[4];
  char digits[2 * sizeof digest + 1] = "";
  sha256_digest(&hash, sizeof digest, digest);
  opw_write_hex((opw_bytes){(const char *)digest, sizeof digest}, digits);
  return opw_format(scope, "%s_%s", project->library.name, digits);
}
