/* A vector loop, and the branches and loops in it that its lanes take differently. */
#include <string.h>

#include "compiler/write/writer.h"

static const char *start_of(writer *w, const opw_gathered *g) {
  const opw_number type = g->carry->type;
  if (g->how.code == IR_ADD || g->how.code == IR_XOR)
    return w_splat(w, type, opw_is_real(type) ? "-0.0f" : "0").text;
  return w_splat(w, type, w->totals[g - w->v->gathered].scalar).text;
}

static w_expression combined(writer *w, const opw_gathered *g, w_expression x, w_expression y) {
  const opw_code code = g->how.code;
  if (code != IR_MAX && code != IR_MIN) return w_infix(w, code, x, y);
  return w_made(w, W_ATOM, "opw_%s%s_%s(%s, %s)", opw_is_real(g->carry->type) ? "vf" : "",
                code == IR_MAX ? "max" : "min", w_lane_word(w, g->carry->type), x.text, y.text);
}

void w_note_unordered(writer *w, const opw_inst *inst) {
  for (const opw_gathered *g = w->v->gathered; g < w->v->gathered + w->v->gathered_count; g++) {
    for (int i = 0; g->how.compares && !g->how.skips_nan && i < g->how.step_count; i++) {
      if (g->how.steps[i].result != inst) continue;
      const w_expression value = w_vector(w, g->how.steps[i].taken);
      const int bits = 8 * opw_width(inst->type);
      w_line(w, "%s |= %s & opw_on_%d((opw_i%d_lanes)(%s));",
             w->totals[g - w->v->gathered].unordered, w->on, bits, bits,
             w_infix(w, IR_NE, value, value).text);
    }
  }
}

static void write_round(writer *w, const char *on, const char *which, bool whole) {
  const opw_vector_loop *v = w->v;
  w->on = w_new_name(w, "on");
  w_line(w, "const uint32_t %s = %s;", w->on, on);
  for (int i = 0; i < v->gathered_count; i++)
    *w_name_of(w, v->gathered[i].carry) = opw_format(w->scope, "%s%s", w->totals[i].lanes, which);
  w_block(w, v->loop->arms[0]);
  for (int i = 0; i < v->gathered_count; i++) {
    const opw_inst *carry = v->gathered[i].carry;
    const char *name = *w_name_of(w, carry);
    const char *next = w_vector(w, carry->in[1]).text;
    w_line(w, "%s = %s;", name, whole ? next : w_blend(w, carry->type, w->on, next, name));
  }
}

static void start_totals(writer *w, int copies) {
  const opw_vector_loop *v = w->v;
  w->totals = OPW_NEW(w->scope, w_total, v->gathered_count);
  for (int i = 0; i < v->gathered_count; i++) {
    const opw_gathered *g = &v->gathered[i];
    w_total *total = &w->totals[i];
    total->scalar = *w_name_of(w, g->carry);
    total->lanes = w_new_name(w, opw_format(w->scope, "%s_parts", total->scalar));
    const char *type = w_vector_type(w, g->carry->type);
    const char *start = start_of(w, g);
    if (copies == 1) {
      w_line(w, "%s %s = %s;", type, total->lanes, start);
    } else {
      w_line(w, "%s %s[%d] = OPW_%s_OF(%s);", type, total->lanes, copies,
             copies == 2 ? "TWO" : "FOUR", start);
    }
    if (!g->how.compares || g->how.skips_nan) continue;
    total->unordered = w_new_name(w, "nan_lanes");
    w_line(w, "uint32_t %s = 0;", total->unordered);
  }
}

