#include "check/case.h"

#include <string.h>

#include "check/accuracy.h"
#include "check/batch.h"
#include "check/compare.h"
#include "check/device.h"
#include "check/slopes.h"
#include "check/trace.h"
#include "check/views.h"
#include "runtime/abi/isa.h"

/* As reals, the first is NaN and the second is huge. */
enum { POISON = 0xff, OTHER_POISON = 0x7a };

enum { MOST_WORK_FOR_SLOPES = 1 << 14, MOST_WORK_FOR_SHUFFLES = 1 << 13, REPEATS = 16 };

static const opw_manner first_manner = {true, OPW_FENCE_END, POISON};

/* An integer may be a count of steps, and one at its type's limit is then no hang. */
static const double seconds_at_limits = 0.05;

typedef struct {
  const opw_subject *subject;
  const opw_case *tried;
  opw_scope *scope;
  opw_trial_call call;
  opw_trials left_out;
  opw_outcome base;
  opw_input_strides strides; /* that have passed, and that hosts are given too */
  bool has_failed;           /* in a worker, before it is tried for a debugger */
} trial;

static bool wants(const trial *t, opw_ruling ruling) {
  return t->tried->trials & ~t->left_out & OPW_TRIAL(ruling);
}

static bool is_poison(const opw_tensor *tensor, int64_t at, unsigned char poison) {
  const size_t size = opw_dtype_size(tensor->dtype);
  const unsigned char *bytes = (const unsigned char *)tensor->data + (size_t)at * size;
  size_t same = 0;
  while (same < size && bytes[same] == poison) same++;
  return same == size;
}

static void check_written(const trial *t, const opw_outcome *other) {
  for (int i = 0; i < t->base.count && i < other->count; i++) {
    const opw_output *output = &t->base.items[i];
    const opw_tensor *second = &other->items[i].tensor;
    if (!second->data || !opw_same_shape(second, &output->tensor) ||
        memcmp(second->data, output->tensor.data, (size_t)opw_bytes_of(second)) == 0)
      continue;
    for (int64_t at = 0, count = opw_elements(second); at < count; at++) {
      if (!is_poison(&output->tensor, at, POISON) || !is_poison(second, at, OTHER_POISON)) continue;
      opw_rule(OPW_UNWRITTEN, "leaves %s unwritten, or makes it from memory that is uninitialised",
               opw_element_name(t->scope, output->name, second, at));
    }
  }
}

/* NULL if it agrees with the first run. */
static const char *difference_of(const trial *t, const opw_outcome *other, opw_ruling ruling,
                                 const char *when) {
  if (other->status)
    return opw_format(t->scope, "%s, the kernel refuses with \"%s\"", when, other->refusal.message);
  if (other->count != t->base.count)
    return opw_format(t->scope, "there are %d results, but %d %s", t->base.count, other->count,
                      when);
  const opw_difference difference =
      opw_compare(t->scope, t->call, &t->base,
                  (opw_expectation){other->items, .no_excuses = ruling == OPW_UNINITIALISED,
                                    .fenced = ruling == OPW_ALIGNMENT});
  if (!difference.output) return NULL;
  return opw_format(t->scope, "%s is %s, but %s %s", difference.subject, difference.got,
                    difference.expected, when);
}

static void expect_base(const trial *t, const opw_outcome *other, opw_ruling ruling,
                        const char *cause, const char *when) {
  opw_set_stage("%s", "");
  const char *difference = t->subject->varies ? NULL : difference_of(t, other, ruling, when);
  if (!difference) return;
  if (opw_repeats(t->scope, t->call, first_manner, &t->base, REPEATS))
    opw_rule(ruling, "the result depends on %s: %s", cause, difference);
  opw_rule(OPW_UNINITIALISED,
           "equal calls give different results: %s; look for a variable that is uninitialised or "
           "static%s",
           difference,
           opw_is_stateful(t->subject) ? "" : ", or if that is meant, declare stateful: true");
}

