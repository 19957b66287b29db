#include "cli/project.h"

#include <libgen.h>
#include <stdio.h>

#include "base/file.h"
#include "build/gpu_kernels.h"
#include "sampling/gpu.h"

static bool has_written_cuda(opw_scope *scope, const opw_library *library) {
  for (int i = 0; i < library->count; i++) {
    if (opw_written_cuda(scope, library->ops[i])) return true;
  }
  return false;
}

opw_built_project opw_build_with(opw_scope *scope, const char *operand, opw_build_options options,
                                 FILE *to) {
  const char *folder = operand ? operand : ".";
  if (opw_ends_with(folder, "ops.yaml") && !opw_is_folder(folder))
    folder = dirname(opw_format(scope, "%s", folder));
  const char *path = opw_path(scope, folder, "ops.yaml");
  if (!opw_exists(path)) {
    opw_raise(
        scope, (opw_place){.file = path},
        "there is no such file; name a project's folder, or start one with `opwright new DIR`");
  }
  opw_project project = opw_read_ops_yaml(scope, path);
  if (opw_lock_project(scope, folder)) project = opw_read_ops_yaml(scope, path);
  const opw_build build = opw_build_project(scope, &project, folder, options);
  fputs(build.report, stderr);
  if (!build.library) opw_raise(scope, OPW_NOWHERE, "lib%s.so was not built", project.library.name);
  if (to && !build.up_to_date) {
    fprintf(to, "Built %s (%d compiled)%s\n", build.library, build.compiled,
            !build.cuda && has_written_cuda(scope, &build.kernels.project.library)
                ? "; its CUDA kernels need --cuda"
                : "");
  } else if (to) {
    fprintf(to, "%s is up to date\n", build.library);
  }
  return (opw_built_project){folder, build.kernels.project, build.kernels.files, build.recipe};
}

opw_built_project opw_build_and_report(opw_scope *scope, const char *operand, bool cuda, FILE *to) {
  return opw_build_with(scope, operand, (opw_build_options){cuda, .as_before = true}, to);
}

bool opw_means_cuda(opw_scope *scope, const char *device) {
  static const char *const devices[] = {"cpu", "cuda"};
  const int which = device ? opw_words_find(OPW_WORDS(devices), opw_lower_case(scope, device)) : 0;
  if (which >= 0) return which;
  opw_raise(scope, OPW_NOWHERE,
            "--device is cpu or cuda, not '%.100s'; CUDA_VISIBLE_DEVICES chooses among GPUs",
            device);
}

const char *opw_find_gpu(opw_scope *scope, const opw_built_project *built) {
  const opw_library *library = &built->project.library;
  for (int i = 0; i < library->count; i++) {
    if (built->files[i].cuda.count)
      return opw_gpu_name(scope, opw_format(scope, "build/lib%s.so", library->name),
                          opw_format(scope, "%s::%s", library->name, library->ops[i]->name));
  }
  opw_raise(scope, library->at,
            "no operator runs on a GPU; make a kernel plain, or write kernels/<op>.cu beside it");
}
