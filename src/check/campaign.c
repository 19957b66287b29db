#include "check/campaign.h"

#include <inttypes.h>
#include <string.h>

#include "build/mentions.h"
#include "check/coverage.h"
#include "check/huge.h"
#include "sampling/random.h"

enum {
  CASES = 200, /* shared among the combinations of types, but: */
  LEAST_CASES_EACH = 12,
  HOST_CASES = 24,
  LIMIT_CASES = 16,
  STATE_CASES = 12,
  MOST_LONG_VARIANTS = 4,
  MOST_WORK = 1 << 19,
  SEEDS = 100000, /* short enough to read out */
};

/* The next size is some four times this one, which for a quadratic kernel is sixteen times the
 * time. */
static const double slow_kernel_seconds = 0.002;
static const double slow_reference_seconds = 0.004;

typedef struct {
  opw_scope *scope;
  const opw_subject *subject;
  const opw_campaign *plan;
  opw_report report;
  uint64_t random;
  opw_trials trials;
  bool over;
  int *passed;       /* by variant */
  opw_case *for_gpu; /* those that passed on the CPU */
  int for_gpu_count;
  int passed_with_elements;
  opw_coverage coverage;
  opw_promise *promise;
  opw_error refusal, invalid, tie; /* the last of each */
} campaign;

const char *opw_ruling_name(opw_ruling ruling) {
  static const char *const names[OPW_RULING_COUNT] = {[OPW_CRASH] = "crash",
                                                      [OPW_HANG] = "hang",
                                                      [OPW_OUT_OF_BOUNDS] = "out-of-bounds",
                                                      [OPW_INPUT_WRITTEN] = "input-written",
                                                      [OPW_UNWRITTEN] = "unwritten",
                                                      [OPW_UNINITIALISED] = "uninitialised",
                                                      [OPW_ALIGNMENT] = "alignment",
                                                      [OPW_BAD_OUTPUT] = "bad-output",
                                                      [OPW_VECTOR_CODE] = "vector-code",
                                                      [OPW_ALL_REFUSED] = "all-refused",
                                                      [OPW_NO_VALID_CASE] = "no-valid-case",
                                                      [OPW_SLICING] = "slicing",
                                                      [OPW_THREADS] = "threads",
                                                      [OPW_LEVELS] = "instruction-set",
                                                      [OPW_IN_PLACE] = "in-place",
                                                      [OPW_STRIDES] = "strides",
                                                      [OPW_BATCH] = "batch",
                                                      [OPW_GRADIENT] = "gradient",
                                                      [OPW_REFERENCE] = "reference",
                                                      [OPW_HOSTS] = "host",
                                                      [OPW_DEVICE] = "device",
                                                      [OPW_HUGE_SIZE] = "huge-size"};
  return names[ruling];
}

static opw_finding *add_finding(campaign *c, opw_ruling ruling, const char *message) {
  opw_finding *finding = OPW_PUSH(c->scope, c->report.findings, c->report.finding_count);
  const char *op = ruling == OPW_GRADIENT ? opw_short_name(c->subject->drawn->schema->name)
                                          : opw_subject_name(c->subject);
  *finding = (opw_finding){
      ruling, op,
      opw_format(c->scope, "%s%s", message, opw_blame(c->scope, &c->subject->origin, ruling))};
  return finding;
}

static void record(campaign *c, opw_case failing, opw_verdict verdict) {
  if (!c->plan->replays) opw_shrink(c->scope, c->subject, &failing, &verdict);
  failing.only_tight_scratch = verdict.in_padding;
  const opw_lines lines = opw_locate(c->scope, &c->plan->locator, c->subject, failing, &verdict);
  const char *message =
      opw_format(c->scope, "%s%s", verdict.message.message, opw_lines_text(c->scope, lines));
  const char *prefix = opw_format(c->scope, "%s::%s: ", failing.sample.op->tables->name,
                                  opw_subject_name(c->subject));
  opw_finding *finding = add_finding(
      c, verdict.ruling, message + (opw_starts_with(message, prefix) ? strlen(prefix) : 0));
  finding->arguments = opw_format(c->scope, "%s", verdict.arguments.message);
  finding->smallest = failing;
  finding->lines = lines;
  finding->details = verdict.details;
  c->trials &= ~OPW_TRIAL(verdict.ruling);
  c->over |= verdict.ruling < OPW_SLICING;
}

