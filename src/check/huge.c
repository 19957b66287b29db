#include "check/huge.h"

#include <inttypes.h>

#include "base/file.h"
#include "build/mentions.h"
#include "check/huge_call.h"
#include "sampling/random.h"

#define POWER_OF_TWO(n) ((int64_t)1 << (n))

/* In seconds. A size that has lost its high bits is small, and its call is over at once. */
static const double glance = 0.01, long_look = 0.1;

/* As a share of a buffer: where an offset that has lost its high bits lands. */
static const double very_start = 1e-5;

typedef struct {
  opw_scope *scope;
  const opw_op *op;
  uint64_t random;
  const char *source;
  bool some_returned, some_went_on;
} inquiry;

static bool draw(const inquiry *q, opw_wish wish, opw_sample *out) {
  opw_error why;
  return opw_draw_sample(q->scope, q->op, &wish, out, &why);
}

static const char *fault_in(const inquiry *q, const opw_sample *sample, const char *symptom) {
  return opw_format(q->scope, "with %s, it %s",
                    opw_describe_arguments(q->scope, q->op->schema, sample->args), symptom);
}

static const char *miss_of(const inquiry *q, const opw_footprint *footprint) {
  return opw_format(q->scope, "goes to element %" PRId64 " of %s", footprint->missed_at,
                    footprint->missed->name);
}

static bool is_at_start(const opw_touches *t, int64_t at) {
  return (double)at < very_start * (double)t->elements;
}

static bool is_well_in(const opw_touches *t, int64_t at) { return at && at >= t->elements / 4; }

/* A step that has lost its high bits leaves the last item among the first rows. So may an index
 * that has reached its type's limit, so this is not asked of an operator that has one. */
static bool has_short_step(const opw_schema *schema, const opw_touches *ours,
                           const opw_touches *theirs) {
  const int input = opw_find_entry(schema->definition->inputs, ours->name);
  return input != OPW_NO_INDEX && schema->inputs[input].strided && !schema->has_contracts &&
         ours->first < ours->elements / 4 && theirs->first > theirs->elements / 4 * 3;
}

/* A run that sets out from element 0 and keeps going has lost nothing, even if the modest one sets
 * out from the end: memcpy chooses its direction by the size and the processor's cache. */
static bool starts_short(const opw_huge_run *huge, const opw_touches *ours,
                         const opw_touches *theirs) {
  const bool sweeps = !ours->first && huge->ending == OPW_OUT_OF_TIME;
  return !sweeps && is_at_start(ours, ours->first) && is_well_in(theirs, theirs->first);
}

/* What the huge run does that the modest one does not, or NULL. */
static const char *symptom_of(const inquiry *q, const opw_huge_run *huge,
                              const opw_huge_run *modest) {
  if (modest->ending >= OPW_STOPPED) return NULL;
  if (huge->objection) return opw_format(q->scope, "fails: %s", huge->objection);
  if (huge->footprint.missed) return miss_of(q, &huge->footprint);
  if (huge->ending == OPW_RETURNED && modest->ending == OPW_OUT_OF_TIME)
    return "returns at once, with most of its work not done";
  for (int i = 0; i < huge->footprint.count && i < modest->footprint.count; i++) {
    const opw_touches *ours = &huge->footprint.buffers[i];
    const opw_touches *theirs = &modest->footprint.buffers[i];
    if (ours->pieces &&
        (starts_short(huge, ours, theirs) || has_short_step(q->op->schema, ours, theirs)))
      return opw_format(q->scope, "goes to element %" PRId64 " of %s, in place of one far along it",
                        ours->first, ours->name);
    if (huge->ending == OPW_RETURNED && is_at_start(ours, ours->furthest) &&
        ours->elements > INT32_MAX && is_well_in(theirs, theirs->furthest))
      return opw_format(q->scope, "never gets past the start of %s", ours->name);
    if (huge->ending == OPW_RETURNED && theirs->pieces > 8 * (ours->pieces + 1))
      return opw_format(q->scope, "goes through less of %s than a smaller call does", ours->name);
  }
  return NULL;
}

static const char *try_pair(inquiry *q, const opw_sample *huge, const opw_sample *modest) {
  const opw_huge_run *run = opw_run_huge(q->scope, huge, glance, 0);
  if (run->ending == OPW_UNUSABLE) return NULL;
  const bool went_on = run->ending == OPW_OUT_OF_TIME;
  q->some_went_on |= went_on;
  q->some_returned |= !went_on;
  const char *symptom =
      symptom_of(q, run, opw_run_huge(q->scope, modest, went_on ? glance : long_look, 0));
  return symptom ? fault_in(q, huge, symptom) : NULL;
}

