#include "bench/listing.h"

#include <string.h>

#include "bench/saved.h"

enum {
  TYPES,
  SIZES,
  DATA,
  ISA,
  THREADS,
  TIME,
  NOISE,
  FLOPS,
  OF_PEAK,
  BYTES,
  OF_LIMIT,
  SPEEDUP,
  SAVED,
  CHANGE,
  COLUMNS
};

typedef struct {
  const char *cells[COLUMNS]; /* a column with none is left out */
  const char *rest;           /* stands for the figures, if there are none */
} row;

static const row heading = {{"types", "sizes", "data", "isa", "threads", "time", "noise", "GFLOP/s",
                             "of peak", "GB/s", "of limit", "speed-up", "saved", "change"}};

/* Up to here, a share above 100% is the noise of two measurements. */
static const double believable = 1.2;

static const char *share_text(opw_scope *scope, double share) {
  if (share <= 0) return NULL;
  return opw_format(scope, "%s%.*f%%", share > believable ? "*" : "", share < 0.01, 100 * share);
}

/* `first` is the first result of the same case. */
static row row_of(opw_scope *scope, const opw_speed *s, const opw_speed *first, bool with_attrs) {
  row r = {0};
  if (s == first) {
    if (json_object_size(s->call.types)) r.cells[TYPES] = opw_types_text(scope, &s->call);
    const char *sizes =
        opw_sizes_text(scope, with_attrs ? &s->call : &(opw_speed_case){.sizes = s->call.sizes});
    if (*sizes) r.cells[SIZES] = sizes;
    if (!s->outcome) r.cells[DATA] = opw_bytes_text(scope, s->working_set);
  }
  if (s->outcome != OPW_SKIPPED) {
    r.cells[ISA] = s->isa;
    if (strcmp(s->isa, OPW_GPU_LEVEL) != 0) r.cells[THREADS] = opw_format(scope, "%d", s->threads);
  }
  if (s->outcome) {
    r.rest = opw_format(scope, "%s: %s", opw_speed_outcomes[s->outcome], s->message);
    return r;
  }
  r.cells[TIME] = opw_seconds_text(scope, s->timing.seconds);
  r.cells[NOISE] = opw_format(scope, "%.0f%%", 100 * s->timing.noise);
  if (s->flops > 0) r.cells[FLOPS] = opw_figure_text(scope, opw_flop_rate(s) / 1e9);
  r.cells[OF_PEAK] = share_text(scope, opw_compute_share(s));
  r.cells[BYTES] = opw_figure_text(scope, opw_byte_rate(s) / 1e9);
  r.cells[OF_LIMIT] = share_text(scope, opw_bandwidth_share(s));
  if (s != first && !first->outcome)
    r.cells[SPEEDUP] = opw_format(scope, "%.2fx", first->timing.seconds / s->timing.seconds);
  if (!s->saved) return r;
  const double ratio = s->saved->timing.seconds / s->timing.seconds;
  const char *verdict = opw_verdict(s);
  r.cells[SAVED] = opw_seconds_text(scope, s->saved->timing.seconds);
  r.cells[CHANGE] = strcmp(verdict, "same") == 0
                        ? verdict
                        : opw_format(scope, "%.2fx %s", ratio > 1 ? ratio : 1 / ratio, verdict);
  return r;
}

static void add_row(opw_text *text, const row *r, const int *widths) {
  for (int column = 0; column < (r->rest ? TIME : COLUMNS); column++) {
    const bool words = column == TYPES || column == SIZES || column == ISA || column == CHANGE;
    if (widths[column])
      opw_text_add(text, "  %*s", words ? -widths[column] : widths[column],
                   r->cells[column] ? r->cells[column] : "");
  }
  if (r->rest) opw_text_add(text, "  %s", r->rest);
  while (text->chars[text->length - 1] == ' ') text->length--;
  opw_text_add(text, "\n");
}

static void widen(int *width, const char *cell) {
  if (cell && (int)strlen(cell) > *width) *width = (int)strlen(cell);
}

const char *opw_list_speeds(opw_scope *scope, const opw_speed_report *report, int first) {
  const opw_speed *items = report->items + first;
  const int count = opw_count_of_operator(report, first);
  row *rows = OPW_NEW(scope, row, count);
  int widths[COLUMNS] = {0};
  bool attrs_differ = false; /* else they are said once, beside the name */
  for (int i = 1; i < count; i++)
    attrs_differ |= !json_equal(items[i].call.attrs, items->call.attrs);
  for (int i = 0, start = 0; i < count; i++) {
    if (items[i].call.sizes != items[start].call.sizes) start = i;
    rows[i] = row_of(scope, &items[i], &items[start], attrs_differ);
    for (int column = 0; column < COLUMNS; column++) widen(&widths[column], rows[i].cells[column]);
  }
  for (int column = 0; column < COLUMNS; column++) {
    if (widths[column]) widen(&widths[column], heading.cells[column]);
  }
  opw_text text = opw_text_new(scope);
  const char *attrs =
      attrs_differ ? "" : opw_sizes_text(scope, &(opw_speed_case){.attrs = items->call.attrs});
  opw_text_add(&text, "\n%s%s%s\n", items->call.op, *attrs ? " with " : "", attrs);
  if (widths[ISA]) add_row(&text, &heading, widths);
  for (int i = 0; i < count; i++) add_row(&text, &rows[i], widths);
  return text.chars;
}

const char *opw_list_limits(opw_scope *scope, const opw_speed_report *report) {
  opw_words peaks = {0};
  bool doubtful = false;
  for (int i = 0; i < report->count; i++) {
    const opw_speed *s = &report->items[i];
    if (s->outcome) continue;
    doubtful |= opw_compute_share(s) > believable || opw_bandwidth_share(s) > believable;
    if (!s->peak_flops) continue;
    const char *peak = opw_format(
        scope, "  %s peak, %s, %s: %s GFLOP/s\n", opw_dtype_name(s->compute_type), s->isa,
        opw_threads_text(scope, s), opw_figure_text(scope, *s->peak_flops / 1e9));
    if (opw_words_find(peaks, peak) < 0) opw_words_add(scope, &peaks, peak);
  }
  return opw_format(scope,
                    "\nMeasured on %s. A GB/s limit is a bare loop's, over as much data.\n%s%s",
                    report->machine, opw_words_join(scope, peaks, ""),
                    doubtful ? "* The kernel does less than its cost says, or the machine was busy "
                               "when the limit was measured.\n"
                             : "");
}
