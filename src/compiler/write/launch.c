/* The function that teams run, and the host's, which checks the guards and launches it. */
#include "compiler/write/writer.h"

static const opw_name *name_behind(const opw_schema *schema, const opw_inst *pointer) {
  for (int i = 0; i < schema->name_count; i++) {
    if (schema->names[i].slot == pointer->integer) return &schema->names[i];
  }
  return NULL;
}

const char *w_list_length(writer *w, const opw_inst *pointer) {
  const opw_schema *schema = w->p->schema;
  const opw_name *name = name_behind(schema, pointer);
  if (!name) return NULL;
  if (name->kind != OPW_NAME_ATTR)
    return opw_format(w->scope, "a->opw_reserved_%d", name->slot + 1);
  return schema->attrs[name - schema->names].kind == OPW_STRING
             ? opw_format(w->scope, "opw_size_of_text(%s)", pointer->text)
             : opw_format(w->scope, "%s_len", pointer->text);
}

/* How many elements the host has at that address; NULL if it is not the host's. */
static const char *length_on_host(writer *w, const opw_inst *pointer, opw_place at) {
  const opw_operand *operand = opw_operand_behind(w->p, pointer);
  if (!operand) return w_list_length(w, pointer);
  if (operand->on_host && (pointer->group || operand->several || operand->strided))
    opw_raise(w->scope, at, "%s is `on host`, where a GPU can only read one dense input",
              operand->entry->name);
  if (operand->on_host) return opw_format(w->scope, "launch.elements_at(%s)", pointer->text);
  if (!operand->several) return NULL;
  const opw_poly count = opw_poly_of_rule(w->plan->an, operand->count.expr);
  if (count.count < 0)
    opw_raise(w->scope, at, "the number of tensors in %s needs a name of its own, from `let:`",
              operand->entry->name);
  return w_poly(w, &count).text;
}

static void carry_lists(writer *w) {
  bool *seen = OPW_NEW(w->scope, bool, w->p->count + 1);
  OPW_EACH(inst, &w->team->all) {
    for (int i = 0; i < 3; i++) {
      const opw_inst *pointer = inst->in[i];
      if (!pointer || pointer->code != IR_POINTER || inst->code == IR_PRESENT || seen[pointer->id])
        continue;
      seen[pointer->id] = true;
      const char *length = length_on_host(w, pointer, inst->at);
      if (length)
        w_line(w, "launch.carry(&args.%s, %s);", pointer->text + sizeof "a->" - 1, length);
    }
  }
}

/* Gives the rooms' names. */
static opw_words prepare_launch(writer *w) {
  opw_words rooms = {0};
  opw_words requests = {0};
  OPW_EACH(memory, &w->team->all) {
    const bool own = opw_role_of(w->team, memory)->own;
    if (!opw_is_local(memory) || (own && opw_is_small_array(memory))) continue;
    const int width = memory->code == IR_ARRAY ? opw_width(memory->type) : 1;
    const opw_poly bytes =
        opw_poly_mul(opw_poly_of(w->plan->an, memory->in[0], 0), opw_poly_constant(width));
    /* A member's is counted at its largest, since that limits how many members there may be. */
    const char *span = w_span(w, &bytes, own ? W_ANY_SLICE : "opw_slice_length");
    if (!span)
      opw_raise(w->scope, memory->at,
                "the size of %s has no bound that is known before the launch; work it out from "
                "sizes, attributes, or inputs that have a range",
                memory->name ? memory->name : "this scratch");
    if (rooms.count == OPW_MOST_ROOMS)
      opw_raise(w->scope, memory->at, "it takes scratch in more than %d places", OPW_MOST_ROOMS);
    opw_words_add(w->scope, &rooms, w_room_name(w, memory));
    opw_words_add(w->scope, &requests,
                  opw_format(w->scope, "%s = launch.%s(%s);", w_room_name(w, memory),
                             own ? "room_for_member" : "room_for_team", span));
  }
  if (rooms.count) {
    w_line(w, "opw_team_room %s;", opw_words_join(w->scope, rooms, ", "));
    w_line(w, "const auto opw_take_rooms = [&](opw_span opw_slice_length) {");
    for (int i = 0; i < requests.count; i++) w_line(w, "  %s", requests.items[i]);
    w_line(w, "};");
  }
  w_line(w, "if (!launch.prepare(%s)) return opw_fail(ctx, \"out of memory\");",
         rooms.count ? "opw_take_rooms" : "");
  return rooms;
}

static void describe_share(writer *w, const opw_share *share) {
  const char *part = share->items.count
                         ? opw_format(w->scope, ", %s, %s", w_poly(w, &share->items).text,
                                      w_poly(w, &share->elements).text)
                         : "";
  w_line(w, "launch.%s(&args.%s%s);", share->scattered ? "scatter" : "sum",
         share->output->entry->name, part);
}

