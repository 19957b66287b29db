#include "fuzz.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/output.h"

const fuzz_target *const fuzz_targets[] = {
    &fuzz_yaml,  &fuzz_register_op, &fuzz_torch, &fuzz_json, &fuzz_sheet,
    &fuzz_npy,   &fuzz_library,     &fuzz_call,  &fuzz_onnx, &fuzz_tensorflow,
    &fuzz_caffe, &fuzz_kernel,      NULL};

/* A call may rightly want a huge temporary, and is then told that there is no memory. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
__attribute__((visibility("default"))) const char *__asan_default_options(void);
const char *__asan_default_options(void) {
  return "allocator_may_return_null=1:max_allocation_size_mb=64";
}

void fuzz_expect(bool promise, const char *format, ...) {
  if (promise) return;
  va_list arguments;
  va_start(arguments, format);
  fputs("broken promise: ", stderr);
  vfprintf(stderr, format, arguments);
  fputs("\n", stderr);
  va_end(arguments);
  abort();
}

void fuzz_add_seed(opw_scope *scope, fuzz_seeds *seeds, opw_bytes bytes) {
  const fuzz_seed seed = {bytes, opw_format(scope, "made-%d", seeds->count), true};
  *OPW_PUSH(scope, seeds->items, seeds->count) = seed;
}

static void free_matches(void *matches) { globfree(matches); }

fuzz_seeds fuzz_seeds_of(opw_scope *scope, const fuzz_target *target) {
  fuzz_seeds seeds = {0};
  if (target->add_seeds) target->add_seeds(scope, &seeds);
  glob_t *cases = OPW_NEW(scope, glob_t, 1);
  glob(opw_format(scope, TESTS "/fuzz/cases/%s/*", target->name), 0, NULL, cases);
  opw_defer(scope, free_matches, cases);
  for (size_t i = 0; i < cases->gl_pathc; i++) {
    const char *name = basename(cases->gl_pathv[i]);
    const opw_bytes bytes = opw_read_file(scope, cases->gl_pathv[i], SIZE_MAX);
    *OPW_PUSH(scope, seeds.items, seeds.count) =
        (fuzz_seed){bytes, name, opw_starts_with(name, "valid")};
  }
  return seeds;
}

bool fuzz_accepts(opw_scope *scope, opw_job *job, void *data) {
  scope->error->message[0] = '\0';
  const opw_status status = opw_scope_run(scope, job, data, scope->error);
  fuzz_expect(status != OPW_NO_MEMORY, "a small input needs little memory: %s",
              scope->error->message);
  fuzz_expect(!status || *scope->error->message, "a refusal says why");
  return status == OPW_OK;
}

typedef struct {
  const fuzz_target *target;
  opw_bytes input;
} trial;

static void run_target(opw_scope *scope, void *data) {
  const trial *t = data;
  t->target->run(scope, t->input);
}

bool fuzz_try(const fuzz_target *target, opw_bytes input, opw_error *error) {
  opw_scope scope = {.error = error};
  const bool accepted = fuzz_accepts(&scope, run_target, &(trial){target, input});
  opw_scope_release(&scope);
  return accepted;
}

const char *fuzz_save(opw_scope *scope, const char *path, opw_bytes contents) {
  remove(path); /* some file systems flush a file that is renamed over another */
  opw_write_file(scope, path, contents);
  return path;
}

opw_bytes fuzz_take_part(opw_bytes *rest, const char *separator) {
  const char *end = memmem(rest->data, rest->size, separator, strlen(separator));
  const opw_bytes part = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
  const size_t taken = part.size + (end ? strlen(separator) : 0);
  *rest = (opw_bytes){rest->data + taken, rest->size - taken};
  return part;
}

opw_library fuzz_operators(opw_scope *scope) {
  static const char *const paths[] = {TESTS "/projects/notation/ops.yaml",
                                      TESTS "/c/real_operators.yaml", TESTS "/fuzz/ops.yaml"};
  opw_library all = {"fuzz"};
  for (int i = 0; i < OPW_COUNT(paths); i++) {
    const opw_library library = opw_read_ops_yaml(scope, paths[i]).library;
    for (int j = 0; j < library.count; j++) {
      opw_definition *alone = OPW_NEW(scope, opw_definition, 1);
      *alone = *library.ops[j]->definition;
      alone->name = opw_format(scope, "%s%d", alone->name, i);
      alone->grad.rule = alone->tangent.rule = NULL;
      *OPW_PUSH(scope, all.ops, all.count) = opw_schema_compile(scope, alone);
    }
  }
  return all;
}