static bool draw_length(const inquiry *q, int variant, const char *name, int64_t length,
                        opw_sample *out) {
  const char *pin = opw_format(q->scope, "%s=%" PRId64, name, length);
  return draw(q, (opw_wish){variant, {&pin, 1}}, out);
}

/* Just past 2^32, where a signed and an unsigned size both come round to a small one. */
static const char *try_axis(inquiry *q, const char *name) {
  static const int64_t extras[] = {128, 0}; /* the second is for rules that want round numbers */
  const int variant = (int)opw_random_below(&q->random, q->op->schema->variant_count);
  for (int i = 0; i < OPW_COUNT(extras); i++) {
    opw_sample huge;
    opw_sample modest;
    if (!draw_length(q, variant, name, POWER_OF_TWO(32) + extras[i], &huge)) continue;
    for (int power = 28; power >= 12; power -= 2) {
      if (draw_length(q, variant, name, POWER_OF_TWO(power) + extras[i], &modest) &&
          modest.work <= POWER_OF_TWO(30))
        return try_pair(q, &huge, &modest);
    }
  }
  return NULL;
}

static bool sets_a_size(const opw_schema *schema, int name) {
  if (name >= schema->attr_count) return opw_is_free_axis(schema, name);
  opw_name_set read = 0;
  for (int i = 0; i < schema->output_count; i++) read |= schema->outputs[i].reads;
  return schema->attrs[name].kind == OPW_INT && read & opw_only(name);
}

/* Of the way to `goal`, in the buffer that is furthest behind. */
static double progress_of(const opw_footprint *footprint, int64_t goal) {
  int64_t least = goal;
  for (const opw_touches *t = footprint->buffers; t < footprint->buffers + footprint->count; t++) {
    if (t->elements > goal && t->furthest < least) least = t->furthest;
  }
  return (double)least / (double)goal;
}

/* An offset that grows as the kernel goes is right until it passes 2^bits. With no slices there is
 * no way there but to wait, which is worth it only if the kernel has one of `types`. */
static opw_huge_report try_all_the_way(const inquiry *q, const opw_sample *huge, double seconds,
                                       int bits, const char *types) {
  const int64_t goal = POWER_OF_TWO(bits) + OPW_VAST_SLACK;
  const char *path = q->source ? opw_file_with_word(q->scope, q->source, types) : NULL;
  if (!path) return (opw_huge_report){0};
  const opw_huge_run *run = opw_run_huge(q->scope, huge, long_look, goal);
  if (run->ending == OPW_OUT_OF_TIME &&
      2 * progress_of(&run->footprint, goal) * seconds > long_look)
    run = opw_run_huge(q->scope, huge, seconds, goal);
  if (run->footprint.missed && run->footprint.missed_at <= -POWER_OF_TWO(27))
    return (opw_huge_report){fault_in(q, huge, miss_of(q, &run->footprint))};
  if (run->footprint.wrapped)
    return (opw_huge_report){
        fault_in(q, huge,
                 opw_format(q->scope, "goes back to the start of %s at element 2^32",
                            run->footprint.wrapped->name))};
  if (run->ending != OPW_OUT_OF_TIME) return (opw_huge_report){0};
  return (opw_huge_report){
      .doubt = opw_format(q->scope,
                          "%s has 32-bit integers, and does not reach element 2^%d within "
                          "--timeout; see that none of them is an offset",
                          path, bits)};
}

opw_huge_report opw_try_huge_sizes(opw_scope *scope, const opw_op *op, uint64_t seed,
                                   const char *source, double seconds) {
  const opw_schema *schema = op->schema;
  inquiry q = {scope, op, seed, source};
  const char *fault = NULL;
  if (schema->takes_any || schema->gives_any) return (opw_huge_report){0};
  for (int name = 0; !fault && name < schema->name_count; name++) {
    if (sets_a_size(schema, name)) fault = try_axis(&q, schema->names[name].text);
  }
  /* Axes that each fit in 32 bits, with a product that does not. */
  opw_sample huge;
  opw_sample modest;
  if (fault || !draw(&q, (opw_wish){.work = POWER_OF_TWO(36)}, &huge) || huge.work <= INT32_MAX ||
      !draw(&q, (opw_wish){.work = POWER_OF_TWO(28)}, &modest))
    return (opw_huge_report){fault};
  fault = try_pair(&q, &huge, &modest);
  const bool has_shortcut = schema->parallel_count && q.some_returned;
  if (fault || has_shortcut || !q.some_went_on) return (opw_huge_report){fault};
  const opw_huge_report report = try_all_the_way(&q, &huge, seconds, 31, "int|int32_t");
  return report.fault || report.doubt
             ? report
             : try_all_the_way(&q, &huge, seconds, 32, "unsigned|uint32_t");
}