/* The order matters to a comparison that meets NaN, or that chooses between the two zeros. */
static void finish_in_order(writer *w, const opw_gathered *g, const char *across) {
  const w_total *total = &w->totals[g - w->v->gathered];
  const char *name = w_new_name(w, g->how.code == IR_MAX ? "greatest" : "least");
  w_line(w, "const %s %s = %s;", w_type(w, g->carry->type), name, across);
  const int opened = total->unordered
                         ? w_open(w, "if ((%s > 0 || %s < 0) && !%s)", name, name, total->unordered)
                         : w_open(w, "if (%s > 0 || %s < 0)", name, name);
  w_line(w, "%s = %s;", total->scalar, name);
  w_else(w, opened);
  w_line(w, "// With zeros and NaN, the order matters.");
  w->redone = w->v;
  w->slice = g->slice;
  w->v = NULL;
  w_scalar_loop(w, w->redone->loop);
  w->v = w->redone;
  w->slice = NULL;
  w_close(w, opened);
}

static w_expression all_parts(writer *w, const opw_gathered *g, int first, int count) {
  if (count == 1) return w_made(w, W_ATOM, "%s[%d]", w->totals[g - w->v->gathered].lanes, first);
  return combined(w, g, all_parts(w, g, first, count / 2),
                  all_parts(w, g, first + count / 2, count / 2));
}

static void finish_total(writer *w, const opw_gathered *g, int copies) {
  const w_total *total = &w->totals[g - w->v->gathered];
  const opw_number type = g->carry->type;
  const opw_code code = g->how.code;
  const char *all = copies == 1 ? total->lanes : all_parts(w, g, 0, copies).text;
  if (w->v->wide && opw_width(type) == 4)
    all = w_blend(w, type, w_all_lanes(w), all, start_of(w, g));
  *w_name_of(w, g->carry) = total->scalar;
  if (code == IR_ADD) {
    w_line(w, "%s += opw_sum_%s(%s);", total->scalar, w_lane_word(w, type), all);
  } else if (code == IR_MAX || code == IR_MIN) {
    const char *across =
        opw_format(w->scope, "opw_%s_%s(%s)", code == IR_MAX ? "greatest" : "least",
                   w_lane_word(w, type), all);
    if (g->how.compares) {
      finish_in_order(w, g, across);
    } else {
      w_line(w, "%s = %s;", total->scalar, across);
    }
  } else {
    const char *lanes = w_new_name(w, NULL);
    const char *lane = w_new_name(w, "lane");
    w_line(w, "const %s %s = %s;", w_vector_type(w, type), lanes, all);
    w_line(w, "OPW_EACH_LANE(%s, %s) %s %c= %s%s[%s];", lane, w_all_lanes(w), total->scalar,
           "&|^"[code - IR_AND], type == OPW_BOOL ? "-" : "", lanes, lane);
  }
}

/* How many lanes may run at once. */
static const char *write_checks(writer *w) {
  if (!w->v->check_count) return w_lane_count(w);
  opw_words tests = {0};
  for (const opw_lane_check *check = w->v->checks; check < w->v->checks + w->v->check_count;
       check++) {
    const char *least = check->per_lane ? opw_format(w->scope, "%lld * %s",
                                                     (long long)check->per_lane, w_lane_count(w))
                                        : "0";
    const char *test = opw_format(w->scope, "(%s >= 0 || %s >= %s)",
                                  w_within(w, w_poly(w, &check->either[0]), W_SUM),
                                  w_within(w, w_poly(w, &check->either[1]), W_SUM), least);
    if (opw_words_find(tests, test) < 0) opw_words_add(w->scope, &tests, test);
  }
  const char *width = w_new_name(w, "width");
  w_line(w, "const int %s = %s ? %s : 1;", width, opw_words_join(w->scope, tests, " && "),
         w_lane_count(w));
  return width;
}

