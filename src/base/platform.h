/* All that a built library needs of Linux, glibc and ELF, beyond POSIX. What only the command needs
 * is in src/support. */
#ifndef OPW_BASE_PLATFORM_H
#define OPW_BASE_PLATFORM_H

#include <sys/types.h>

#include "base/text.h"

/* Defines a pointer, NULL at first, of which the process has one however many libraries define it:
 * the loader binds a unique symbol to one definition, even among libraries loaded privately. */
#define OPW_SHARED_POINTER(type, name)                                   \
  __asm__(".pushsection .bss\n.balign 8\n.globl " #name "\n.type " #name \
          ", %gnu_unique_object\n.size " #name ", 8\n" #name             \
          ": .zero 8\n"                                                  \
          ".popsection");                                                \
  extern __attribute__((visibility("default"))) _Atomic(type *)(name)

/* The cores that this process may use: at least one. */
int opw_core_count(void);

/* Addresses, each of whose pages becomes memory only when it is written; NULL if there are not so
 * many. They are given back by munmap. */
void *opw_reserve_addresses(size_t bytes);

/* Runs `work` with so many addresses that have no memory, and abandons it if it touches one. Gives
 * that one's offset; -1 if the work was finished; or `bytes` if it was not, for another reason. */
int64_t opw_run_until_touch(int64_t bytes, void (*work)(void *self, char *addresses), void *self);

/* The loaded library that holds an address. */
typedef struct {
  const char *path;   /* as it was given to the loader; NULL if no library holds the address */
  opw_bytes build_id; /* empty if it was linked without one */
} opw_loaded_file;

opw_loaded_file opw_loaded_file_of(const void *address);

/* Its path from the root, whatever the process's own folder has become; or NULL. */
const char *opw_full_loaded_path(opw_scope *scope, const void *address);

/* The name of a symbol in the library that holds the address, which starts so; or NULL. */
const char *opw_symbol_that_starts(const void *address, const char *start);

/* For a constructor: a handle of the library that is loading this one, or NULL. */
void *opw_open_loader(void);

/* Reads memory through a pipe, where a bad address is an error and not a crash. Zeros stand for
 * whatever cannot be read. The caller closes the pipe's two ends. */
bool opw_open_peek_pipe(int *out_ends);
void opw_peek(const int *ends, const void *address, void *out, size_t size);

/* These two give the descriptor of a file with no name, or -1 and errno. Some file systems, such as
 * NFS, have no files of the second kind, which can be given a name later. */
int opw_open_memory_file(void);
int opw_open_unnamed_file(const char *folder, mode_t mode);
bool opw_name_file(int descriptor, const char *path);

/* Whether the names in this folder stand for the process's own descriptors. */
bool opw_is_descriptor_folder(const char *folder);

/* Gives a file the access control list of another, as far as the file system can. */
void opw_copy_access_list(const char *from, int descriptor);

#endif