static bool has_elements(const opw_sample *sample) {
  for (int i = 0; i < sample->op->schema->input_count; i++) {
    const opw_tensor *tensor = NULL;
    for (int64_t item = 0; (tensor = opw_input_tensor(sample->args, i, item)); item++) {
      if (!opw_elements(tensor)) return false;
    }
  }
  return true;
}

static void tally(campaign *c, const opw_case *tried, const opw_verdict *verdict) {
  const opw_sample *sample = &tried->sample;
  if (verdict->ruling == OPW_NO_CASE) {
    c->invalid = verdict->message;
    return;
  }
  c->report.cases++;
  if (c->plan->progress) c->plan->progress(opw_subject_name(c->subject), c->report.cases);
  if (verdict->ruling == OPW_REFUSED) {
    c->report.refused++;
    c->refusal = verdict->message;
    return;
  }
  c->passed[sample->variant]++;
  c->report.slopes += verdict->slopes;
  c->report.host_gradients += verdict->host_gradients;
  if (!has_elements(sample)) return; /* NumPy refuses much that is empty */
  c->passed_with_elements++;
  for (int i = 0; i < c->promise->count; i++)
    c->promise->cuts[i] += (verdict->batch.cut & opw_only(i)) != 0;
  c->report.compared += verdict->compared;
  if (*verdict->tie.message) c->tie = verdict->tie;
  opw_cover(c->scope, &c->coverage, tried, verdict);
}

/* Goes through the case's trials, past any that finds something. */
static opw_verdict run_case(campaign *c, opw_case tried) {
  for (;;) {
    tried.trials &= c->trials & ~OPW_TRIAL(OPW_DEVICE);
    const opw_verdict verdict = opw_try_case(c->scope, c->subject, &tried);
    if (verdict.ruling == OPW_BATCH && verdict.batch.position >= c->promise->declared) {
      c->promise->count = verdict.batch.position; /* it was never promised */
    } else if (verdict.ruling >= OPW_CRASH) {
      record(c, tried, verdict);
    }
    if (verdict.ruling >= OPW_SLICING) continue;
    tally(c, &tried, &verdict);
    if (verdict.ruling == OPW_PASSED && c->subject->on_gpu)
      *OPW_PUSH(c->scope, c->for_gpu, c->for_gpu_count) = tried;
    /* The shapes deserve a try with data that the operator takes. */
    if (verdict.ruling == OPW_PASSED || c->over || c->plan->replays || tried.data == OPW_FILLED)
      return verdict;
    tried.data = OPW_FILLED;
  }
}

static bool draw(campaign *c, opw_wish wish, opw_sample *out) {
  wish.seed = (uint64_t)opw_random_below(&c->random, SEEDS);
  return opw_draw_sample(c->scope, c->subject->drawn, &wish, out, &c->invalid);
}

static void try_short_axes(campaign *c) {
  static const opw_sizing sizings[] = {OPW_SMALL, OPW_VECTOR, OPW_EMPTY, OPW_VECTOR,
                                       OPW_SMALL, OPW_VECTOR, OPW_VECTOR};
  static const opw_data_style styles[] = {OPW_SIGNED, OPW_FILLED,   OPW_NAN,    OPW_SIGNED,
                                          OPW_TIES,   OPW_INFINITE, OPW_SIGNED, OPW_LARGE};
  const int variants = c->subject->drawn->schema->variant_count;
  const int rounds = CASES / variants > LEAST_CASES_EACH ? CASES / variants : LEAST_CASES_EACH;
  int undrawn = 0;
  for (int i = 0; i < rounds * variants && !c->over && undrawn < 16 + c->report.cases; i++) {
    const int round = i / variants;
    const opw_wish wish = {i % variants,
                           .sizing = round == 0   ? OPW_ONES
                                     : round == 1 ? OPW_PLAIN
                                                  : sizings[round % OPW_COUNT(sizings)],
                           .work = round == 1 ? 512 : 0};
    const bool in_hosts = round == 1 || (round > 1 && i < 2 * variants + HOST_CASES);
    opw_case tried = {.data = styles[(round + (round > 1 ? i % variants : 0)) % OPW_COUNT(styles)],
                      ~(in_hosts ? 0 : OPW_TRIAL(OPW_HOSTS))};
    if (!draw(c, wish, &tried.sample)) {
      undrawn++;
    } else if (tried.sample.work <= MOST_WORK || !c->report.cases) {
      run_case(c, tried);
    }
  }
}

