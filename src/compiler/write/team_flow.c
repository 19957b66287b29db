/* Statements as a team of a GPU's threads runs them. */
#include <string.h>

#include "compiler/write/writer.h"

const char *w_room_name(writer *w, const opw_inst *memory) {
  return opw_format(w->scope, "opw_room_%d", memory->group - 2 * OPW_MAX_OPERANDS);
}

static void write_room(writer *w, const opw_inst *memory) {
  const char *type = w_type(w, memory->type);
  const w_expression size = w_scalar(w, memory->in[0]);
  const char *name = *w_name_of(w, memory) = w_new_name(w, memory->name ? memory->name : "room");
  w_line(w, "%s *%s = (%s *)team.take(%s, %s);", type, name, type, w_room_name(w, memory),
         memory->code == IR_ROOM
             ? size.text
             : opw_format(w->scope, "%s * sizeof(%s)", w_within(w, size, W_PRODUCT), type));
}

/* "if (...) ", for the branches that are around a pack's accesses. */
static const char *conditions_of(writer *w, const opw_pack *pack, const opw_inst *loop) {
  const char *all = "";
  for (const opw_block *arm = pack->first->block; arm->owner != loop; arm = arm->parent) {
    const bool yes = arm == arm->owner->arms[0];
    all = opw_format(w->scope, "%s%s%s%s", yes ? "" : "!",
                     w_within(w, w_scalar(w, arm->owner->in[0]), yes ? W_ORDER : W_ATOM),
                     *all ? " && " : "", all);
  }
  return *all ? opw_format(w->scope, "if (%s) ", all) : "";
}

static const char *address_of(writer *w, const opw_pack *pack) {
  return w_address(w, pack->first->in[0], w_poly(w, &pack->offset));
}

static void write_round(writer *w, const opw_inst *loop) {
  w_block(w, loop->arms[0]);
  w_advance_carries(w, loop);
}

static void name_elements(writer *w, const opw_spread_loop *s, const char **packs,
                          const char *lane) {
  OPW_EACH(inst, &s->v->body) {
    const int pack = opw_role_of(w->team, inst)->pack;
    w->values[inst->id].element =
        pack && packs ? opw_format(w->scope, "%s[%s]", packs[pack - 1], lane) : NULL;
  }
}

static const char *test_of_alignment(writer *w, const opw_spread_loop *s, const char *first) {
  opw_words tests = {0};
  *w_name_of(w, opw_index_of(s->v->loop)) = first;
  for (const opw_pack *pack = s->packs; pack - s->packs < s->pack_count; pack++) {
    const bool strided = !opw_poly_same(pack->step, opw_poly_constant(1));
    const char *test =
        opw_format(w->scope, "opw_is_packed<%d>(%s%s%s)", s->lanes, address_of(w, pack),
                   strided ? ", " : "", strided ? w_poly(w, &pack->step).text : "");
    if (opw_words_find(tests, test) < 0) opw_words_add(w->scope, &tests, test);
  }
  return opw_words_join(w->scope, tests, opw_format(w->scope, " &&\n%*s", 2 * w->indent + 4, ""));
}

static void write_packed_rounds(writer *w, const opw_spread_loop *s, const char *first,
                                const char *to) {
  const opw_inst *loop = s->v->loop;
  const opw_inst *index = opw_index_of(loop);
  const int aligned = w_open(w, "if (%s)", test_of_alignment(w, s, first));
  w_line(w, "#pragma unroll 1");
  const int rounds = w_open(w, "for (; %s <= %s - %d; %s += team.size * %d)", first, to, s->lanes,
                            first, s->lanes);
  const char **names = OPW_NEW(w->scope, const char *, s->pack_count);
  for (int i = 0; i < s->pack_count; i++) {
    const opw_pack *pack = &s->packs[i];
    const opw_operand *operand = opw_operand_behind(w->p, pack->first->in[0]);
    names[i] = w_new_name(
        w, opw_format(w->scope, "%s_pack",
                      operand ? operand->entry->name : w_scalar(w, pack->first->in[0]).text));
    w_line(w, "opw_pack<%s, %d> %s;", w_type(w, pack->first->in[0]->type), s->lanes, names[i]);
    if (pack->loads)
      w_line(w, "%s%s.load(%s);", conditions_of(w, pack, loop), names[i], address_of(w, pack));
  }
  const char *lane = w_new_name(w, "lane");
  w_line(w, "#pragma unroll");
  const int lanes = w_open(w, "for (int %s = 0; %s < %d; %s++)", lane, lane, s->lanes, lane);
  *w_name_of(w, index) = w_new_name(w, index->name ? index->name : "i");
  w_line(w, "const int64_t %s = %s + %s;", *w_name_of(w, index), first, lane);
  name_elements(w, s, names, lane);
  write_round(w, loop);
  name_elements(w, s, NULL, NULL);
  w_close(w, lanes);
  *w_name_of(w, index) = first;
  for (int i = 0; i < s->pack_count; i++) {
    const opw_pack *pack = &s->packs[i];
    if (pack->stores)
      w_line(w, "%s%s.store(%s);", conditions_of(w, pack, loop), names[i], address_of(w, pack));
  }
  w_close(w, rounds);
  w_close(w, aligned);
}