static void try_manner(const trial *t, opw_manner manner, opw_ruling ruling, const char *cause,
                       const char *when) {
  if (!wants(t, ruling)) return;
  opw_scope scope = opw_inner_scope(t->scope);
  manner.fenced = true;
  manner.seed = t->tried->sample.seed + manner.cutting;
  opw_set_stage("%s", when);
  const opw_outcome other = opw_run_trial(&scope, t->call, manner);
  expect_base(t, &other, ruling, cause, when);
  opw_scope_release(&scope);
}

static void try_memory(trial *t) {
  opw_set_stage("%s", "");
  t->base = opw_run_trial(t->scope, t->call, first_manner);
  const opw_outcome other =
      opw_run_trial(t->scope, t->call, (opw_manner){true, OPW_FENCE_START, OTHER_POISON});
  if (t->base.status && (other.status || t->subject->varies)) return;
  if (!t->base.status && !other.status) check_written(t, &other);
  const opw_expectation exactly = {other.items, .no_excuses = true};
  if (!t->base.status && !other.status && t->base.count == other.count &&
      !opw_compare(t->scope, t->call, &t->base, exactly).output)
    return;
  /* At the first run's addresses, not even the rounding may differ. */
  const opw_outcome again =
      opw_run_trial(t->scope, t->call, (opw_manner){true, OPW_FENCE_END, OTHER_POISON});
  expect_base(t, t->base.status ? &t->base : &again, OPW_UNINITIALISED, "uninitialised memory",
              "in another run");
  expect_base(t, &other, OPW_ALIGNMENT, "alignment", "at other addresses");
}

static void end_if_refused(const trial *t) {
  if (!t->base.status) return;
  opw_rule(t->base.status == OPW_INVALID && !t->subject->forward ? OPW_NO_CASE : OPW_REFUSED, "%s",
           t->base.refusal.message);
}

/* Aligned scratch ends short of its fence, where only a write leaves a trace. Scratch that is not
 * aligned breaks a promise, so nothing else that happens with it counts. */
static void try_tight_scratch(const trial *t) {
  opw_verdict *verdict = opw_own_verdict();
  opw_set_stage("%s", "");
  verdict->only_bounds_count = true;
  opw_run_trial(t->scope, t->call,
                (opw_manner){true, OPW_FENCE_END, POISON, .tight_scratch = true});
}

static void try_manners(const trial *t) {
  const opw_fence_side side = t->tried->sample.seed & 2 ? OPW_FENCE_START : OPW_FENCE_END;
  if (t->base.extent > 1) {
    try_manner(t, (opw_manner){.side = side, POISON, .cutting = OPW_IN_SLICES}, OPW_SLICING,
               "the slicing", "in slices");
    /* What is wrong in slices is wrong on threads too, and has been said. */
    if (wants(t, OPW_SLICING))
      try_manner(t, (opw_manner){.side = !side, POISON, .cutting = OPW_ON_THREADS}, OPW_THREADS,
                 "the number of threads", "on several threads");
  }
  for (int down = 1; down <= t->call.op->level; down++) {
    const char *when = opw_format(t->scope, "at level %s", opw_isas[t->call.op->level - down].name);
    try_manner(
        t,
        (opw_manner){
            .side = t->tried->sample.seed % 3 ? OPW_FENCE_END : OPW_FENCE_START, POISON, down},
        OPW_LEVELS, "the instruction set", when);
  }
  if (t->base.may_share)
    try_manner(t, (opw_manner){.side = side, POISON, .in_place = true}, OPW_IN_PLACE,
               "where the outputs are", "in place");
}

/* In slices, since where one starts in a view is easy to get wrong. */
static void try_views(trial *t) {
  const uint64_t seed = t->tried->sample.seed;
  const opw_manner manner = {
      true, seed & 2 ? OPW_FENCE_START : OPW_FENCE_END, seed % 3 ? OTHER_POISON : POISON,
      .cutting = wants(t, OPW_SLICING) ? OPW_IN_SLICES : OPW_WHOLE, seed + OPW_IN_SLICES};
  t->strides = opw_check_views(t->scope, t->call, t->subject->varies ? NULL : &t->base, manner,
                               t->tried->every_layout);
}

