/* .npy files, and the definitions in a built library. */
#include <elf.h>
#include <string.h>

#include "definitions/built_library.h"
#include "fuzz.h"
#include "runtime/call/layout.h"
#include "support/formats/npy.h"

static void run_npy(opw_scope *scope, opw_bytes input) {
  const opw_tensor read = opw_read_npy(scope, fuzz_save(scope, "x.npy", input), OPW_F8E4M3);
  const size_t bytes = (size_t)opw_elements(&read) * opw_dtype_size(read.dtype);
  const opw_tensor dense = opw_dense_view(&read, OPW_NEW(scope, char, bytes));
  opw_tensor_copy(&dense, &read);
  const opw_tensor again =
      opw_read_npy(scope, fuzz_save(scope, "x.npy", opw_npy_bytes(scope, &dense)), read.dtype);
  fuzz_expect(again.dtype == dense.dtype && opw_same_shape(&again, &dense) &&
                  memcmp(again.data, dense.data, bytes) == 0,
              "an array reads back as it was written");
}

static void seed_npy(opw_scope *scope, fuzz_seeds *seeds) {
  static const char data[128] = "any bytes are elements";
  OPW_EACH_DTYPE(dtype) {
    const opw_value array = opw_dense(dtype, (int)dtype % 4, (const int64_t[]){2, 1, 3}, data);
    fuzz_add_seed(scope, seeds, opw_npy_bytes(scope, &array.tensor));
  }
}

const fuzz_target fuzz_npy = {"npy", run_npy, seed_npy};

static void run_library(opw_scope *scope, opw_bytes input) {
  opw_read_built_library(scope, fuzz_save(scope, "library.so", input));
}

/* Just the parts that are read: mutations of a real library would seldom touch them. */
static void seed_library(opw_scope *scope, fuzz_seeds *seeds) {
  typedef struct {
    Elf64_Ehdr header;
    Elf64_Shdr sections[2];
    char names[24], source[56];
  } library;
  static const library least = {{{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
                                 .e_shoff = offsetof(library, sections),
                                 .e_shnum = 2},
                                {{.sh_offset = offsetof(library, names), .sh_size = 24},
                                 {1, .sh_offset = offsetof(library, source), .sh_size = 42}},
                                "\0" OPW_SOURCE_SECTION,
                                "{library: l, ops: {f: {inputs: {x: i8}}}}"};
  fuzz_add_seed(scope, seeds, (opw_bytes){(const char *)&least, sizeof least});
}

const fuzz_target fuzz_library = {"library", run_library, seed_library};
