#include "support/pages.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/file.h"

static void unmap(void *data) {
  opw_pages *pages = data;
  if (pages->start) munmap(pages->start, pages->size);
  *pages = (opw_pages){0};
}

void *opw_reserve_pages(opw_scope *scope, opw_pages *pages, size_t size) {
  if (pages->start && size <= pages->size) return pages->start;
  unmap(pages);
  opw_defer(scope, unmap, pages);
  size += !size;
  char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) opw_raise_no_memory(scope);
  *pages = (opw_pages){start, size};
  madvise(start, size, MADV_HUGEPAGE); /* as NumPy does */
  madvise(start, size, MADV_DONTFORK); /* or after each fork every page would fault again */
  return memset(start, 1, size);
}

opw_bytes opw_map_file(opw_scope *scope, const char *path, size_t limit) {
  opw_pages *pages = OPW_NEW(scope, opw_pages, 1);
  struct stat about;
  const bool fits = !stat(path, &about) && S_ISREG(about.st_mode) && (size_t)about.st_size <= limit;
  const int file = fits ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0) return opw_read_file(scope, path, limit);
  char *start = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0);
  close(file);
  if (start == MAP_FAILED) return opw_read_file(scope, path, limit);
  *pages = (opw_pages){start, (size_t)about.st_size};
  opw_defer(scope, unmap, pages);
  return (opw_bytes){start, pages->size};
}

bool opw_move_pages(void *from, void *to, size_t size) {
  return mremap(from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to) == to;
}

const char *opw_fault_verb(const void *context) {
#ifdef __x86_64__
  return ((const ucontext_t *)context)->uc_mcontext.gregs[REG_ERR] & 2 ? "writes" : "reads";
#else
  (void)context;
  return "goes";
#endif
}