/* A member has the same rounds whether or not the data is aligned, so a sum has the same order. */
static void write_rounds(writer *w, const opw_spread_loop *s) {
  const opw_inst *loop = s->v->loop;
  const opw_inst *index = opw_index_of(loop);
  const char *to = w_within(w, w_scalar(w, loop->in[1]), W_SUM);
  /* The rank is unsigned, and a bound that is a constant is written as an int. */
  const char *start = opw_is_value(loop->in[0], 0)
                          ? "team.rank"
                          : opw_format(w->scope, "%s + (int64_t)team.rank",
                                       w_within(w, w_scalar(w, loop->in[0]), W_SUM));
  if (!s->pack_count) {
    const int outer = w->declared.count;
    const char *name = *w_name_of(w, index) = w_new_name(w, index->name ? index->name : "i");
    w_open(w, "for (int64_t %s = %s; %s < %s; %s += team.size)", name, start, name, to, name);
    write_round(w, loop);
    w_close(w, outer);
    return;
  }
  const char *first = w_new_name(w, "first");
  w_line(w, "int64_t %s = %s * %d;", first, start, s->lanes);
  write_packed_rounds(w, s, first, to);
  w_line(w, "#pragma unroll 1");
  const int rest = w_open(w, "for (; %s < %s; %s += team.size * %d)", first, to, first, s->lanes);
  const char *name = *w_name_of(w, index) = w_new_name(w, index->name ? index->name : "i");
  w_line(w, "#pragma unroll 1");
  const int lanes = w_open(w, "for (int64_t %s = %s; %s < %s + %d && %s < %s; %s++)", name, first,
                           name, first, s->lanes, name, to, name);
  write_round(w, loop);
  w_close(w, lanes);
  w_close(w, rest);
}

static w_total start_total(writer *w, const opw_gathered *g) {
  w_total total = {*w_name_of(w, g->carry)};
  if (g->how.code == IR_ADD || g->how.code == IR_XOR)
    w_line(w, "if (!team.leads) %s = %s;", total.scalar,
           opw_is_real(g->carry->type) ? "-0.0f" : "0");
  if (!g->how.compares) return total;
  total.lanes = *w_name_of(w, g->carry) =
      w_new_name(w, opw_format(w->scope, "%s_part", total.scalar));
  w_line(w, "%s %s = %s;", w_type(w, g->carry->type), total.lanes, total.scalar);
  if (g->how.skips_nan) return total;
  total.unordered = w_new_name(w, "met_nan");
  w_line(w, "bool %s = false;", total.unordered);
  for (const opw_extreme_step *step = g->how.steps; step - g->how.steps < g->how.step_count;
       step++) {
    w->values[step->result->id].flag = total.unordered;
    w->values[step->result->id].watched = step->taken;
  }
  return total;
}

/* Afterwards `unordered` says whether the order of the rounds may matter. */
static void combine_total(writer *w, const opw_gathered *g, w_total *total) {
  static const char *const ways[] = {
      [IR_ADD] = "sum",    [IR_AND] = "all_of", [IR_OR] = "any_of",
      [IR_XOR] = "xor_of", [IR_MIN] = "least",  [IR_MAX] = "greatest"};
  const char *name = *w_name_of(w, g->carry);
  const char *own = g->how.compares ? w_new_name(w, "own_part") : NULL;
  if (own) w_line(w, "const %s %s = %s;", w_type(w, g->carry->type), own, name);
  w_line(w, "%s = team.%s(%s);", name, ways[g->how.code], name);
  if (!own) return;
  const char *met_nan = total->unordered;
  total->unordered = w_new_name(w, "needs_order");
  w_line(w, "bool %s = team.has_both_zeros(%s, %s);", total->unordered, own, name);
  if (met_nan) w_line(w, "%s |= team.any_of(%s);", total->unordered, met_nan);
}

