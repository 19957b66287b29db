/* Makes a failing case smaller, one pin at a time, for as long as it fails in the same way. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/table.h"
#include "check/case.h"
#include "sampling/draft.h"

enum {
  MOST_RUNS = 1500,
  MOST_SECONDS = 10,
  SEEDS = 3,      /* smaller tensors have other data, which may miss the fault by chance */
  EVERY_SIZE = 70 /* up to here, since a fault may need a remainder */
};

typedef struct {
  opw_scope *scope;
  opw_subject subject;
  opw_case *best;
  opw_verdict *verdict;
  opw_table seen;
  int runs;
  time_t deadline;
} shrinker;

static bool is_spent(const shrinker *s) { return s->runs >= MOST_RUNS || time(NULL) > s->deadline; }

static bool still_fails(shrinker *s, const opw_case *smaller) {
  const char *key =
      opw_format(s->scope, "%s %d %" PRIu64, opw_words_join(s->scope, smaller->sample.pins, " "),
                 smaller->data, smaller->sample.seed);
  if (is_spent(s) || opw_table_get(&s->seen, key)) return false;
  opw_table_put(s->scope, &s->seen, key, key);
  s->runs++;
  const opw_verdict verdict = opw_try_case(s->scope, &s->subject, smaller);
  if (verdict.ruling != s->verdict->ruling || verdict.variety != s->verdict->variety) return false;
  if (verdict.ruling == OPW_BATCH && verdict.batch.position != s->verdict->batch.position)
    return false;
  *s->best = *smaller;
  *s->verdict = verdict;
  return true;
}

/* What a reader has to take in: every number in the pins, and every axis. */
static double weight_of(const opw_sample *sample) {
  double weight = (double)sample->work;
  for (int i = 0; i < sample->pins.count; i++) {
    for (const char *at = strchr(sample->pins.items[i], '='); at; at = strpbrk(at + 1, "[,")) {
      char *end = NULL;
      const double number = fabs(strtod(at + 1, &end));
      if (end != at + 1 && isfinite(number) && number == floor(number)) weight += (1 + number) / 64;
    }
  }
  return weight;
}

/* Replaces one pin, and leaves out another, which the rule may then choose. */
static bool try_pins(shrinker *s, int changed, const char *pin, int loosened) {
  const opw_sample now = s->best->sample;
  opw_wish wish = {.sizing = OPW_ONES};
  for (int i = 0; i < now.pins.count; i++) {
    if (i != loosened) opw_words_add(s->scope, &wish.pins, i == changed ? pin : now.pins.items[i]);
  }
  opw_case smaller = *s->best;
  opw_error why;
  const bool sways_by_data = s->verdict->ruling != OPW_HANG && !s->verdict->in_python;
  for (int i = 0; i < (sways_by_data ? SEEDS : 1); i++) {
    wish.seed = now.seed + (uint64_t)i * 4;
    if (!opw_draw_sample(s->scope, now.op, &wish, &smaller.sample, &why)) return false;
    if (loosened != OPW_NO_INDEX && weight_of(&smaller.sample) >= weight_of(&now)) return false;
    if (still_fails(s, &smaller)) return true;
  }
  return false;
}

static bool is_valid(shrinker *s, int changed, const char *pin) {
  const opw_sample now = s->best->sample;
  opw_draft draft = {now.op->schema};
  uint64_t random = 0;
  for (int i = 0; i < now.op->schema->name_count; i++) opw_draw_name(&draft, i, OPW_ONES, &random);
  for (int i = 0; i < now.pins.count; i++)
    opw_apply_pin(s->scope, &draft, i == changed ? pin : now.pins.items[i]);
  return opw_solve_draft(&draft, 0, 8, &random);
}

static bool try_pin(shrinker *s, int changed, const char *pin, bool may_loosen) {
  if (is_spent(s)) return false;
  if (is_valid(s, changed, pin)) return try_pins(s, changed, pin, OPW_NO_INDEX);
  const int first = s->best->sample.op->schema->type_count;
  for (int other = first; may_loosen && other < s->best->sample.pins.count; other++) {
    if (other != changed && try_pins(s, changed, pin, other)) return true;
  }
  return false;
}

