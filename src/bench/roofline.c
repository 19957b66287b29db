#include "bench/roofline.h"

#include <math.h>
#include <string.h>

enum {
  LEFT = 70,
  PLOT_WIDTH = 520,
  PLOT_HEIGHT = 340,
  KEY_LEFT = LEFT + PLOT_WIDTH + 30,
  LINE = 17,
  LETTER = 7, /* the room that 12-pixel text needs */
  ABOVE = 44,
  BELOW = 50,
  /* Smaller cases share one sloping roof, and larger ones another. */
  CACHE_SIZED = 8 << 20,
};

typedef struct {
  double x, y;
} point;

typedef struct {
  const char *name;
  double rate; /* in 10^9 a second */
  bool sloping;
} roof;

typedef struct {
  opw_scope *scope;
  opw_text svg;
  int top, width; /* of the next panel, and of the picture so far */
} picture;

typedef struct {
  picture *picture;
  const opw_speed **results;
  roof *roofs;
  point *labels; /* the middles of the letters placed so far */
  int count, roof_count, label_count;
  point low, high; /* the axes' ends, as powers of ten */
} panel;

static void add_text(picture *p, point at, const char *attributes, const char *text) {
  opw_text_add(&p->svg, "<text x=\"%.1f\" y=\"%.1f\" %s>", at.x, at.y, attributes);
  for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
    const bool printable = *c >= ' ' && *c <= '~';
    opw_text_add(&p->svg, strchr("<>&", *c) ? "&#%d;" : "%c", printable ? *c : '?');
  }
  opw_text_add(&p->svg, "</text>\n");
}

static void add_paragraph(picture *p, point at, const char *attributes, const char *text) {
  add_text(p, at, attributes, text);
  p->width = (int)fmax(p->width, at.x + LETTER * (double)strlen(text) + 10);
}

static void add_line(picture *p, point from, point to, const char *attributes) {
  opw_text_add(&p->svg, "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\" %s/>\n", from.x,
               from.y, to.x, to.y, attributes);
}

static point powers_of(const opw_speed *s) {
  return (point){log10(s->flops / s->bytes), log10(opw_flop_rate(s) / 1e9)};
}

static point place(const panel *p, point powers) {
  return (point){
      LEFT + PLOT_WIDTH * (powers.x - p->low.x) / (p->high.x - p->low.x),
      p->picture->top + ABOVE + PLOT_HEIGHT * (p->high.y - powers.y) / (p->high.y - p->low.y)};
}

static void raise_roof(panel *p, const char *name, double rate, bool sloping) {
  int i = 0;
  while (i < p->roof_count && strcmp(p->roofs[i].name, name) != 0) i++;
  if (i == p->roof_count)
    *OPW_PUSH(p->picture->scope, p->roofs, p->roof_count) = (roof){name, 0, sloping};
  p->roofs[i].rate = fmax(p->roofs[i].rate, rate / 1e9);
}

static void find_roofs(panel *p) {
  for (int i = 0; i < p->count; i++) {
    const opw_speed *s = p->results[i];
    if (s->peak_flops)
      raise_roof(p, opw_format(p->picture->scope, "%s %s", opw_dtype_name(s->compute_type), s->isa),
                 *s->peak_flops, false);
    raise_roof(p, s->working_set < CACHE_SIZED ? "cache" : "memory", *s->peak_bandwidth, true);
  }
}

/* The power of ten of the highest roof of a kind; infinite if there is none. */
static double highest(const panel *p, bool sloping) {
  double rate = 0;
  for (int i = 0; i < p->roof_count; i++) {
    if (p->roofs[i].sloping == sloping) rate = fmax(rate, p->roofs[i].rate);
  }
  return rate > 0 ? log10(rate) : INFINITY;
}

static void take_in(panel *p, point powers) {
  p->low = (point){fmin(p->low.x, powers.x), fmin(p->low.y, powers.y)};
  p->high = (point){fmax(p->high.x, powers.x), fmax(p->high.y, powers.y)};
}

/* Every point and every corner is inside, with room for the roofs' names. */
static void choose_axes(panel *p) {
  p->low = p->high = powers_of(p->results[0]);
  for (int i = 0; i < p->count; i++) take_in(p, powers_of(p->results[i]));
  const double ceiling = highest(p, false);
  const double rightmost = p->high.x;
  for (int i = 0; i < p->roof_count; i++) {
    const double rate = log10(p->roofs[i].rate);
    if (!p->roofs[i].sloping) {
      take_in(p, (point){rate - highest(p, true), rate});
    } else {
      take_in(p, isinf(ceiling) ? (point){rightmost, rightmost + rate}
                                : (point){ceiling - rate, ceiling});
    }
  }
  p->low = (point){floor(p->low.x - 0.9), floor(p->low.y - 0.5)};
  p->high = (point){ceil(p->high.x + 0.9), ceil(p->high.y + 0.2)};
}

