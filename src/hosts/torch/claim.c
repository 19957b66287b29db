#include "hosts/torch/claim.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>

#include "hosts/module/module.h"

/* Shared between libraries, so the layout is part of library format 1. */
typedef struct claim {
  struct claim *next;
  const char *name, *path;
  const void *build_id;
  size_t build_id_size;
} claim;

OPW_SHARED_POINTER(claim, opwright_torch_claims);

static size_t padded(size_t size) { return (size + 3) / 4 * 4; }

static void find_build_id(const char *base, claim *own) {
  const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)base;
  const ElfW(Phdr) *segments = (const ElfW(Phdr) *)(base + header->e_phoff);
  for (const ElfW(Phdr) *segment = segments; segment < segments + header->e_phnum; segment++) {
    for (size_t at = 0; segment->p_type == PT_NOTE && at < segment->p_memsz;) {
      const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(base + segment->p_vaddr + at);
      if (note->n_type == NT_GNU_BUILD_ID) {
        own->build_id = (const char *)(note + 1) + padded(note->n_namesz);
        own->build_id_size = note->n_descsz;
      }
      at += sizeof *note + padded(note->n_namesz) + padded(note->n_descsz);
    }
  }
}

static bool same_build(const claim *a, const claim *b) {
  return a->build_id_size && a->build_id_size == b->build_id_size &&
         memcmp(a->build_id, b->build_id, a->build_id_size) == 0;
}

/* A rebuilt file is loaded under a new spelling of its path, with "/." and "//" in it. */
static void add_path(opw_error *error, const char *path) {
  for (; *path; path++) {
    if (strncmp(path, "/./", 3) == 0) {
      path++;
    } else if (strncmp(path, "//", 2) != 0) {
      opw_error_add(error, "%c", *path);
    }
  }
}

opw_status opw_torch_claim(const char *name, bool *out_first, opw_error *error) {
  static claim own;
  Dl_info self;
  if (!dladdr(&own, &self)) return opw_error_set(error, OPW_FAILED, "%s cannot find itself", name);
  own = (claim){.name = name, .path = self.dli_fname, .next = opwright_torch_claims};
  find_build_id(self.dli_fbase, &own);
  do {
    for (const claim *other = own.next; other; other = other->next) {
      if (strcmp(other->name, name) != 0) continue;
      *out_first = false;
      if (same_build(other, &own)) return OPW_OK;
      opw_error_set(error, OPW_FAILED, "PyTorch already has a library named '%s', from ", name);
      add_path(error, other->path);
      opw_error_add(error, ", and ");
      add_path(error, own.path);
      opw_error_add(error,
                    " is a different build of it; restart the process to use that in "
                    "PyTorch, or give it another library: name");
      return OPW_FAILED;
    }
  } while (!atomic_compare_exchange_strong(&opwright_torch_claims, &own.next, &own));
  *out_first = true;
  return OPW_OK;
}