static void try_other_runs(trial *t) {
  try_manners(t);
  if (wants(t, OPW_STRIDES) && t->call.op->schema->has_strided) try_views(t);
}

/* In a derived kernel 0 wins over infinity, so a sum that cancels makes NaN or infinity by its
 * order. */
static void expect_as_written(const trial *written, const opw_outcome *made) {
  const opw_outcome *meant = &written->base;
  if (written->subject->varies || (meant->status && made->status)) return;
  if (meant->status || made->status)
    opw_rule(OPW_VECTOR_CODE, "only %s refuses, with \"%s\"",
             made->status ? "the vector code" : "the kernel as it is written",
             (made->status ? made : meant)->refusal.message);
  const opw_difference difference = opw_compare(
      written->scope, written->call, meant,
      (opw_expectation){made->items, .same_specials = !written->subject->origin.derived});
  if (difference.output)
    opw_rule(OPW_VECTOR_CODE, "%s is %s as the kernel is written, but %s in its vector code",
             difference.subject, difference.got, difference.expected);
}

/* The vector code may hide a fault of the user's, so the kernel as it is written goes first. */
static void try_vector_code(trial *t, const trial *written) {
  opw_verdict *verdict = opw_own_verdict();
  t->left_out = OPW_TRIAL(OPW_THREADS); /* a race may have passed by chance */
  verdict->in_vector_code = true;
  try_memory(t);
  verdict->in_vector_code = false;
  expect_as_written(written, &t->base);
  end_if_refused(t);
  verdict->in_vector_code = true;
  try_other_runs(t);
  verdict->in_vector_code = false;
}

/* Gives the trial of the kernel as it is written. */
static trial try_each_form(trial *t) {
  const opw_op *as_written = t->subject->origin.as_written;
  trial written = *t;
  if (as_written) {
    written.call.op = as_written;
    written.left_out = OPW_TRIAL(OPW_LEVELS);
  }
  try_memory(&written);
  if (!written.base.status) {
    opw_own_verdict()->kernel_seconds = opw_time_trial(t->scope, written.call);
    try_other_runs(&written);
  }
  if (as_written)
    try_vector_code(t, &written);
  else
    *t = written;
  end_if_refused(t);
  return written;
}

/* No order has a place for NaN, so which index it gets is anyone's choice. */
static bool ranks_nan(const trial *t) {
  bool ranks = t->call.op->schema->chosen;
  for (int i = 0; i < t->base.count; i++) {
    const opw_tensor *result = &t->base.items[i].tensor;
    ranks |= result->data && !opw_is_inexact(result->dtype) && result->dtype != OPW_BOOL;
  }
  return ranks && t->tried->data >= OPW_INFINITE;
}

/* Each order has d_ and t_ inputs of its own. */
static uint64_t seed_of(const opw_subject *subject, uint64_t seed) {
  for (; subject->forward && subject->forward->forward; subject = subject->forward)
    seed += (uint64_t)1 << 32;
  return seed;
}

static opw_trial_call call_of(opw_scope *scope, const opw_subject *subject, opw_trial_call drawn,
                              uint64_t seed, opw_trial_call *out_forward) {
  if (!subject->forward) return *out_forward = drawn;
  *out_forward = call_of(scope, subject->forward, drawn, seed, out_forward);
  opw_set_stage("in %s, whose results it takes", opw_short_name(out_forward->op->schema->name));
  const opw_trial_call call =
      opw_derivative_call(scope, *out_forward, subject->derivative, seed_of(subject, seed));
  if (!call.args) opw_rule(OPW_NO_CASE, "the forward operator refuses");
  return call;
}

/* Sets the call to try, and gives the one that it is a derivative of, or else itself. False if its
 * data leaves what the definition asks for. */
