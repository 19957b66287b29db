#include "formats/built_library.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "runtime/tables.h"

enum { MAX_LIBRARY_BYTES = 1 << 30 };

bool opw_is_elf(const char *path) {
  char magic[SELFMAG] = {0};
  FILE *file = fopen(path, "rbe");
  if (!file) return false;
  const bool read = fread(magic, sizeof magic, 1, file);
  fclose(file);
  return read && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

typedef struct {
  opw_scope *scope;
  const char *path;
  opw_bytes bytes;
} elf_file;

static const char *part(const elf_file *elf, uint64_t offset, uint64_t size) {
  if (offset <= elf->bytes.size && size <= elf->bytes.size - offset)
    return elf->bytes.data + offset;
  opw_raise(elf->scope, (opw_place){.file = elf->path},
            "the library is cut short or damaged; build it again");
}

static Elf64_Shdr section_at(const elf_file *elf, const Elf64_Ehdr *header, uint64_t index) {
  Elf64_Shdr section;
  memcpy(&section, part(elf, header->e_shoff + index * sizeof section, sizeof section),
         sizeof section);
  return section;
}

opw_project opw_read_built_library(opw_scope *scope, const char *path) {
  const elf_file elf = {scope, path, opw_read_file(scope, path, MAX_LIBRARY_BYTES)};
  Elf64_Ehdr header;
  memcpy(&header, part(&elf, 0, sizeof header), sizeof header);
  for (int i = 0; header.e_ident[EI_CLASS] == ELFCLASS64 && i < header.e_shnum; i++) {
    const Elf64_Shdr section = section_at(&elf, &header, (uint64_t)i);
    const uint64_t name = section_at(&elf, &header, header.e_shstrndx).sh_offset + section.sh_name;
    if (strcmp(part(&elf, name, 1), OPW_SOURCE_SECTION) != 0) continue;
    const size_t size = section.sh_size - 1; /* less the NUL */
    return opw_parse_ops_yaml(scope, path, (opw_bytes){part(&elf, section.sh_offset, size), size});
  }
  opw_raise(scope, (opw_place){.file = path}, "this is not a library that `opwright build` made");
}
