#include "bench/saved.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "support/source.h"

enum { FORMAT = 1, LARGEST_FILE = 16 << 20, MOST_LISTED = 5 };
#define KIND "opwright bench"

/* Two runs of one program differ by this much on a quiet machine. */
static const double least_change = 0.05;

static json_t *figure(double value) { return value > 0 ? json_real(value) : json_null(); }

static json_t *count(double value) {
  return value < 0x1p63 ? json_integer((json_int_t)value) : json_real(value);
}

static json_t *describe_figures(const opw_speed *s) {
  json_t *saved =
      s->saved ? json_pack("{sf sf ss}", "seconds", s->saved->timing.seconds, "speedup",
                           s->saved->timing.seconds / s->timing.seconds, "verdict", opw_verdict(s))
               : NULL;
  return json_pack("{sf sf so so so so sf so so so so so*}", "seconds", s->timing.seconds, "noise",
                   s->timing.noise, "flops", s->flops > 0 ? count(s->flops) : json_null(), "bytes",
                   count(s->bytes), "working_set", count(s->working_set), "gflops",
                   figure(opw_flop_rate(s) / 1e9), "gbps", opw_byte_rate(s) / 1e9, "peak_gflops",
                   figure(s->peak_flops ? *s->peak_flops / 1e9 : 0), "peak_gbps",
                   figure(*s->peak_bandwidth / 1e9), "compute_share", figure(opw_compute_share(s)),
                   "bandwidth_share", figure(opw_bandwidth_share(s)), "saved", saved);
}

/* A kernel's message may hold any bytes. */
static const char *as_utf8(opw_scope *scope, const char *text) {
  if (opw_is_utf8(text)) return text;
  char *copy = opw_format(scope, "%s", text);
  for (char *c = copy; *c; c++) {
    if (*c & 0x80) *c = '?';
  }
  return copy;
}

const char *opw_speeds_json(opw_scope *scope, const opw_speed_report *report) {
  json_t *results = opw_json_hold(scope, json_array());
  for (const opw_speed *s = report->items; s && s < report->items + report->count; s++) {
    json_t *result = json_pack("{ss sO sO sO ss si ss}", "op", s->call.op, "types", s->call.types,
                               "sizes", s->call.sizes, "attrs", s->call.attrs, "isa", s->isa,
                               "threads", s->threads, "outcome", opw_speed_outcomes[s->outcome]);
    if (json_array_append_new(results, result) ||
        json_object_update_new(result,
                               s->outcome ? json_pack("{ss}", "message", as_utf8(scope, s->message))
                                          : describe_figures(s)))
      opw_raise_no_memory(scope);
  }
  return opw_json_text(scope, json_pack("{ss si ss ss sO}", "kind", KIND, "format", FORMAT,
                                        "library", report->library, "machine",
                                        as_utf8(scope, report->machine), "results", results));
}

static const char *setting_key(opw_scope *scope, const opw_speed *s) {
  return opw_format(scope, "%s, %s, %s", opw_case_key(scope, &s->call), s->isa,
                    opw_threads_text(scope, s));
}

/* Returns what is wrong with it, or NULL. */
static const char *read_result(opw_scope *scope, json_t *result, opw_speed_report *report) {
  opw_speed s = {0};
  const char *outcome = NULL;
  double threads = 0;
  json_error_t error;
  if (json_unpack_ex(result, &error, 0, "{ss ss ss sF so so so}", "outcome", &outcome, "op",
                     &s.call.op, "isa", &s.isa, "threads", &threads, "types", &s.call.types,
                     "sizes", &s.call.sizes, "attrs", &s.call.attrs))
    return opw_format(scope, "%s", error.text);
  if (!json_is_object(s.call.types) || !json_is_object(s.call.sizes) ||
      !json_is_object(s.call.attrs))
    return "types, sizes and attrs must be objects";
  if (threads < 1 || threads > INT_MAX || threads != floor(threads))
    return "threads must be a whole number above 0";
  s.threads = (int)threads;
  const int known = opw_words_find(OPW_WORDS(opw_speed_outcomes), outcome);
  if (known < 0)
    return opw_format(scope, "unknown outcome '%s'%s", outcome,
                      opw_suggest(scope, outcome, OPW_WORDS(opw_speed_outcomes)));
  if (known != OPW_TIMED) return NULL;
  json_t *noise = json_object_get(result, "noise");
  s.timing =
      (opw_timing){json_number_value(json_object_get(result, "seconds")), json_number_value(noise)};
  if (s.timing.seconds < 1e-12 || s.timing.seconds > 1e12)
    return "seconds must be a time, as a number above 0";
  if (!json_is_number(noise) || s.timing.noise < 0) return "noise must be a number, 0 or more";
  *OPW_PUSH(scope, report->items, report->count) = s;
  return NULL;
}