static void try_integer_limits(campaign *c) {
  const opw_schema *schema = c->subject->drawn->schema;
  for (int i = 0, cases = schema->variant_count + LIMIT_CASES; i < cases && !c->over; i++) {
    const opw_wish wish = {i % schema->variant_count, .sizing = i % 3 ? OPW_SMALL : OPW_VECTOR};
    bool has_integers = false;
    for (int input = 0; input < schema->input_count; input++)
      has_integers |=
          !schema->inputs[input].any && opw_is_free(schema, input) &&
          !opw_is_inexact(opw_operand_type(schema, wish.variant, &schema->inputs[input]));
    opw_case tried = {.data = OPW_LIMITS, ~OPW_TRIAL(OPW_HOSTS)};
    if (has_integers && draw(c, wish, &tried.sample) && tried.sample.work <= MOST_WORK / 16)
      run_case(c, tried);
  }
}

/* One step towards a large case. False once the kernel is too slow for the next. */
static bool try_larger(campaign *c, opw_case *tried) {
  const opw_verdict verdict = run_case(c, *tried);
  if (verdict.reference_seconds > slow_reference_seconds)
    tried->trials &= ~OPW_TRIAL(OPW_REFERENCE);
  return !c->over && verdict.kernel_seconds < slow_kernel_seconds;
}

/* False once there is no sense in a greater value. */
static bool try_value(campaign *c, const char *name, int value, opw_case *tried) {
  const char *pin = opw_format(c->scope, "%s=%d", name, value);
  const int variant = (int)opw_random_below(&c->random, c->subject->drawn->schema->variant_count);
  if (!draw(c, (opw_wish){variant, {&pin, 1}, .sizing = OPW_SMALL}, &tried->sample) ||
      tried->sample.work > MOST_WORK / 16)
    return true;
  return try_larger(c, tried);
}

/* What chance would miss: each length of a tail, and whole blocks with nothing left over. */
static void try_exact_lengths(campaign *c, const char *axis) {
  opw_case tried = {.data = OPW_SIGNED, OPW_TRIAL(OPW_BATCH)};
  for (int length = 10; length < 31; length++) {
    if (!try_value(c, axis, length, &tried)) return;
  }
  tried.trials = OPW_TRIAL(OPW_REFERENCE) | OPW_TRIAL(OPW_LEVELS) | OPW_TRIAL(OPW_BATCH);
  for (int length = 256; length <= 4096 && try_value(c, axis, length, &tried);) length *= 2;
}

/* A count, such as a window or a k, may pass a vector or a buffer as an axis does. */
static void try_large_attribute(campaign *c, const char *name) {
  static const int values[] = {8, 17, 33, 64, 129, 257};
  opw_case tried = {.data = OPW_SIGNED, ~OPW_TRIAL(OPW_HOSTS)};
  for (int i = 0; i < OPW_COUNT(values) && try_value(c, name, values[i], &tried);) i++;
}

/* Past the sizes of blocks, of buffers on the stack, and of 16 bits. The second of each pair is for
 * rules that want round numbers. */
static void try_long_axis(campaign *c, const char *axis, int variant, bool all_the_way) {
  static const int lengths[][2] = {
      {263, 384}, {1031, 1280}, {4133, 4352}, {16411, 16640}, {65579, 65792}};
  opw_case tried = {.trials = ~OPW_TRIAL(OPW_HOSTS)};
  for (int step = 0; step < (all_the_way ? OPW_COUNT(lengths) : 3); step++) {
    bool drawn = false;
    for (int i = 0; !drawn && i < 4; i++) {
      const char *pin = opw_format(c->scope, "%s=%d", axis, lengths[step][i / 2]);
      const opw_wish wish = {
          variant, {&pin, 1}, .sizing = i % 2 || step > 2 ? OPW_ONES : OPW_SMALL};
      drawn = draw(c, wish, &tried.sample) &&
              tried.sample.work <= (wish.sizing == OPW_ONES ? MOST_WORK : MOST_WORK / 16);
    }
    tried.data = opw_one_in(&c->random, 2) ? OPW_SIGNED : OPW_FILLED;
    if (!drawn || !try_larger(c, &tried)) return;
  }
}

static void try_each_name(campaign *c) {
  const opw_schema *schema = c->subject->drawn->schema;
  for (int name = 0; name < schema->name_count && c->report.cases && !c->over; name++) {
    if (opw_is_free_axis(schema, name)) try_exact_lengths(c, schema->names[name].text);
    if (name < schema->attr_count && schema->attrs[name].kind == OPW_INT)
      try_large_attribute(c, schema->names[name].text);
  }
}

