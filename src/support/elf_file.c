#include "support/elf_file.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

enum { MAX_SECTION_BYTES = 1 << 30 };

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
} elf_file;

static _Noreturn void damaged(const elf_file *elf) {
  opw_raise(elf->scope, (opw_place){.file = elf->path},
            "the library is cut short or damaged; build it again");
}

static opw_bytes part(const elf_file *elf, uint64_t offset, uint64_t size) {
  struct stat about;
  if (stat(elf->path, &about)) opw_raise_system(elf->scope, elf->path, "read it");
  const uint64_t whole = (uint64_t)about.st_size;
  if (offset > whole || size > whole - offset || size > MAX_SECTION_BYTES) damaged(elf);
  char *data = OPW_NEW(elf->scope, char, size + 1);
  const int file = open(elf->path, O_RDONLY | O_CLOEXEC);
  if (file < 0) opw_raise_system(elf->scope, elf->path, "read it");
  const ssize_t count = pread(file, data, size, (off_t)offset);
  close(file);
  if (count != (ssize_t)size) damaged(elf);
  return (opw_bytes){data, size};
}

static const char *text_at(const elf_file *elf, opw_bytes strings, uint64_t offset) {
  if (offset >= strings.size) damaged(elf);
  return strings.data + offset;
}

opw_bytes opw_read_section(opw_scope *scope, const char *path, const char *name) {
  const elf_file elf = {scope, path};
  Elf64_Ehdr header;
  memcpy(&header, part(&elf, 0, sizeof header).data, sizeof header);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || !header.e_shnum) return (opw_bytes){0};
  Elf64_Shdr section;
  const char *sections = part(&elf, header.e_shoff, header.e_shnum * sizeof section).data;
  if (header.e_shstrndx >= header.e_shnum) damaged(&elf);
  memcpy(&section, sections + header.e_shstrndx * sizeof section, sizeof section);
  const opw_bytes names = part(&elf, section.sh_offset, section.sh_size);
  for (size_t i = 0; i < header.e_shnum; i++) {
    memcpy(&section, sections + i * sizeof section, sizeof section);
    if (strcmp(text_at(&elf, names, section.sh_name), name) == 0)
      return part(&elf, section.sh_offset, section.sh_size);
  }
  return (opw_bytes){0};
}

opw_linkage opw_read_linkage(opw_scope *scope, const char *path) {
  const elf_file elf = {scope, path};
  const opw_bytes entries = opw_read_section(scope, path, ".dynamic");
  const opw_bytes strings = opw_read_section(scope, path, ".dynstr");
  opw_linkage linkage = {0};
  Elf64_Dyn entry;
  for (size_t at = 0; at + sizeof entry <= entries.size; at += sizeof entry) {
    memcpy(&entry, entries.data + at, sizeof entry);
    if (entry.d_tag == DT_NULL) break;
    if (entry.d_tag == DT_SONAME) linkage.soname = text_at(&elf, strings, entry.d_un.d_val);
    if (entry.d_tag == DT_NEEDED)
      opw_words_add(scope, &linkage.needed, text_at(&elf, strings, entry.d_un.d_val));
    if (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH)
      linkage.run_path = opw_split(scope, text_at(&elf, strings, entry.d_un.d_val), ":");
  }
  return linkage;
}
