#include "build/cuda.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "build/tool.h"

/* Choices are kept as these variables' values in order, each ended by a NUL. */
static const char *const chosen[] = {"CUDA_HOME",           "NVCC",       "NVCCFLAGS",
                                     "OPWRIGHT_CUDA_ARCHS", "NVCC_CCBIN", "NVCC_PREPEND_FLAGS",
                                     "NVCC_APPEND_FLAGS"};

/* Machine code for each architecture, and PTX for the newest. */
static opw_words target_flags(opw_scope *scope) {
  const char *archs = getenv("OPWRIGHT_CUDA_ARCHS");
  if (!archs || !*archs) archs = "80,90";
  const opw_words given = opw_split(scope, archs, ",; ");
  opw_words flags = {0};
  long newest = 0;
  for (int i = 0; i < given.count; i++) {
    const char *arch = given.items[i] + (strncasecmp(given.items[i], "sm_", 3) == 0 ? 3 : 0);
    char *suffix = NULL;
    long number = strtol(arch, &suffix, 10);
    if (number > 0 && number < 100 && *suffix == '.' && suffix[1] >= '0' && suffix[1] <= '9') {
      number = 10 * number + (suffix[1] - '0');
      suffix += 2;
    }
    if (number < 10 || number > 999 || (*suffix && !opw_is_among(suffix, "a f"))) {
      newest = 0;
      break;
    }
    opw_words_add(scope, &flags,
                  opw_format(scope, "-gencode=arch=compute_%ld%s,code=sm_%ld%s", number, suffix,
                             number, suffix));
    /* Code for "90a" may use instructions that plain 90, and so its PTX, does not have. */
    if (number > labs(newest)) newest = *suffix ? -number : number;
  }
  if (!newest) {
    opw_raise(scope, OPW_NOWHERE,
              "OPWRIGHT_CUDA_ARCHS is '%.100s'; list GPU architectures, as in 80,90", archs);
  }
  if (newest > 0) {
    opw_words_add(scope, &flags,
                  opw_format(scope, "-gencode=arch=compute_%ld,code=compute_%ld", newest, newest));
  }
  return flags;
}

static const char *find_nvcc(opw_scope *scope, const char *name) {
  const char *home = getenv("CUDA_HOME");
  const char *path = getenv("PATH");
  const char *folders = opw_format(scope, "%s%s:%s:/usr/local/cuda/bin", home ? home : "",
                                   home && *home ? "/bin" : "", path ? path : "");
  const char *found = opw_find_program(scope, name, folders);
  if (found) return found;
  opw_raise(
      scope, OPW_NOWHERE,
      "CUDA kernels need CUDA's compiler, and there is no '%s'; install the CUDA toolkit, or set "
      "CUDA_HOME or NVCC",
      name);
}

static const char *find_host_compiler(opw_scope *scope, opw_words words) {
  const opw_words parts = opw_option_parts(scope, words);
  const char *name = getenv("NVCC_CCBIN");
  for (int i = 1; i < parts.count; i++) {
    if (opw_is_among(parts.items[i - 1], "-ccbin --compiler-bindir")) name = parts.items[i];
  }
  if (!name || !*name) name = "gcc";
  return opw_find_program(scope, opw_is_folder(name) ? opw_format(scope, "%s/gcc", name) : name,
                          getenv("PATH"));
}

static opw_bytes current_choices(opw_scope *scope, const char *root) {
  opw_text choices = opw_text_new(scope);
  for (int i = 0; i < OPW_COUNT(chosen); i++) {
    const char *value = i ? getenv(chosen[i]) : root;
    opw_text_add_bytes(&choices, value ? value : "", value ? strlen(value) + 1 : 1);
  }
  return opw_text_bytes(choices);
}

void opw_repeat_cuda_choices(opw_scope *scope, opw_bytes choices) {
  const char *value = choices.data;
  for (int i = 0; i < OPW_COUNT(chosen) && value < choices.data + choices.size; i++) {
    if (*value && setenv(chosen[i], value, 0)) opw_raise_no_memory(scope);
    value += strlen(value) + 1;
  }
}

opw_cuda_toolkit opw_find_cuda(opw_scope *scope, opw_words named, opw_words flags) {
  char *nvcc = realpath(find_nvcc(scope, named.count ? named.items[0] : "nvcc"), NULL);
  if (!nvcc) opw_raise_system(scope, "nvcc", "find it");
  opw_defer(scope, free, nvcc);
  opw_cuda_toolkit toolkit = {0};
  opw_words_add(scope, &toolkit.compiler, nvcc); /* it finds its parts from its real path */
  for (int i = 1; i < named.count; i++) opw_words_add(scope, &toolkit.compiler, named.items[i]);
  static const char *const ours[] = {"-std=c++17", "-O3", "-Xcompiler=-fPIC,-fvisibility=hidden"};
  opw_words_extend(scope, &toolkit.compiler, OPW_WORDS(ours));
  opw_words_extend(scope, &toolkit.compiler, target_flags(scope));
  /* CUDA's runtime loads the driver when it is first used, so a machine may have none. */
  const char *root = dirname(dirname(opw_format(scope, "%s", nvcc)));
  const char *link[] = {opw_format(scope, "-L%s/lib64", root),
                        opw_format(scope, "-L%s/lib", root),
                        "-lcudart_static",
                        "-l:libstdc++.a",
                        "-ldl",
                        "-lrt",
                        "-lpthread"};
  opw_words_extend(scope, &toolkit.link, OPW_WORDS(link));
  const char *programs[] = {nvcc, opw_path(scope, root, "bin/cudafe++"),
                            opw_path(scope, root, "bin/ptxas"),
                            opw_path(scope, root, "nvvm/bin/cicc")};
  opw_words_extend(scope, &toolkit.programs, OPW_WORDS(programs));
  opw_words_extend(scope, &named, flags);
  toolkit.host = find_host_compiler(scope, named);
  toolkit.choices = current_choices(scope, root);
  return toolkit;
}
