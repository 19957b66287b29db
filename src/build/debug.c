#include "build/debug.h"

#include <string.h>

#include "base/file.h"
#include "base/output.h"
#include "support/attempt.h"
#include "support/elf_file.h"

/* An addr2line that is older than the compiler may not read DWARF 5. */
#define SYMBOLS "-g -gdwarf-4 -fno-lto -fasynchronous-unwind-tables"

/* An overrun of a local array is to stop it before the damage crashes some innocent line. An index
 * is caught at once, and so, by an optimiser, are memcpy and some pointers. The rest is caught when
 * the function returns. */
#define TRAPS SYMBOLS " -fsanitize-undefined-trap-on-error -fstack-protector-strong"
#define UNOPTIMISED TRAPS " -O0 -fsanitize=bounds"
#define OPTIMISED TRAPS " -O2 -fsanitize=object-size -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2"

const char *opw_build_with_lines(opw_scope *scope, const opw_recipe *recipe, opw_words kernels,
                                 const char *level, bool optimised) {
  return opw_build_twin(scope, recipe,
                        (opw_twin){optimised ? "optimised-lines" : "lines", kernels, level,
                                   opw_split(scope, optimised ? OPTIMISED : UNOPTIMISED, " ")});
}

/* NULL if it fails. */
static const char *ask_compiler(opw_scope *scope, const opw_recipe *recipe, const char *question) {
  opw_words words = {0};
  opw_words_extend(scope, &words, recipe->compiler);
  opw_words_extend(scope, &words, opw_split(scope, question, " "));
  return opw_output_of(scope, words);
}

/* gcc links the runtime by itself, and refuses this option. clang leaves the runtime to the program
 * unless it is given it, and keeps it where the loader does not look. */
static void link_runtime(opw_scope *scope, const opw_recipe *recipe, const char *sanitizers,
                         opw_words *words) {
  OPW_ADD(scope, words, sanitizers);
  const char *link = ask_compiler(
      scope, recipe, opw_format(scope, "%s -shared-libsan -shared -### /dev/null", sanitizers));
  if (!link) return;
  OPW_ADD(scope, words, "-shared-libsan");
  const opw_words parts = opw_split(scope, link, "\"");
  for (int i = 0; i < parts.count; i++) {
    if (strstr(parts.items[i], "libclang_rt.") && opw_ends_with(parts.items[i], ".so"))
      OPW_ADD(scope, words, "-Xlinker",
              opw_format(scope, "-rpath=%s", opw_folder_of(scope, parts.items[i])));
  }
}

typedef struct {
  const opw_recipe *recipe;
  opw_twin twin;
  const char *path;
} debug_build;

static void build_twin(opw_scope *scope, void *data) {
  debug_build *build = data;
  build->path = opw_build_twin(scope, build->recipe, build->twin);
}

static const char *build_with_sanitizers(opw_scope *scope, const opw_recipe *recipe, opw_twin twin,
                                         const char *sanitizers) {
  opw_words_extend(scope, &twin.flags, opw_split(scope, SYMBOLS " -O0", " "));
  OPW_ADD(scope, &twin.flags, sanitizers);
  link_runtime(scope, recipe, sanitizers, &twin.link_flags);
  debug_build build = {recipe, twin};
  const char *failure = opw_attempt(scope, build_twin, &build);
  if (!failure) return build.path;
  opw_raise(scope, OPW_NOWHERE,
            "--debug compiles with -O0 and %s, which needs gcc's libasan and libubsan, or clang's "
            "compiler-rt; %s",
            sanitizers, failure);
}

const char *opw_build_sanitized(opw_scope *scope, const opw_recipe *recipe, opw_words kernels) {
  opw_twin twin = {"sanitized", kernels};
  OPW_ADD(scope, &twin.flags, "-fno-sanitize-recover=all");
  return build_with_sanitizers(scope, recipe, twin, "-fsanitize=address,undefined");
}

/* AddressSanitizer wraps C++'s `throw`, and looks for the real one only as the process starts. Any
 * library that the project links may throw. A compiler that lacks the file gives back its name. */
static const char *with_cpp_runtime(opw_scope *scope, const opw_recipe *recipe, const char *first) {
  const char *path = ask_compiler(scope, recipe, "-print-file-name=libstdc++.so.6");
  return path && *path == '/' ? opw_format(scope, "%s:%s", first, opw_trim(scope, path)) : first;
}

const char *opw_sanitizer_runtime(opw_scope *scope, const opw_recipe *recipe, const char *library) {
  const opw_words needed = opw_read_linkage(scope, library).needed;
  for (int i = 0; i < needed.count; i++) {
    if (!opw_starts_with(needed.items[i], "libasan.") &&
        !opw_starts_with(needed.items[i], "libclang_rt.asan"))
      continue;
    const char *path =
        ask_compiler(scope, recipe, opw_format(scope, "-print-file-name=%s", needed.items[i]));
    if (path) return with_cpp_runtime(scope, recipe, opw_trim(scope, path));
  }
  opw_raise(scope, OPW_NOWHERE,
            "--debug needs AddressSanitizer as a shared library, which %s did not link",
            recipe->compiler.items[0]);
}

const char *opw_build_for_debugger(opw_scope *scope, const opw_recipe *recipe, opw_words kernels,
                                   const char *library_name) {
  const char *linked =
      build_with_sanitizers(scope, recipe, (opw_twin){"debug", kernels}, "-fsanitize=undefined");
  const char *path = opw_format(scope, "build/debug/lib%s.so", library_name);
  opw_outputs *outputs = opw_begin_outputs(scope, OPW_FOLDER_MODE);
  opw_output_bytes(outputs, path, OPW_PROGRAM_MODE, opw_read_file(scope, linked, SIZE_MAX));
  opw_commit_outputs(outputs);
  return path;
}