static void draw_axes(const panel *p) {
  static const char grid[] = "stroke=\"#e2e2e2\"";
  picture *out = p->picture;
  for (int power = (int)p->low.x; power <= (int)p->high.x; power++) {
    const point foot = place(p, (point){power, p->low.y});
    add_line(out, foot, place(p, (point){power, p->high.y}), grid);
    add_text(out, (point){foot.x, foot.y + LINE}, "text-anchor=\"middle\"",
             opw_format(out->scope, "%g", pow(10, power)));
  }
  for (int power = (int)p->low.y; power <= (int)p->high.y; power++) {
    const point start = place(p, (point){p->low.x, power});
    add_line(out, start, place(p, (point){p->high.x, power}), grid);
    add_text(out, (point){start.x - 6, start.y + 4}, "text-anchor=\"end\"",
             opw_format(out->scope, "%g", pow(10, power)));
  }
  const point middle = {LEFT + PLOT_WIDTH / 2.0, out->top + ABOVE + PLOT_HEIGHT / 2.0};
  add_text(out, (point){middle.x, middle.y + PLOT_HEIGHT / 2.0 + 2 * LINE},
           "text-anchor=\"middle\"", "flops per byte");
  add_text(
      out, (point){0, 0},
      opw_format(out->scope, "text-anchor=\"middle\" transform=\"translate(20 %.1f) rotate(-90)\"",
                 middle.y),
      "GFLOP/s");
}

/* A label of so many letters, from `start` along `step`, a letter's width at a time. */
typedef struct {
  point start, step;
  int letters;
} label;

static point letter_at(label l, int i) {
  return (point){l.start.x + l.step.x * (i + 0.5), l.start.y + l.step.y * (i + 0.5) - 4};
}

static bool is_clear(const panel *p, label l) {
  for (int i = 0; i < l.letters; i++) {
    const point at = letter_at(l, i);
    if (at.x < LEFT || at.x > LEFT + PLOT_WIDTH) return false;
    for (int j = 0; j < p->label_count; j++) {
      if (hypot(at.x - p->labels[j].x, at.y - p->labels[j].y) < 10.5) return false;
    }
  }
  return true;
}

static void occupy(panel *p, label l) {
  for (int i = 0; i < l.letters; i++)
    *OPW_PUSH(p->picture->scope, p->labels, p->label_count) = letter_at(l, i);
}

static void draw_roof(panel *p, const roof *r) {
  picture *out = p->picture;
  const double rate = log10(r->rate);
  point from = {fmax(p->low.x, rate - highest(p, true)), rate};
  point to = {p->high.x, rate};
  if (r->sloping) {
    from.x = fmax(p->low.x, p->low.y - rate);
    to.x = fmin(p->high.x, fmin(p->high.y, highest(p, false)) - rate);
    from.y += from.x;
    to.y += to.x;
  }
  from = place(p, from);
  to = place(p, to);
  add_line(out, from, to, "class=\"roof\" stroke=\"#555\" stroke-width=\"1.3\"");
  const char *name =
      opw_format(out->scope, "%s: %s %s", r->name, opw_figure_text(out->scope, r->rate),
                 r->sloping ? "GB/s" : "GFLOP/s");
  const double angle = atan2(to.y - from.y, to.x - from.x);
  const point step = {6 * cos(angle), 6 * sin(angle)};
  const int letters = (int)strlen(name);
  /* Along the line from its free end, at the first clear place.  */
  const int room = (int)(hypot(to.x - from.x, to.y - from.y) / 6) - letters;
  for (int i = 1; i <= room; i++) {
    const int skipped = r->sloping ? i + 1 : room - i;
    const label l = {
        {from.x + step.x * skipped + step.y / 2, from.y + step.y * skipped - step.x / 2},
        step,
        letters};
    if (!is_clear(p, l)) continue;
    occupy(p, l);
    add_text(
        out, (point){0, 0},
        opw_format(out->scope,
                   "font-size=\"11\" fill=\"#555\" transform=\"translate(%.1f %.1f) rotate(%.1f)\"",
                   l.start.x, l.start.y, angle * 180 / M_PI),
        name);
    return;
  }
}

/* Okabe and Ito's colours, which the colour-blind can tell apart, for each set of types in turn. */
static const char *colour_of(const panel *p, int index) {
  static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73",
                                        "#cc79a7", "#e69f00", "#56b4e9"};
  int changes = 0;
  for (int i = 0; i < index; i++)
    changes += !json_equal(p->results[i]->call.types, p->results[i + 1]->call.types);
  return colours[changes % OPW_COUNT(colours)];
}

static void draw_mark(const panel *p, int index, point at, const char *class) {
  const char *colour = colour_of(p, index);
  opw_text_add(&p->picture->svg,
               "<circle class=\"%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"4\" stroke=\"%s\" "
               "stroke-width=\"1.6\" fill=\"%s\"/>\n",
               class, at.x, at.y, colour,
               p->results[index]->working_set < CACHE_SIZED ? "none" : colour);
}

