#include "bench/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const opw_speed_outcomes[] = {"timed", "skipped", "refused", "crashed", "timed out"};

int opw_count_of_operator(const opw_speed_report *report, int first) {
  int end = first;
  while (end < report->count &&
         strcmp(report->items[end].call.op, report->items[first].call.op) == 0)
    end++;
  return end - first;
}

/* 2 and 2.0 read alike, since other programs may rewrite one as the other. */
static const char *value_text(opw_scope *scope, json_t *value) {
  if (json_is_string(value)) return json_string_value(value);
  if (json_is_number(value)) return opw_format(scope, "%.15g", json_number_value(value));
  if (!json_is_array(value))
    return json_is_true(value) ? "true" : json_is_false(value) ? "false" : "none";
  opw_words items = {0};
  for (size_t i = 0; i < json_array_size(value); i++)
    opw_words_add(scope, &items, value_text(scope, json_array_get(value, i)));
  return opw_format(scope, "[%s]", opw_words_join(scope, items, ","));
}

static void add_members(opw_scope *scope, opw_words *words, json_t *object, bool named) {
  const char *name = NULL;
  json_t *value = NULL;
  json_object_foreach(object, name, value) {
    const char *text = value_text(scope, value);
    opw_words_add(scope, words, named ? opw_format(scope, "%s=%s", name, text) : text);
  }
}

const char *opw_types_text(opw_scope *scope, const opw_speed_case *call) {
  opw_words words = {0};
  add_members(scope, &words, call->types, false);
  return opw_words_join(scope, words, " ");
}

const char *opw_sizes_text(opw_scope *scope, const opw_speed_case *call) {
  opw_words words = {0};
  add_members(scope, &words, call->sizes, true);
  add_members(scope, &words, call->attrs, true);
  return opw_words_join(scope, words, " ");
}

static int compare_words(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *opw_case_key(opw_scope *scope, const opw_speed_case *call) {
  opw_words words = {0};
  opw_words_add(scope, &words, call->op);
  add_members(scope, &words, call->types, true);
  add_members(scope, &words, call->sizes, true);
  add_members(scope, &words, call->attrs, true);
  qsort((void *)(words.items + 1), (size_t)words.count - 1, sizeof *words.items, compare_words);
  return opw_words_join(scope, words, " ");
}

const char *opw_threads_text(opw_scope *scope, const opw_speed *speed) {
  if (strcmp(speed->isa, OPW_GPU_LEVEL) == 0) return "the GPU";
  return opw_format(scope, "%d thread%s", speed->threads, speed->threads == 1 ? "" : "s");
}

const char *opw_figure_text(opw_scope *scope, double figure) {
  const double decimals = figure > 0 ? 2 - floor(log10(figure * 1.0005)) : 0;
  return opw_format(scope, "%.*f", (int)fmin(fmax(decimals, 0), 6), figure);
}

const char *opw_seconds_text(opw_scope *scope, double seconds) {
  static const char *const units[] = {"s", "ms", "us", "ns"};
  int unit = 0;
  for (; unit + 1 < OPW_COUNT(units) && seconds < 0.9995; unit++) seconds *= 1000;
  return opw_format(scope, "%s %s", opw_figure_text(scope, seconds), units[unit]);
}

const char *opw_bytes_text(opw_scope *scope, double bytes) {
  static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
  int unit = 0;
  for (; unit + 1 < OPW_COUNT(units) && bytes >= 1024; unit++) bytes /= 1024;
  return unit ? opw_format(scope, "%s %s", opw_figure_text(scope, bytes), units[unit])
              : opw_format(scope, "%.0f B", bytes);
}
