#include "base/platform.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"

enum { SMALLEST_PAGE = 4096 };

static const char descriptor_folder[] = "/proc/self/fd";

int opw_core_count(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores);
}

void *opw_reserve_addresses(size_t bytes) {
  void *start =
      mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return NULL;
  madvise(start, bytes, MADV_NOHUGEPAGE); /* or each row's start would take 2 MiB */
  return start;
}

/* A page that was read has the shared page of zeros. Some sandboxes say that every page has one. */
bool opw_give_back_addresses(void *start, size_t bytes) {
  unsigned char present[4096];
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  const size_t most = sizeof present * page;
  bool used = false;
  for (size_t at = 0; at < bytes && !used; at += most) {
    const size_t length = bytes - at < most ? bytes - at : most;
    used = mincore((char *)start + at, length, present) ||
           memchr(present, 1, (length + page - 1) / page);
  }
  munmap(start, bytes);
  return used;
}

static size_t padded(size_t size) { return (size + 3) / 4 * 4; }

static opw_bytes find_build_id(const char *base) {
  const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)base;
  const ElfW(Phdr) *segments = (const ElfW(Phdr) *)(base + header->e_phoff);
  for (const ElfW(Phdr) *segment = segments; segment < segments + header->e_phnum; segment++) {
    for (size_t at = 0; segment->p_type == PT_NOTE && at < segment->p_memsz;) {
      const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(base + segment->p_vaddr + at);
      if (note->n_type == NT_GNU_BUILD_ID)
        return (opw_bytes){(const char *)(note + 1) + padded(note->n_namesz), note->n_descsz};
      at += sizeof *note + padded(note->n_namesz) + padded(note->n_descsz);
    }
  }
  return (opw_bytes){0};
}

opw_loaded_file opw_loaded_file_of(const void *address) {
  Dl_info file;
  if (!dladdr(address, &file)) return (opw_loaded_file){0};
  return (opw_loaded_file){file.dli_fname, find_build_id(file.dli_fbase)};
}

const char *opw_full_loaded_path(opw_scope *scope, const void *address) {
  Dl_info file;
  void *handle = NULL;
  char folder[PATH_MAX];
  if (!dladdr1(address, &file, &handle, RTLD_DL_LINKMAP) || dlinfo(handle, RTLD_DI_ORIGIN, folder))
    return NULL;
  return opw_path(scope, folder, opw_name_of(file.dli_fname));
}

/* The first frame outside this one and the C library's. */
void *opw_open_loader(void) {
  void *frames[32];
  const int count = backtrace(frames, OPW_COUNT(frames));
  Dl_info own;
  Dl_info other;
  for (int i = 0; i < count && dladdr(descriptor_folder, &own); i++) {
    if (!dladdr(frames[i], &other) || other.dli_fbase == own.dli_fbase) continue;
    const char *file = other.dli_fname;
    if (!strstr(file, "/ld-") && !strstr(file, "/libc.so") && !strstr(file, "/libdl.so"))
      return dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
  }
  return NULL;
}

bool opw_open_peek_pipe(int *out_ends) { return !pipe2(out_ends, O_CLOEXEC | O_NONBLOCK); }

/* It is a direct call, since a sanitizer's write() would
 * stop the program at the end of an object. */
void opw_peek(const int *ends, const void *address, void *out, size_t size) {
  memset(out, 0, size);
  for (size_t done = 0; done < size;) {
    const size_t in_page = SMALLEST_PAGE - ((uintptr_t)address + done) % SMALLEST_PAGE;
    const long sent = syscall(SYS_write, ends[1], (uintptr_t)address + done,
                              size - done < in_page ? size - done : in_page);
    if (sent <= 0 || read(ends[0], (char *)out + done, (size_t)sent) != sent) return;
    done += (size_t)sent;
  }
}

int opw_open_memory_file(void) { return memfd_create("opwright", MFD_CLOEXEC); }

int opw_open_unnamed_file(const char *folder, mode_t mode) {
  return opw_exists(descriptor_folder) ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode) : -1;
}

bool opw_name_file(int descriptor, const char *path) {
  char own[sizeof descriptor_folder + sizeof "/-2147483648"];
  snprintf(own, sizeof own, "%s/%d", descriptor_folder, descriptor);
  return !linkat(AT_FDCWD, own, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

bool opw_is_descriptor_folder(const char *folder) {
  return opw_same_file(folder, descriptor_folder);
}

void opw_copy_access_list(const char *from, int descriptor) {
  static const char name[] = "system.posix_acl_access";
  char list[4096];
  const ssize_t size = getxattr(from, name, list, sizeof list);
  if (size > 0) fsetxattr(descriptor, name, list, (size_t)size, 0);
}