static void finish_in_order(writer *w, const opw_vector_loop *v, const opw_gathered *g,
                            w_total total) {
  const char *name = *w_name_of(w, g->carry);
  *w_name_of(w, g->carry) = total.scalar;
  const int opened = w_open(w, "if (!%s && %s == %s)", total.unordered, name, name);
  w_line(w, "%s = %s;", total.scalar, name);
  w_else(w, opened);
  w_line(w, "// With both zeros, or NaN, the order matters.");
  w->redone = v;
  w->slice = g->slice;
  w_scalar_loop(w, v->loop);
  w->slice = NULL;
  w_close(w, opened);
}

static void end_pass(writer *w) {
  if (w->team->passes) w_line(w, "if (team.ends_pass()) return;");
}

static void write_wait(writer *w) {
  w_line(w, "team.wait();");
  end_pass(w);
}

static void write_spread(writer *w, const opw_spread_loop *s) {
  const opw_vector_loop *v = s->v;
  w_total *totals = OPW_NEW(w->scope, w_total, v->gathered_count);
  w_declare_carries(w, v->loop);
  for (int i = 0; i < v->gathered_count; i++) totals[i] = start_total(w, &v->gathered[i]);
  const int opened = w_open(w, "%s", w->team->passes ? "if (team.is_due())" : "");
  write_rounds(w, s);
  w_close(w, opened);
  for (int i = 0; i < v->gathered_count; i++) combine_total(w, &v->gathered[i], &totals[i]);
  if (v->gathered_count) end_pass(w);
  for (int i = 0; i < v->gathered_count; i++) {
    if (v->gathered[i].how.compares) finish_in_order(w, v, &v->gathered[i], totals[i]);
  }
}

/* A device's printf knows no sizes but h, l and ll, and no %F. */
static const char *device_format(writer *w, const char *format) {
  opw_text text = opw_text_new(w->scope);
  bool converting = false;
  for (const char *c = format; *c; c++) {
    if (!converting) {
      opw_text_add(&text, "%c", *c);
    } else if (*c != 'h' || c[1] != 'h') {
      opw_text_add(&text, "%c", strchr("zjt", *c) ? 'l' : *c == 'F' ? 'f' : *c);
    }
    converting = converting ? strchr("-+#0123456789.*hlzjt\" ", *c) != NULL : *c == '%';
  }
  return text.chars;
}

static void write_own_part(writer *w, const opw_inst *inst) {
  const opw_team_role *role = opw_role_of(w->team, inst);
  const w_value *value = &w->values[inst->id];
  if (role->spread && role->spread->v->loop == inst) {
    write_spread(w, role->spread);
  } else if (opw_is_local(inst) && !(role->own && opw_is_small_array(inst))) {
    write_room(w, inst);
  } else if (role->atomic) {
    w_line(w, "opw_add_atomically(%s, %s);", w_address(w, inst->in[0], w_scalar(w, inst->in[1])),
           w_scalar(w, inst->in[2]).text);
  } else if (inst->code == IR_FAIL) {
    w_line(w, "return opw_stop(%s, \"%s: \" %s \"\\n\"%s);", role->spread ? "true" : "team.leads",
           w->p->schema->name, inst->text ? device_format(w, inst->text) : "\"the kernel failed\"",
           w_failure_arguments(w, inst));
  } else {
    w_statement(w, inst);
  }
  if (value->flag && !w->slice) {
    const w_expression watched = w_scalar(w, value->watched);
    w_line(w, "%s |= %s;", value->flag, w_infix(w, IR_NE, watched, watched).text);
  }
}

void w_team_block(writer *w, const opw_block *block) {
  OPW_EACH(inst, block) {
    if (!w_is_written(w, inst)) continue;
    const opw_team_role *role = opw_role_of(w->team, inst);
    if (role->waits && !w->slice) write_wait(w);
    if (!role->solo || w->solo) {
      write_own_part(w, inst);
      continue;
    }
    const int opened = w_open(w, "if (team.leads%s)", w->team->passes ? " && team.is_due()" : "");
    w->solo = true;
    write_own_part(w, inst);
    w->solo = false;
    w_close(w, opened);
  }
  if (block->owner && opw_role_of(w->team, block->owner)->waits_each_round) write_wait(w);
}