static void write_whole_rounds(writer *w, const char *index, const char *to, const char *width,
                               int copies) {
  const char *lanes = w_lane_count(w);
  const char *allowed = w->v->check_count
                            ? opw_format(w->scope, "OPW_WHOLE_ROUNDS && %s > 1 && ", width)
                            : "OPW_WHOLE_ROUNDS && ";
  if (copies == 1) {
    const int opened =
        w_open(w, "for (; %s%s + %s <= %s; %s += %s)", allowed, index, lanes, to, index, lanes);
    write_round(w, w_all_lanes(w), "", true);
    w_close(w, opened);
    return;
  }
  const int outer = w_open(w, "while (%s%s + %d * %s <= %s)", allowed, index, copies, lanes, to);
  const char *part = w_new_name(w, "part");
  w_line(w, "_Pragma(\"GCC unroll %d\")", copies);
  const int opened = w_open(w, "for (int %s = 0; %s < %d; %s++, %s += %s)", part, part, copies,
                            part, index, lanes);
  write_round(w, w_all_lanes(w), opw_format(w->scope, "[%s]", part), true);
  w_close(w, opened);
  w_close(w, outer);
}

static void write_abreast(writer *w, const char *index, const char *to) {
  const char *span = opw_format(w->scope, "%d * %s", w->v->abreast, w_lane_count(w));
  const int opened = w_open(w, "for (; OPW_WHOLE_ROUNDS && %s + %s <= %s; %s += %s)", index, span,
                            to, index, span);
  for (int part = 1; part < w->v->abreast; part++)
    w->values[opw_index_of(w->v->loop)->id].names[part] =
        opw_format(w->scope, "(%s + %d * %s)", index, part, w_lane_count(w));
  w->parts = w->v->abreast - 1;
  write_round(w, w_all_lanes(w), "", true);
  w->parts = 0;
  w_close(w, opened);
}

static void write_round_inside(writer *w, const char *index, const char *to) {
  const char *last = opw_format(w->scope, "(%s + %s - 1)", index, w_lane_count(w));
  opw_text test = opw_text_new(w->scope);
  opw_text_add(&test, "OPW_WHOLE_ROUNDS && %s < %s", last, to);
  for (const opw_edge *edge = w->v->edges; edge < w->v->edges + w->v->edge_count; edge++) {
    opw_text_add(&test, " && %s + %lld * %s >= 0", w_within(w, w_poly(w, &edge->margin), W_SUM),
                 (long long)edge->step, edge->step > 0 ? index : last);
  }
  const int opened = w_open(w, "if (%s)", test.chars);
  w->inside = true;
  write_round(w, w_all_lanes(w), "", true);
  w->inside = false;
  w_line(w, "continue;");
  w_close(w, opened);
}

void w_vector_loop(writer *w, const opw_vector_loop *v) {
  const opw_inst *index = opw_index_of(v->loop);
  const char *from = w_scalar(w, v->loop->in[0]).text;
  const char *to = w_within(w, w_scalar(w, v->loop->in[1]), W_PRODUCT);
  const int copies = v->copies;
  w_line(w, "// The loop of line %d.", v->loop->at.line);
  const int outer = w_open(w, "%s", "");
  w->v = v;
  const char *width = write_checks(w);
  start_totals(w, copies);
  const char *name = *w_name_of(w, index) = w_new_name(w, index->name ? index->name : "i");
  w_line(w, "int64_t %s = %s;", name, from);
  if (v->abreast > 1) write_abreast(w, name, to);
  if (!v->one_body) write_whole_rounds(w, name, to, width, copies);
  const int opened = w_open(w, "for (; %s < %s; %s += %s)", name, to, name, width);
  if (v->edge_count) write_round_inside(w, name, to);
  write_round(w, opw_format(w->scope, "opw_first_lanes(%s - %s, %s)", to, name, width),
              copies == 1 ? "" : "[0]", false);
  w_close(w, opened);
  for (int i = 0; i < v->gathered_count; i++) finish_total(w, &v->gathered[i], copies);
  w->v = NULL;
  w_close(w, outer);
}

/* Whether it may as well run with no lane active. */
static bool is_light(const writer *w, const opw_block *arm) {
  OPW_EACH(inst, arm) {
    if (!inst->uses) continue;
    /* A lane's own array is read with no mask. */
    const bool masked =
        opw_is_access(inst) && (opw_varies(w->v, inst->in[1]) ||
                                (opw_is_per_lane(w->v, inst->in[0]) && opw_is_write(inst)));
    const bool costly = inst->code == IR_CALL && inst->function->cost > 8;
    if (inst->code == IR_IF ? !is_light(w, inst->arms[0]) || !is_light(w, inst->arms[1])
                            : costly || !(opw_is_pure(inst) || masked || inst->code == IR_MERGE))
      return false;
  }
  return true;
}

