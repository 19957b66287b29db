#include "base/platform.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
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

/* It lies above the work's stack, and below the addresses that have no memory. */
typedef struct {
  char signal_stack[1 << 16]; /* first, since that is how the handler finds the rest */
  void (*work)(void *self, char *addresses);
  void *self;
  char *addresses, *touched;
  bool finished;
} watched_run;

static void note_touch(int signal, siginfo_t *fault, void *context) {
  (void)signal;
  watched_run *run = ((ucontext_t *)context)->uc_stack.ss_sp;
  run->touched = fault->si_addr;
  syscall(SYS_exit_group, 0);
}

static int run_watched(void *given) {
  watched_run *run = given;
  const stack_t stack = {.ss_sp = run, .ss_size = sizeof run->signal_stack};
  const struct sigaction action = {.sa_sigaction = note_touch, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  sigset_t faults;
  sigemptyset(&faults);
  sigaddset(&faults, SIGSEGV);
  if (sigaltstack(&stack, NULL) || sigaction(SIGSEGV, &action, NULL) ||
      pthread_sigmask(SIG_UNBLOCK, &faults, NULL))
    return 0;
  run->work(run->self, run->addresses);
  run->finished = true;
  return 0;
}

/* A child such as posix_spawn makes stands in for this thread. It shares the memory but has signal
 * handlers of its own, so the host's are left alone, and its end sends no SIGCHLD. */
int64_t opw_run_until_touch(int64_t bytes, void (*work)(void *self, char *addresses), void *self) {
  enum { MARGIN = 1 << 17, STACK = 8 << 20 };
  _Static_assert(sizeof(watched_run) <= MARGIN, "it has one margin");
  const size_t length = 2 * MARGIN + STACK + (size_t)bytes;
  char *start = mmap(NULL, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return bytes;
  int64_t outcome = bytes;
  madvise(start, length, MADV_NOHUGEPAGE);
  if (!mprotect(start + MARGIN, STACK + MARGIN, PROT_READ | PROT_WRITE)) {
    watched_run *run = (watched_run *)(start + MARGIN + STACK);
    run->work = work;
    run->self = self;
    run->addresses = (char *)run + MARGIN;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int child = clone(run_watched, run, CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_FS, run);
    if (child > 0) waitpid(child, NULL, __WALL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    const uintptr_t offset = (uintptr_t)run->touched - (uintptr_t)run->addresses;
    outcome = run->finished ? -1 : offset < (uintptr_t)bytes ? (int64_t)offset : bytes;
  }
  munmap(start, length);
  return outcome;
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

const char *opw_symbol_that_starts(const void *address, const char *start) {
  Dl_info file;
  const struct link_map *library = NULL;
  if (!dladdr1(address, &file, (void **)&library, RTLD_DL_LINKMAP)) return NULL;
  const char *names = NULL;
  size_t size = 0;
  for (const ElfW(Dyn) *entry = library->l_ld; entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag == DT_STRTAB) memcpy((void *)&names, &entry->d_un.d_ptr, sizeof names);
    if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
  }
  if (!names) return NULL;
  /* The loader leaves a table that it cannot write to as offsets. */
  if ((uintptr_t)names < library->l_addr) names += library->l_addr;
  return memmem(names, size, start, strlen(start));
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
