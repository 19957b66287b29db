/* Fuzz targets. `make fuzz` gives them to libFuzzer, and an ordinary test replays their seeds.
 *
 * A target may refuse its input, by raising. A fault is a sanitizer's report, a broken promise, or
 * a want of memory. Targets keep their files in the current folder. */
#ifndef OPW_TESTS_FUZZ_H
#define OPW_TESTS_FUZZ_H

#include "definitions/ops_yaml.h"
#include "opwright/execute.h"
#include "runtime/call/op.h"

typedef struct {
  opw_bytes bytes;
  const char *name;
  bool valid; /* the target must accept it */
} fuzz_seed;

typedef struct {
  fuzz_seed *items;
  int count;
} fuzz_seeds;

typedef struct {
  const char *name;
  void (*run)(opw_scope *scope, opw_bytes input);
  void (*add_seeds)(opw_scope *scope, fuzz_seeds *seeds); /* may be NULL */
} fuzz_target;

extern const fuzz_target fuzz_yaml, fuzz_register_op, fuzz_torch, fuzz_json, fuzz_sheet, fuzz_npy,
    fuzz_library, fuzz_call, fuzz_onnx, fuzz_tensorflow, fuzz_caffe, fuzz_kernel;
/* Ends in NULL. */
extern const fuzz_target *const fuzz_targets[];

/* The seeds that it makes, and the files in cases/<name>. Those named valid* must be accepted. */
fuzz_seeds fuzz_seeds_of(opw_scope *scope, const fuzz_target *target);
void fuzz_add_seed(opw_scope *scope, fuzz_seeds *seeds, opw_bytes bytes);

/* Whether it was accepted. */
bool fuzz_try(const fuzz_target *target, opw_bytes input, opw_error *error);

/* For a step that may refuse, with others after it. */
bool fuzz_accepts(opw_scope *scope, opw_job *job, void *data);

OPW_PRINTF(2) void fuzz_expect(bool promise, const char *format, ...);

/* Gives `path`. */
const char *fuzz_save(opw_scope *scope, const char *path, opw_bytes contents);

/* Takes the bytes before the first `separator`, or all of them. */
opw_bytes fuzz_take_part(opw_bytes *rest, const char *separator);

/* Our own operators, which between them use all of the notation. */
opw_library fuzz_operators(opw_scope *scope);

/* The library, with one kernel for every operator: it reads all of each input, and writes all of
 * each output. The registry lasts as long as the scope. */
opw_registry *fuzz_register(opw_scope *scope, const opw_library *library);

/* Infers, fills and runs the operator, on arguments that `choices` describes. False if it never
 * ran. */
bool fuzz_call_operator(opw_scope *scope, const opw_op *op, opw_bytes choices);

/* Refuses what is too large to be worth running. */
extern const opw_allocator fuzz_allocator;

#endif
