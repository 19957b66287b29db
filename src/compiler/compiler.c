#include "compiler/compiler.h"

#include <string.h>

#include "compiler/derive/derive.h"
#include "compiler/read/read.h"
#include "compiler/write/write.h"

/* Each pass makes a new program, so the work has a scope of its own. */
typedef struct {
  const opw_schema *schema;
  c_tokens tokens;
  int variant;
  opw_link link;
  opw_plan plan;
  const char *body;
  bool serial;
  opw_derivative derived;
} job;

static void release(void *scope) { opw_scope_release(scope); }

static opw_scope *new_workspace(opw_scope *scope) {
  opw_scope *workspace = OPW_NEW(scope, opw_scope, 1);
  opw_defer(scope, release, workspace);
  return workspace;
}

static opw_program *read_kernel(opw_scope *scope, const job *j) {
  opw_limit_memory(scope, j->tokens.items[j->tokens.count - 1].at.file, OPW_MAX_COMPILING_BYTES);
  return opw_read_kernel(scope, j->schema, j->variant, j->tokens);
}

static void vectorise(opw_scope *scope, void *data) {
  job *j = data;
  j->plan = opw_plan_vectors(read_kernel(scope, j));
  if (j->plan.vector_count) j->body = opw_write_vectors(&j->plan);
}

static void add_verdict(opw_scope *scope, opw_vectorised *made, const opw_loop_plan *plan) {
  const char *reason = plan->reason ? opw_format(scope, "%s", plan->reason) : NULL;
  *OPW_PUSH(scope, made->loops, made->loop_count) =
      (opw_loop_verdict){plan->loop->at, plan->vector, reason, plan->cause};
}

/* The C compiler may do more with such a loop than is done here, since it takes the user's word. */
static void defer_to_pragma(opw_vectorised *made) {
  made->body = NULL;
  for (opw_loop_verdict *loop = made->loops; loop < made->loops + made->loop_count; loop++) {
    if (!loop->reason)
      *loop = (opw_loop_verdict){
          loop->at, false, "the kernel is left to the C compiler, for its `omp simd`", loop->at};
  }
}

static opw_vectorised outcome_of(opw_scope *scope, const job *j) {
  opw_vectorised made = {.body = j->body ? opw_format(scope, "%s", j->body) : NULL};
  bool pragma_lost = false;
  const opw_insts all = opw_flatten(scope, j->plan.p->body);
  OPW_EACH(inst, &all) {
    if (inst->uses && inst->code == IR_CALL)
      made.long_math |= inst->function->traits & OPW_HAS_VECTOR && inst->function->cost > 8 &&
                        !opw_function_is(inst->function, "exp");
    if (!inst->uses || inst->code != IR_LOOP || opw_bulk_store(inst) ||
        inst->integer & OPW_NOT_THE_USERS)
      continue;
    add_verdict(scope, &made, &j->plan.loops[inst->id]);
    pragma_lost |= inst->integer & OPW_MARKED_SIMD && j->plan.loops[inst->id].reason;
  }
  if (pragma_lost) defer_to_pragma(&made);
  return made;
}

opw_vectorised opw_vectorise_kernel(opw_scope *scope, const opw_schema *schema, int variant,
                                    c_tokens tokens) {
  job j = {schema, tokens, variant};
  opw_scope *workspace = new_workspace(scope);
  opw_error error = {0};
  const opw_status status = opw_scope_run(workspace, vectorise, &j, &error);
  if (status == OPW_NO_MEMORY) opw_raise_no_memory(scope);
  const opw_vectorised made =
      status ? (opw_vectorised){opw_format(scope, "%s", error.message)} : outcome_of(scope, &j);
  opw_scope_release(workspace);
  return made;
}

static void make_cuda(opw_scope *scope, void *data) {
  job *j = data;
  const opw_team_plan plan =
      opw_plan_teams(read_kernel(scope, j), j->schema->definition->as_written);
  j->body = opw_write_cuda(&plan);
  j->serial = !plan.main && !plan.base.p->sliced;
}

opw_cuda_kernel opw_make_cuda_kernel(opw_scope *scope, const opw_schema *schema, int variant,
                                     c_tokens tokens) {
  job j = {schema, tokens, variant};
  opw_scope *workspace = new_workspace(scope);
  opw_error error = {0};
  const opw_status status = opw_scope_run(workspace, make_cuda, &j, &error);
  if (status == OPW_NO_MEMORY) opw_raise_no_memory(scope);
  const char *text = opw_format(scope, "%s", status ? error.message : j.body);
  opw_scope_release(workspace);
  return status ? (opw_cuda_kernel){text} : (opw_cuda_kernel){NULL, text, j.serial};
}

static void derive(opw_scope *scope, void *data) {
  job *j = data;
  j->derived = opw_derive(read_kernel(scope, j), j->link);
}

opw_derived opw_derive_kernel(opw_scope *scope, const opw_schema *schema, opw_link link,
                              c_tokens tokens) {
  job j = {schema, tokens, OPW_EVERY_VARIANT, link};
  opw_scope *workspace = new_workspace(scope);
  opw_scope_check(scope, opw_scope_run(workspace, derive, &j, scope->error));
  const opw_derived derived = {
      opw_define_derived(scope, schema, link, j.derived.sliced, j.derived.summed),
      opw_format(scope, "%s", j.derived.kernel)};
  opw_scope_release(workspace);
  return derived;
}