static bool make_call(trial *t, opw_trial_call *out_forward) {
  opw_scope *scope = t->scope;
  opw_verdict *verdict = opw_own_verdict();
  opw_sample sample = t->tried->sample;
  const bool is_derivative = t->subject->forward;
  opw_error why;
  /* Until the derivative's own call, a fault is the forward operator's, and is reported once. */
  verdict->excused =
      is_derivative && (t->subject->drawn_is_checked || t->subject->forward_is_unsound);
  verdict->excuse = OPW_NO_CASE;
  opw_set_stage("in a callback, while test data is made");
  opw_start_timer(0);
  if (!opw_fill_sample(scope, &sample, &why)) opw_rule(OPW_NO_CASE, "%s", why.message);
  const opw_trial_call drawn = {sample.op, sample.args};
  const bool as_asked = opw_restyle(scope, drawn, t->tried->data, sample.seed);
  t->call = call_of(scope, t->subject, drawn, sample.seed, out_forward);
  verdict->excused = false;
  if (is_derivative)
    opw_error_set(&verdict->arguments, OPW_OK, "%s",
                  opw_describe_arguments(scope, t->call.op->schema, t->call.args));
  return as_asked;
}

static void try_device(const trial *t) {
  if (t->subject->on_gpu && !ranks_nan(t))
    opw_check_device(t->scope, t->call, &t->base, !t->subject->varies);
}

static void try_derivative(const trial *t, opw_trial_call forward) {
  const opw_derivative derivative = t->subject->derivative;
  const int64_t work = t->tried->sample.work;
  const uint64_t seed = seed_of(t->subject, t->tried->sample.seed);
  const opw_data_style data = t->tried->data;
  opw_check_derivative_shapes(t->scope, forward, derivative, &t->base);
  if (t->subject->varies || work > MOST_WORK_FOR_SLOPES) return;
  opw_set_stage("near these inputs, for finite differences");
  if (data <= OPW_SIGNED) opw_check_slopes(t->scope, forward, derivative, seed, work);
  opw_set_stage("with an input scaled or moved");
  if (data != OPW_NAN) opw_check_finite_derivative(t->scope, forward, derivative, seed);
  if (data <= OPW_SIGNED) opw_check_accuracy(t->scope, forward, derivative, seed);
}

static void try_hosts(const trial *t, opw_trial_call forward) {
  const opw_subject *subject = t->subject;
  /* A host's process has a state of its own. */
  const bool compares = !opw_is_stateful(subject);
  opw_check_hosts(t->scope, subject->bridge, t->call, &t->strides, &t->base, compares);
  if (!subject->forward) return;
  if (subject->derivative.link == OPW_GRAD)
    opw_check_host_gradients(t->scope, subject->bridge, forward, t->call, &t->base,
                             seed_of(subject, t->tried->sample.seed), compares);
  else
    opw_check_host_tangents(t->scope, subject->bridge, forward, t->call, &t->base, compares);
}

static void try_all(opw_scope *scope, void *data) {
  trial *t = data;
  t->scope = scope;
  opw_trial_call forward;
  if (t->tried->traced) opw_start_tracing();
  const bool as_asked = make_call(t, &forward);
  if (t->tried->only_tight_scratch) {
    try_tight_scratch(t);
    return;
  }
  const trial written = try_each_form(t);
  if (wants(t, OPW_BATCH))
    opw_check_batch(scope, t->subject->promise, t->call, &t->base, t->tried->sample.seed,
                    t->tried->sample.work <= MOST_WORK_FOR_SHUFFLES);
  if (t->subject->forward && wants(t, OPW_GRADIENT)) try_derivative(t, forward);
  if (wants(t, OPW_REFERENCE) && as_asked && !ranks_nan(t))
    opw_check_reference(scope, t->subject->bridge, t->call, &t->base, t->tried->data);
  if (wants(t, OPW_HOSTS)) try_hosts(t, forward);
  if (wants(t, OPW_DEVICE)) try_device(t);
  /* What else that finds does not count, but a debugger would stop at it. */
  if (written.base.has_padded_scratch && (!opw_works_for_debugger() || t->has_failed))
    try_tight_scratch(&written);
}