static void try_large_cases(campaign *c) {
  const opw_schema *schema = c->subject->drawn->schema;
  const int variants =
      schema->variant_count < MOST_LONG_VARIANTS ? schema->variant_count : MOST_LONG_VARIANTS;
  const int first = (int)opw_random_below(&c->random, schema->variant_count);
  for (int i = 0; i < variants; i++) {
    const int variant = (first + i * schema->variant_count / variants) % schema->variant_count;
    for (int name = schema->attr_count; name < schema->name_count && !c->over; name++) {
      if (opw_is_free_axis(schema, name))
        try_long_axis(c, schema->names[name].text, variant, name % variants == i);
    }
    opw_case tried = {.data = OPW_SIGNED, ~OPW_TRIAL(OPW_HOSTS)};
    for (int64_t work = 1 << 12; work <= (i ? 1 << 14 : 1 << 18) && !c->over; work *= 4) {
      if (work == 1 << 18) tried.trials |= OPW_TRIAL(OPW_HOSTS); /* enough for their thread pools */
      if (!draw(c, (opw_wish){variant, .sizing = OPW_SMALL, .work = work}, &tried.sample) ||
          tried.sample.work > work || !try_larger(c, &tried))
        break;
    }
  }
}

static void try_on_gpu(campaign *c) {
  const opw_verdict verdict = opw_try_on_gpu(c->scope, c->subject, c->for_gpu, c->for_gpu_count);
  c->report.on_gpu = verdict.reached + 1;
  opw_case failing = c->for_gpu[verdict.reached];
  failing.trials = OPW_TRIAL(OPW_DEVICE);
  if (verdict.ruling >= OPW_CRASH) record(c, failing, verdict);
}

static void note(campaign *c, const char *text) { opw_words_add(c->scope, &c->report.notes, text); }

static void try_huge_sizes(campaign *c) {
  const opw_origin *origin = &c->subject->origin;
  const opw_op *op = opw_tried_op(c->subject);
  opw_huge_report report =
      opw_try_huge_sizes(c->scope, origin->as_written ? origin->as_written : op, c->plan->seed,
                         origin->file, c->subject->limit.clock);
  if (report.doubt) note(c, report.doubt);
  if (!report.fault && origin->as_written) {
    report = opw_try_huge_sizes(c->scope, op, c->plan->seed, NULL, 0);
    /* The symptoms depend on speed, so the kernel as written may hide a fault that it has. */
    if (report.fault &&
        !opw_file_with_word(c->scope, origin->file, "int|int32_t|unsigned|uint32_t")) {
      add_finding(c, OPW_VECTOR_CODE,
                  opw_format(c->scope, "in its vector code alone: %s", report.fault));
      return;
    }
  }
  if (!report.fault) return;
  add_finding(
      c, OPW_HUGE_SIZE,
      opw_format(c->scope,
                 "%s; keep sizes, indices and offsets in int64_t, or bound the sizes with require:",
                 report.fault));
}

/* A stateful operator may only have an effect, and then its results are tried as any other's. */
static bool gives_varying_results(campaign *c) {
  if (!opw_is_stateful(c->subject)) return false;
  for (int i = 0; i < STATE_CASES; i++) {
    const opw_wish wish = {i % c->subject->drawn->schema->variant_count, .seed = (uint64_t)i,
                           .sizing = i ? OPW_VECTOR : OPW_PLAIN};
    opw_case tried = {.data = i % 2 ? OPW_SIGNED : OPW_FILLED};
    if (opw_draw_sample(c->scope, c->subject->drawn, &wish, &tried.sample, &c->invalid) &&
        tried.sample.work <= MOST_WORK && opw_varies(c->scope, c->subject, &tried))
      return true;
  }
  return false;
}

static void conclude_reference(campaign *c) {
  const opw_share *all = &c->coverage.all;
  const char *fault = opw_coverage_fault(c->scope, &c->coverage);
  if (fault) {
    add_finding(c, OPW_REFERENCE, fault);
  } else if (all->raised) {
    note(c, opw_format(c->scope, "reference.py raised an exception in %d cases; the last was %s",
                       all->raised, all->exception));
  } else if (c->trials & OPW_TRIAL(OPW_REFERENCE) && !all->compared && !c->plan->replays) {
    note(c, "reference.py defines none of the cases");
  }
  if (*c->tie.message)
    note(c, opw_format(c->scope, "at an exact tie, %s; if either is right, declare any_tie: true",
                       c->tie.message));
}