/* To the left or the right, as near as there is room. */
static void number_point(panel *p, int index) {
  picture *out = p->picture;
  const char *number = opw_format(out->scope, "%d", index + 1);
  const point at = place(p, powers_of(p->results[index]));
  for (int i = 0; i < 40; i++) {
    label l = {{0, at.y + 4}, {LETTER, 0}, (int)strlen(number)};
    const int distance = 8 + i / 2 * 4;
    l.start.x = i % 2 ? at.x - distance - LETTER * l.letters : at.x + distance;
    if (!is_clear(p, l)) continue;
    occupy(p, l);
    add_text(out, l.start,
             opw_format(out->scope, "font-size=\"11\" fill=\"%s\"", colour_of(p, index)), number);
    return;
  }
}

static void add_to_key(const panel *p, int index) {
  opw_scope *scope = p->picture->scope;
  const opw_speed *s = p->results[index];
  const point at = {KEY_LEFT, p->picture->top + ABOVE + LINE * index + 8};
  draw_mark(p, index, at, "key");
  add_text(p->picture, (point){at.x + 26, at.y + 4},
           opw_format(scope, "text-anchor=\"end\" fill=\"%s\"", colour_of(p, index)),
           opw_format(scope, "%d", index + 1));
  add_paragraph(p->picture, (point){at.x + 34, at.y + 4}, "",
                opw_format(scope, "%s %s, %s: %s GFLOP/s, %.0f%% of its limit",
                           opw_types_text(scope, &s->call), opw_sizes_text(scope, &s->call), s->isa,
                           opw_figure_text(scope, opw_flop_rate(s) / 1e9),
                           100 * fmax(opw_compute_share(s), opw_bandwidth_share(s))));
}

static void draw_panel(panel *p) {
  picture *out = p->picture;
  find_roofs(p);
  choose_axes(p);
  add_text(out, (point){LEFT, out->top + ABOVE - 12}, "font-size=\"15\" font-weight=\"bold\"",
           opw_format(out->scope, "%s, %s", p->results[0]->call.op,
                      opw_threads_text(out->scope, p->results[0])));
  draw_axes(p);
  for (int i = 0; i < p->count; i++)
    *OPW_PUSH(out->scope, p->labels, p->label_count) = place(p, powers_of(p->results[i]));
  for (int i = 0; i < p->roof_count; i++) draw_roof(p, &p->roofs[i]);
  for (int i = 0; i < p->count; i++) {
    draw_mark(p, i, place(p, powers_of(p->results[i])), "result");
    number_point(p, i);
    add_to_key(p, i);
  }
  out->top += ABOVE + (int)fmax(PLOT_HEIGHT + BELOW, LINE * p->count);
}

/* Each number of threads has limits of its own, and so a panel. */
static void draw_operator(picture *out, const opw_speed *results, int count) {
  panel *panels = NULL;
  int panel_count = 0;
  bool timed = false;
  for (const opw_speed *s = results; s < results + count; s++) {
    timed |= !s->outcome;
    if (s->outcome || s->flops <= 0 || s->bytes <= 0) continue;
    int i = 0;
    while (i < panel_count && panels[i].results[0]->threads != s->threads) i++;
    if (i == panel_count) OPW_PUSH(out->scope, panels, panel_count)->picture = out;
    *OPW_PUSH(out->scope, panels[i].results, panels[i].count) = s;
  }
  for (int i = 0; i < panel_count; i++) draw_panel(&panels[i]);
  if (panel_count) return;
  add_paragraph(out, (point){LEFT, out->top += LINE}, "",
                opw_format(out->scope, "%s is not shown: %s.", results->call.op,
                           timed ? "it has no flops" : "it was not timed"));
}

opw_bytes opw_roofline_svg(opw_scope *scope, const opw_speed_report *report) {
  picture out = {scope, opw_text_new(scope), 3 * LINE, KEY_LEFT};
  add_paragraph(&out, (point){LEFT, 26}, "font-size=\"15\"",
                opw_format(scope, "%s on %s", report->library, report->machine));
  add_paragraph(&out, (point){LEFT, 26 + LINE}, "fill=\"#555\"",
                "Lines are measured limits. Hollow marks are cache-sized cases, and solid ones "
                "memory-sized.");
  for (int first = 0, count = 0; first < report->count; first += count) {
    count = opw_count_of_operator(report, first);
    draw_operator(&out, report->items + first, count);
  }
  opw_text svg = opw_text_new(scope);
  opw_text_add(&svg,
               "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 "
               "%d %d\" font-family=\"sans-serif\" font-size=\"12\">\n"
               "<title>Rooflines</title>\n<rect width=\"100%%\" height=\"100%%\" "
               "fill=\"white\"/>\n%s</svg>\n",
               out.width, out.top + LINE, out.width, out.top + LINE, out.svg.chars);
  return opw_text_bytes(svg);
}