static opw_verdict described(opw_scope *scope, const opw_subject *subject, const opw_case *tried,
                             opw_verdict verdict) {
  if (verdict.ruling >= OPW_CRASH &&
      (!*verdict.arguments.message || verdict.ruling == OPW_GRADIENT))
    opw_error_set(&verdict.arguments, OPW_OK, "%s",
                  opw_describe_arguments(scope, subject->drawn->schema, tried->sample.args));
  return verdict;
}

/* Rounding differs among the levels, and a variable that is uninitialised may have passed by
 * chance.
 */
static bool is_opwrights_fault(const opw_verdict *verdict) {
  return verdict->in_vector_code && verdict->ruling >= OPW_CRASH && verdict->ruling != OPW_LEVELS &&
         verdict->ruling != OPW_UNINITIALISED;
}

opw_verdict opw_try_case(opw_scope *scope, const opw_subject *subject, const opw_case *tried) {
  opw_time_limit limit = subject->limit;
  if (tried->data == OPW_LIMITS) limit.processor = seconds_at_limits;
  opw_verdict verdict = opw_in_worker(scope, try_all, &(trial){subject, tried}, limit);
  if (tried->data == OPW_LIMITS && verdict.ruling == OPW_HANG) verdict.ruling = OPW_NO_CASE;
  if (verdict.only_bounds_count && verdict.ruling != OPW_OUT_OF_BOUNDS) verdict.ruling = OPW_PASSED;
  if (is_opwrights_fault(&verdict)) {
    verdict.ruling = OPW_VECTOR_CODE;
    opw_error_prefix(&verdict.message, OPW_FAILED, "in its vector code alone: ");
  }
  if (verdict.in_python) opw_restart_bridge(scope, subject->bridge);
  return described(scope, subject, tried, verdict);
}

void opw_try_case_here(opw_scope *scope, const opw_subject *subject, const opw_case *tried,
                       opw_ruling ruling, int status) {
  opw_work_here(scope, try_all, &(trial){subject, tried, .has_failed = ruling >= OPW_CRASH},
                ruling == OPW_HANG ? subject->limit.clock : 0, status);
}

static void expect_repeats(opw_scope *scope, opw_trial_call call) {
  const opw_outcome first = opw_run_trial(scope, call, first_manner);
  if (!opw_repeats(scope, call, first_manner, &first, REPEATS))
    opw_rule(OPW_UNINITIALISED, "%s", "");
}

static void try_repeats(opw_scope *scope, void *data) {
  trial *t = data;
  t->scope = scope;
  opw_trial_call forward;
  make_call(t, &forward);
  expect_repeats(scope, forward);
  if (t->subject->forward) expect_repeats(scope, t->call);
}

bool opw_varies(opw_scope *scope, const opw_subject *subject, const opw_case *tried) {
  return opw_in_worker(scope, try_repeats, &(trial){subject, tried}, subject->limit).ruling ==
         OPW_UNINITIALISED;
}

typedef struct {
  const opw_subject *subject;
  const opw_case *cases;
  int count;
} series;

static void try_series(opw_scope *scope, void *data) {
  const series *s = data;
  for (int i = 0; i < s->count; i++) {
    opw_scope inner = opw_inner_scope(scope);
    trial t = {s->subject, &s->cases[i], &inner};
    opw_own_verdict()->reached = i;
    opw_trial_call forward;
    make_call(&t, &forward);
    t.base = opw_run_trial(&inner, t.call, (opw_manner){0});
    try_device(&t);
    opw_scope_release(&inner);
  }
}

opw_verdict opw_try_on_gpu(opw_scope *scope, const opw_subject *subject, const opw_case *cases,
                           int count) {
  const opw_verdict verdict =
      opw_in_worker(scope, try_series, &(series){subject, cases, count}, subject->limit);
  return described(scope, subject, &cases[verdict.reached], verdict);
}