static bool shrink_number(shrinker *s, int changed, const char *before, int64_t size,
                          const char *after) {
  for (int64_t next = 0; next < size; next += next < EVERY_SIZE ? 1 : (size - next + 1) / 2) {
    if (try_pin(s, changed, opw_format(s->scope, "%s%" PRId64 "%s", before, next, after), next < 3))
      return true;
  }
  return false;
}

static bool shrink_size(shrinker *s, int changed, const char *pin, bool is_run) {
  opw_scope *scope = s->scope;
  for (const char *at = strchr(pin, '='); at; at = strpbrk(at + 1, "[,")) {
    char *end = NULL;
    const int64_t size = strtoll(at + 1, &end, 10);
    if (end == at + 1) continue;
    const char *before = opw_copy(scope, pin, (size_t)(at + 1 - pin));
    if (*at != '=' && is_run) {
      char *next = end;
      const int64_t product = *end == ',' ? size * strtoll(end + 1, &next, 10) : 0;
      if (*end == ',' &&
          try_pin(s, changed, opw_format(scope, "%s%" PRId64 "%s", before, product, next), true))
        return true;
      if (try_pin(s, changed, opw_format(scope, "%s%s", before, end), true)) return true;
    }
    if (shrink_number(s, changed, before, size, end)) return true;
  }
  return false;
}

static bool shrink_pin(shrinker *s, int changed) {
  const opw_schema *schema = s->best->sample.op->schema;
  const char *pin = s->best->sample.pins.items[changed];
  const char *text = opw_copy(s->scope, pin, strcspn(pin, "="));
  const int name = opw_find_name(schema, text);
  if (name == OPW_NO_INDEX)
    return opw_ends_with(pin, "=given") &&
           try_pin(s, changed, opw_format(s->scope, "%s=absent", text), false);
  return opw_item_kind(schema, name) == OPW_INT &&
         shrink_size(s, changed, pin, schema->names[name].kind == OPW_NAME_RUN);
}

/* A trial, and those that it goes by. */
static opw_trials trials_behind(opw_ruling ruling) {
  const bool sliced = ruling == OPW_THREADS || ruling == OPW_STRIDES;
  return OPW_TRIAL(ruling) | (sliced ? OPW_TRIAL(OPW_SLICING) : 0) |
         (ruling == OPW_HOSTS ? OPW_TRIAL(OPW_STRIDES) : 0);
}

void opw_shrink(opw_scope *scope, const opw_subject *subject, opw_case *failing,
                opw_verdict *verdict) {
  shrinker s = {scope, *subject, failing, verdict, .deadline = time(NULL) + MOST_SECONDS};
  /* A call that takes this long on less data than one that hung is hanging too. */
  if (verdict->ruling == OPW_HANG)
    s.subject.limit.processor = fmax(subject->limit.clock / 50, 0.01);
  if (verdict->ruling >= OPW_SLICING) failing->trials &= trials_behind(verdict->ruling);
  if (verdict->ruling == OPW_STRIDES) {
    failing->every_layout = true; /* as in a replay, which names the first that fails */
    still_fails(&s, failing);
  }
  if (verdict->ruling < OPW_SLICING)
    failing->trials &= ~(OPW_TRIAL(OPW_REFERENCE) | OPW_TRIAL(OPW_HOSTS));
  for (bool smaller = true; smaller;) {
    smaller = false;
    for (int i = 0; i < failing->sample.pins.count; i++) {
      while (i < failing->sample.pins.count && shrink_pin(&s, i)) smaller = true;
    }
    for (opw_data_style data = OPW_FILLED; data < failing->data && data <= OPW_SIGNED; data++) {
      opw_case simpler = *failing;
      simpler.data = data;
      smaller |= still_fails(&s, &simpler);
    }
  }
}