const opw_saved_run *opw_read_saved_run(opw_scope *scope, const char *path) {
  const opw_place at = {.file = path};
  json_t *root = opw_json_parse(
      scope, path, opw_source_open(scope, path, opw_read_file(scope, path, LARGEST_FILE)).text);
  const char *kind = json_string_value(json_object_get(root, "kind"));
  if (!kind || strcmp(kind, KIND) != 0)
    opw_raise(scope, at, "this is not what `opwright bench --json` prints");
  const double format = json_number_value(json_object_get(root, "format"));
  if (format > FORMAT)
    opw_raise(scope, at, "this has format %g, and this opwright reads up to %d; upgrade opwright",
              format, FORMAT);
  opw_saved_run *saved = OPW_NEW(scope, opw_saved_run, 1);
  opw_speed_report *report = &saved->report;
  saved->path = path;
  report->library = json_string_value(json_object_get(root, "library"));
  report->machine = json_string_value(json_object_get(root, "machine"));
  json_t *results = json_object_get(root, "results");
  if (format != FORMAT || !report->library || !report->machine || !json_is_array(results))
    opw_raise(scope, at,
              "a saved run needs format 1, library and machine as text, and a list of results");
  for (size_t i = 0; i < json_array_size(results); i++) {
    const char *fault = read_result(scope, json_array_get(results, i), report);
    if (fault) opw_raise(scope, at, "result %zu: %s", i + 1, fault);
  }
  for (int i = 0; i < report->count; i++) {
    const opw_speed *s = &report->items[i];
    const char *key = setting_key(scope, s);
    if (opw_table_get(&saved->by_setting, key))
      opw_raise(scope, at, "there are two results for %s", key);
    opw_table_put(scope, &saved->by_setting, key, s);
    opw_table_put(scope, &saved->by_case, opw_case_key(scope, &s->call), s);
  }
  return saved;
}

bool opw_has_saved_case(opw_scope *scope, const opw_saved_run *saved, const opw_speed_case *call) {
  return opw_table_get(&saved->by_case, opw_case_key(scope, call));
}

const opw_speed *opw_find_saved(opw_scope *scope, const opw_saved_run *saved,
                                const opw_speed *now) {
  return opw_table_get(&saved->by_setting, setting_key(scope, now));
}

const char *opw_verdict(const opw_speed *now) {
  const opw_timing before = now->saved->timing;
  const double margin = 1 + fmax(least_change, fmax(before.noise, now->timing.noise));
  if (now->timing.seconds * margin < before.seconds) return "faster";
  return now->timing.seconds > before.seconds * margin ? "slower" : "same";
}

static void list_cases(opw_text *text, const char *heading, opw_words cases) {
  if (cases.count) opw_text_add(text, "%s: %d\n", heading, cases.count);
  for (int i = 0; i < cases.count && i < MOST_LISTED; i++)
    opw_text_add(text, "  %s\n", cases.items[i]);
  if (cases.count > MOST_LISTED) opw_text_add(text, "  and %d more\n", cases.count - MOST_LISTED);
}

const char *opw_comparison_text(opw_scope *scope, const opw_speed_report *report,
                                const opw_saved_run *saved) {
  const opw_speed_report *before = &saved->report;
  bool *matched = OPW_NEW(scope, bool, before->count);
  opw_words added = {0};
  int compared = 0;
  int faster = 0;
  int slower = 0;
  double logs = 0;
  for (int i = 0; i < report->count; i++) {
    const opw_speed *s = &report->items[i];
    if (!s->outcome && !s->saved) opw_words_add(scope, &added, setting_key(scope, s));
    if (s->outcome || !s->saved) continue;
    matched[s->saved - before->items] = true;
    compared++;
    faster += strcmp(opw_verdict(s), "faster") == 0;
    slower += strcmp(opw_verdict(s), "slower") == 0;
    logs += log(s->saved->timing.seconds / s->timing.seconds);
  }
  opw_text text = opw_text_new(scope);
  opw_text_add(&text, "Against %s: ", saved->path);
  if (compared) {
    opw_text_add(&text,
                 "%d faster, %d slower, %d the same; %.2fx as fast, by the geometric mean.\n",
                 faster, slower, compared - faster - slower, exp(logs / compared));
  } else {
    opw_text_add(&text, "no case is in both runs.\n");
  }
  if (strcmp(before->machine, report->machine) != 0)
    opw_text_add(&text,
                 "The saved run is from another machine (%s), so this compares the machines too.\n",
                 before->machine);
  if (strcmp(before->library, report->library) != 0)
    opw_text_add(&text, "The saved run is of another library, %s.\n", before->library);
  opw_words missing = {0};
  for (int i = 0; i < before->count; i++) {
    if (!matched[i]) opw_words_add(scope, &missing, setting_key(scope, &before->items[i]));
  }
  list_cases(&text, "Timed now, but not in the saved run", added);
  list_cases(&text, "In the saved run, but not timed now", missing);
  return text.chars;
}
