/* A kernel's preprocessed text. It is vectorised, and derived from; what is derived is read again.
 */
#include <string.h>

#include "compiler/compiler.h"
#include "fuzz.h"

/* The first is that of tests/python/compiler, and the second has what that one lacks. */
static const char definitions[] =
    "library: fuzz\n"
    "ops:\n"
    "  rows:\n"
    "    types: {T: [f32, bf16]}\n"
    "    inputs: {x: 'strided T[R, N]', w: 'T[N]', z: 'T[N, N]', b: 'T[R]?',\n"
    "             at: 'i32[R, N] in 0..N', n: 'i64[R] in 0..N + 1 or -1', q: 'u8[R, N]'}\n"
    "    attrs: {k: int, mode: int, alpha: float}\n"
    "    outputs: {y: 'T[R, N]', s: 'T[R]', h: 'i32[R]', u: 'sum T[N]'}\n"
    "    parallel: R\n"
    "    grad: all\n"
    "  lists:\n"
    "    types: {T: [f32, i8], I: [i32, i64]}\n"
    "    inputs: {w: 'mut T[N]', at: 'I[N]', b: 'bool[N]', x: 'T[N] for i < R'}\n"
    "    attrs: {k: 'int?', mode: str, alpha: 'float[]'}\n"
    "    outputs: {y: 'T[N]'}\n";

typedef struct {
  const opw_schema *schema;
  c_tokens tokens;
  opw_link link;
} subject;

static void derive(opw_scope *scope, void *data) {
  const subject *s = data;
  const opw_derived made = opw_derive_kernel(scope, s->schema, s->link, s->tokens);
  const c_tokens tokens =
      opw_kernel_tokens(scope, ".", "derived.c", (opw_bytes){made.kernel, strlen(made.kernel)});
  const char *refusal =
      opw_vectorise_kernel(scope, opw_schema_compile(scope, &made.definition), 0, tokens).refusal;
  fuzz_expect(!refusal || strstr(refusal, "more than"), "a derived kernel is plain: %s\n%s",
              refusal, made.kernel);
}

static void run(opw_scope *scope, opw_bytes input) {
  const opw_library library =
      opw_parse_ops_yaml(scope, "ops.yaml", (opw_bytes){definitions, sizeof definitions - 1})
          .library;
  const char *text = opw_copy(scope, input.data, input.size);
  subject s = {library.ops[strstr(text, "(lists)") != NULL],
               opw_kernel_tokens(scope, ".", "kernel.c", (opw_bytes){text, input.size}),
               input.size % 4 ? OPW_GRAD : OPW_TANGENT};
  const int variant = (int)(input.size / 4 % (size_t)s.schema->variant_count);
  const char *refusal = opw_vectorise_kernel(scope, s.schema, variant, s.tokens).refusal;
  if (refusal) opw_raise(scope, OPW_NOWHERE, "%s", refusal);
  opw_make_cuda_kernel(scope, s.schema, variant, s.tokens);
  if (s.schema->definition->grad.rule) fuzz_accepts(scope, derive, &s);
}

const fuzz_target fuzz_kernel = {"kernel", run};