/* Whether what it is given may be beyond guessing. */
static bool takes_opaque_values(const opw_schema *schema) {
  bool opaque = schema->takes_any;
  for (const opw_attr *attr = schema->attrs; attr < schema->attrs + schema->attr_count; attr++)
    opaque |= opw_is_required(attr) &&
              (attr->kind == OPW_TENSOR || (attr->kind == OPW_STRING && !attr->choices.count));
  return opaque;
}

static void note_refused_types(campaign *c) {
  const opw_schema *schema = c->subject->drawn->schema;
  for (int variable = 0; variable < schema->type_count; variable++) {
    int passed[OPW_DTYPE_COUNT] = {0};
    for (int i = 0; i < schema->variant_count; i++)
      passed[opw_variant_type(schema, i, variable)] += c->passed[i];
    const opw_type_variable *type = &schema->types[variable];
    for (int i = 0; i < type->count; i++) {
      if (!passed[type->choices[i]])
        note(c, opw_format(c->scope, "no case with %s=%s was accepted", type->entry->name,
                           opw_dtype_name(type->choices[i])));
    }
  }
}

/* Says what was not tested, so that nothing passes in silence. */
static void conclude(campaign *c) {
  opw_scope *scope = c->scope;
  opw_report *report = &c->report;
  if (report->cases == report->refused) {
    const char *message =
        report->cases
            ? opw_format(scope, "every case is refused; the last with \"%s\"", c->refusal.message)
            : opw_format(scope, "no valid case was found; the last try gave \"%s\"",
                         c->invalid.message);
    if (takes_opaque_values(c->subject->drawn->schema) || (c->subject->forward && !report->cases) ||
        (c->plan->replays && report->cases)) {
      report->skipped = message;
    } else {
      add_finding(c, report->cases ? OPW_ALL_REFUSED : OPW_NO_VALID_CASE, message);
    }
    return;
  }
  conclude_reference(c);
  if (c->plan->replays) return;
  note_refused_types(c);
  const char *suggestion = opw_suggest_batch(scope, opw_tried_op(c->subject)->schema, c->promise);
  if (suggestion && !report->finding_count && !c->subject->origin.derived) note(c, suggestion);
  if (!c->passed_with_elements)
    note(c, opw_format(scope, "only empty cases were accepted; the last refusal was \"%s\"",
                       report->refused ? c->refusal.message : c->invalid.message));
  if (c->subject->varies)
    note(c, "it is stateful and its results vary, so they were compared with nothing");
  else if (c->subject->forward && !report->slopes && !report->finding_count)
    note(c, c->subject->forward_is_unsound
                ? "finite differences wait until its forward operator is mended"
                : "finite differences could not judge any of its results");
}

opw_report opw_check_operator(opw_scope *scope, const opw_subject *subject,
                              const opw_campaign *plan) {
  const opw_schema *schema = subject->drawn->schema;
  campaign c = {scope,          subject,
                plan,           .random = plan->seed,
                ~(opw_trials)0, .passed = OPW_NEW(scope, int, schema->variant_count)};
  c.report.skipped = opw_why_unsampled(schema);
  if (c.report.skipped) return c.report;
  opw_subject *known = OPW_NEW(scope, opw_subject, 1);
  *known = *subject;
  known->varies = gives_varying_results(&c);
  known->promise = c.promise = OPW_NEW(scope, opw_promise, 1);
  c.report.subject = c.subject = known;
  *c.promise = opw_widest_promise(scope, opw_tried_op(subject)->schema);
  if (known->varies) c.trials &= ~OPW_TRIAL(OPW_BATCH);
  if (known->varies || opw_words_find(subject->bridge->references, opw_subject_name(subject)) < 0)
    c.trials &= ~OPW_TRIAL(OPW_REFERENCE);
  if (subject->forward_is_unsound) c.trials &= ~OPW_TRIAL(OPW_GRADIENT);
  if (plan->replays) {
    opw_case *only = OPW_NEW(scope, opw_case, 1);
    *only = (opw_case){.data = plan->data, c.trials & ~OPW_TRIAL(OPW_DEVICE), .every_layout = true};
    if (opw_draw_sample(scope, subject->drawn, &(opw_wish){.pins = plan->pins, plan->seed},
                        &only->sample, &c.invalid)) {
      run_case(&c, *only);
      c.report.replayed = only;
    }
  } else {
    try_short_axes(&c);
    try_each_name(&c);
    try_large_cases(&c);
    try_integer_limits(&c);
    if (!c.over && c.passed_with_elements) try_huge_sizes(&c);
  }
  if (!c.over && c.for_gpu_count) try_on_gpu(&c);
  if (!c.over) conclude(&c);
  return c.report;
}