static void describe_main_loop(writer *w) {
  const opw_team_plan *plan = w->team;
  opw_indices *an = w->plan->an;
  const opw_inst *loop = plan->main->v->loop;
  opw_poly rounds = opw_poly_sub(opw_poly_of(an, loop->in[1], 0), opw_poly_of(an, loop->in[0], 0));
  opw_words traits = {0};
  for (int edge = OPW_SLICE_END; w->p->sliced && edge <= OPW_SLICE_BEGIN; edge++) {
    const int atom = opw_slice_edge(an, edge).terms[0].atoms[0];
    if (edge == OPW_SLICE_END && opw_poly_has(&rounds, atom))
      opw_words_add(w->scope, &traits, "OPW_FOR_EACH_ITEM");
    rounds = opw_poly_replace(rounds, atom, opw_poly_constant(edge == OPW_SLICE_END));
  }
  if (plan->meets) opw_words_add(w->scope, &traits, "OPW_MEETS");
  if (plan->collides) opw_words_add(w->scope, &traits, "OPW_COLLIDES");
  if (plan->mostly_serial) opw_words_add(w->scope, &traits, "OPW_MOSTLY_SERIAL");
  if (plan->passes) w_line(w, "launch.allow_passes(%d, %d);", plan->passes, plan->totals);
  const char *span = w_span(w, &rounds, W_ANY_SLICE);
  w_line(w, "launch.spread(%s, %d, %s);", span ? span : "opw_span()", plan->main->lanes,
         traits.count ? opw_words_join(w->scope, traits, " | ") : "0");
}

/* Two of the largest blocks on a multiprocessor leave each thread 64 registers, which is enough
 * only for a light kernel. */
static int blocks_to_fit(const opw_team_plan *plan) {
  enum { MOST_ACCESSES = 8 };
  int accesses = 0;
  OPW_EACH(inst, &plan->all) {
    accesses += opw_is_access(inst);
    if (accesses > MOST_ACCESSES || inst->type == OPW_F64 || inst->code == IR_ARRAY) return 1;
  }
  return 2;
}

static const char *write_teams_part(const opw_team_plan *plan, opw_words rooms) {
  writer w = w_begin(plan->base.p, &plan->base, plan);
  opw_text_add(&w.text,
               "static __global__ void __launch_bounds__(OPW_MOST_IN_BLOCK, %d)\n"
               "    opw_run_teams(opw_args args, const opw_teams teams",
               blocks_to_fit(plan));
  for (int i = 0; i < rooms.count; i++)
    opw_text_add(&w.text, ", const opw_team_room %s", rooms.items[i]);
  opw_text_add(&w.text, ") {\n");
  w_line(&w, "opw_team team(teams);");
  w_line(&w, "if (team.begin >= team.end) return;");
  for (int i = 0; i < plan->share_count; i++)
    w_line(&w, "args.%s += team.start_in(teams.shares[%d]);", plan->shares[i].output->entry->name,
           i);
  w_line(&w, "const opw_args *a = &args;");
  w_line(&w, "const opw_team *ctx = &team;");
  w_block(&w, w.p->body);
  w_close(&w, 0);
  return w.text.chars;
}

static void write_guards(writer *launcher, opw_program *guards) {
  writer w = w_begin(guards, NULL, NULL);
  w.for_cpp = true;
  w.indent++;
  w_block(&w, guards->body);
  if (w.text.length) opw_text_add(&launcher->text, "  {\n%s  }\n", w.text.chars);
}

const char *opw_write_cuda(const opw_team_plan *plan) {
  const opw_schema *schema = plan->base.p->schema;
  writer w = w_begin(plan->base.p, &plan->base, plan);
  write_guards(&w, plan->guards);
  w_line(&w, "opw_args args = *a;");
  w_line(&w, "opw_launch launch(ctx);");
  carry_lists(&w);
  for (int i = 0; i < plan->share_count; i++) describe_share(&w, &plan->shares[i]);
  if (plan->main) describe_main_loop(&w);
  const opw_words rooms = prepare_launch(&w);
  const int opened = w_open(&w, "for (; launch.teams.pass < launch.passes; launch.teams.pass++)");
  w_line(&w,
         "opw_run_teams<<<launch.blocks, launch.threads, launch.shared_bytes, opw_stream(ctx)>>>(");
  w_line(&w, "    args, launch.teams%s%s);", rooms.count ? ", " : "",
         opw_words_join(w.scope, rooms, ", "));
  w_close(&w, opened);
  if (plan->share_count) w_line(&w, "launch.add_shares();");
  return opw_format(w.scope, "%s\nOPW_KERNEL(%s) {\n%s  return OPW_OK;\n}\n",
                    write_teams_part(plan, rooms), schema->name, w.text.chars);
}