void w_varying_branch(writer *w, const opw_inst *branch) {
  const char *outer = w->on;
  w_declare_merges(w, branch);
  const int truth = w->inside ? opw_truth_inside(w->v, branch->in[0]) : -1;
  if (truth >= 0) {
    const int opened = w_open(w, "%s", "");
    w_arm(w, branch, !truth, false);
    w_close(w, opened);
    return;
  }
  const char *taken = w_new_name(w, "on");
  w_line(w, "const uint32_t %s = %s & %s;", taken, outer, w_on_of(w, w_vector(w, branch->in[0])));
  w->narrowed++;
  for (int arm = 0; arm < 2; arm++) {
    bool empty = !w->values[branch->id].merges.count;
    OPW_EACH(inst, branch->arms[arm]) empty &= !inst->uses;
    if (empty) continue;
    w->on = arm ? w_new_name(w, "on") : taken;
    if (arm) w_line(w, "const uint32_t %s = %s & ~%s;", w->on, outer, taken);
    const int opened =
        is_light(w, branch->arms[arm]) ? w_open(w, "%s", "") : w_open(w, "if (%s)", w->on);
    w_arm(w, branch, arm, arm);
    w_close(w, opened);
  }
  w->narrowed--;
  w->on = outer;
}

void w_divergent_loop(writer *w, const opw_inst *loop) {
  const opw_inst *index = opw_index_of(loop);
  const char *outer = w->on;
  const bool same_range = !opw_varies(w->v, loop->in[0]) && !opw_varies(w->v, loop->in[1]);
  const bool lanes = w_is_vector(w, index);
  w->on = w_new_name(w, "on");
  w_line(w, "uint32_t %s = %s;", w->on, outer);
  const char *from = (lanes ? w_vector : w_scalar)(w, loop->in[0]).text;
  const int scope = w->declared.count;
  const char *name = *w_name_of(w, index) = w_new_name(w, index->name ? index->name : "i");
  w_open(w, "for (%s %s = %s;; %s += 1)", lanes ? w_vector_type(w, OPW_I64) : "int64_t", name, from,
         name);
  if (same_range) {
    w_line(w, "if (!%s || %s >= %s) break;", w->on, name,
           w_within(w, w_scalar(w, loop->in[1]), W_SUM));
  } else {
    w_line(w, "%s &= opw_on_64((opw_i64_lanes)(%s));", w->on,
           w_infix(w, IR_LT, w_vector(w, index), w_vector(w, loop->in[1])).text);
    w_line(w, "if (!%s) break;", w->on);
  }
  w->narrowed++;
  w_block(w, loop->arms[0]);
  w->narrowed--;
  const char *stop = loop->in[2] ? w_new_name(w, "stop") : NULL;
  if (stop) w_line(w, "const uint32_t %s = %s;", stop, w_on_of(w, w_vector(w, loop->in[2])));
  w_advance_carries(w, loop);
  if (stop) w_line(w, "%s &= ~%s;", w->on, stop);
  w_close(w, scope);
  w->on = outer;
}

void w_by_lane(writer *w, const opw_inst *inst) {
  const char *name = *w_name_of(w, inst) = w_new_name(w, inst->name);
  const char *lane = w_new_name(w, "lane");
  w_expression operands[3] = {0};
  for (int i = 0; i < 3 && inst->in[i]; i++) operands[i] = w_in_lane(w, inst->in[i], lane);
  w_line(w, "%s %s = {0};", w_vector_type(w, inst->type), name);
  w_line(w, "OPW_EACH_LANE(%s, %s) %s[%s] = %s;", lane, w->on, name, lane,
         w_operation(w, inst, operands).text);
}
