/* Blocks, and the statements that are the same inside a vector loop as outside. */
#include <string.h>

#include "compiler/write/writer.h"

static const char *type_of(writer *w, const opw_inst *inst) {
  return w_is_vector(w, inst) ? w_vector_type(w, inst->type) : w_type(w, inst->type);
}

static const char *value_for(writer *w, const opw_inst *variable, const opw_inst *value) {
  return (w_is_vector(w, variable) ? w_vector : w_scalar)(w, value).text;
}

static const char *declare(writer *w, const opw_inst *inst) {
  return *w_name_of(w, inst) = w_new_name(w, inst->name);
}

static void write_value(writer *w, const opw_inst *inst) {
  if (w_is_vector(w, inst) && opw_goes_by_lane(w->v, inst)) {
    w_by_lane(w, inst);
  } else if (w->values[inst->id].inlined) {
    return;
  } else if (inst->code == IR_BITS && !w_is_vector(w, inst)) {
    const char *source = w_new_name(w, "bits");
    w_line(w, "const %s %s = %s;", w_type(w, inst->in[0]->type), source,
           w_scalar(w, inst->in[0]).text);
    const char *name = declare(w, inst);
    w_line(w, "%s %s;", w_type(w, inst->type), name);
    w_line(w, "memcpy(&%s, &%s, sizeof %s);", name, source, name);
  } else {
    const w_expression value =
        (w_is_vector(w, inst) ? w_vector_definition : w_scalar_definition)(w, inst);
    if (inst->code == IR_ITEM) {
      w_line(w, "%s%s *%s = %s;", inst->group ? "" : "const ", w_type(w, inst->type),
             declare(w, inst), value.text);
    } else {
      w_line(w, "const %s %s = %s;", type_of(w, inst), declare(w, inst), value.text);
    }
  }
}

/* A step is written out from its operands' steps, which in a long chain would double each time. */
static void name_step(writer *w, const opw_inst *inst) {
  const opw_lanes lanes = opw_lanes_of(w->v, inst);
  w->values[inst->id].step = NULL;
  if (lanes.kind != OPW_STEPPED || lanes.fixed || w->values[inst->id].inlined) return;
  w_expression step = w_step(w, inst);
  if (step.binding != W_ATOM) {
    const char *name = w_new_name(w, "step");
    w_line(w, "const int64_t %s = %s;", name, step.text);
    step.text = name;
  }
  w->values[inst->id].step = step.text;
}

static void write_memory(writer *w, const opw_inst *memory) {
  enum { MOST_IN_LANE_ARRAY = 256 };
  const char *type = w_type(w, memory->type);
  if (memory->code == IR_TABLE) {
    opw_words values = {0};
    for (int i = 0; i < memory->integer; i++)
      opw_words_add(w->scope, &values, w_scalar(w, memory->constants[i]).text);
    w_line(w, "static const %s %s[] = {%s};", type, declare(w, memory),
           opw_words_join(w->scope, values, ", "));
    return;
  }
  w_expression size = w_scalar(w, memory->in[0]);
  if (w->v) size = w_infix(w, IR_MUL, size, (w_expression){w_lane_count(w), W_ATOM});
  /* The stack may not hold an array for every lane, and C++ has none of varying length. */
  const bool on_stack = memory->code == IR_ARRAY &&
                        ((!w->v && !w->for_cpp) || (memory->in[0]->code == IR_CONSTANT &&
                                                    memory->in[0]->integer <= MOST_IN_LANE_ARRAY));
  if (memory->code == IR_ARRAY && !on_stack)
    size = w_made(w, W_PRODUCT, "%s * sizeof(%s)", size.text, type);
  const char *name = *w_name_of(w, memory) = w_new_name(w, memory->name ? memory->name : "room");
  if (on_stack) {
    w_line(w, "%s %s[%s];", type, name, size.text);
    return;
  }
  if (w->for_cpp) { /* a guard before a launch, where opw_scratch is on the device */
    const char *room = w_new_name(w, "on_host");
    w_line(w, "const opw_host_room %s(%s);", room, size.text);
    w_line(w, "%s *%s = (%s *)%s.memory;", type, name, type, room);
  } else if (memory->block->loops) {
    const char *room = opw_format(w->scope, "opw_room_%d", ++w->room_count);
    opw_text_add(&w->rooms, "  opw_room %s = {0};\n", room);
    w_line(w, "%s *%s = opw_reuse(ctx, &%s, %s);", type, name, room, size.text);
  } else {
    w_line(w, "%s *%s = opw_scratch(ctx, %s);", type, name, size.text);
  }
  if (memory->integer || memory->code == IR_ARRAY || w->for_cpp)
    w_line(w, "if (!%s) return opw_fail(ctx, \"out of memory\");", name);
}

void w_scalar_write(writer *w, const opw_inst *write, w_expression offset, w_expression value) {
  const opw_inst *memory = write->in[0];
  const bool converts = memory->type != opw_held_type(memory->type);
  const char *address = w_address_of(w, write, offset);
  if (!converts || (opw_is_narrow(memory->type) && !opw_is_real(write->in[2]->type))) {
    w_line(w, "%s%s %s %s;", w_element_of(w, write, offset), converts ? ".bits" : "",
           write->code == IR_STORE ? "=" : "+=", value.text);
    return;
  }
  if (write->code == IR_ADD_TO)
    value = w_infix(w, IR_ADD, w_made(w, W_ATOM, "opw_load(%s)", address), value);
  w_line(w, "opw_store(%s, %s);", address, value.text);
}

/* Whether the format's next conversion is of a long long. */
static bool takes_long_long(const char **format) {
  const char *c = *format;
  while ((c = strchr(c, '%')) && c[1] == '%') c += 2;
  if (!c) return false;
  int longs = 0;
  for (c++; *c && strchr("-+#0123456789.hlzjt\" ", *c); c++) longs += *c == 'l';
  *format = c;
  return longs > 1;
}

static w_expression in_first_lane(writer *w, const opw_inst *value) {
  return w->v ? w_in_lane(w, value, opw_format(w->scope, "__builtin_ctz(%s)", w->on))
              : w_scalar(w, value);
}

const char *w_failure_arguments(writer *w, const opw_inst *failure) {
  opw_text call = opw_text_new(w->scope);
  const char *format = failure->text;
  for (const opw_inst *list = failure->in[0]; failure->text && list; list = list->in[1]) {
    const opw_inst *argument = list->in[0];
    const w_expression value = in_first_lane(w, argument);
    const bool is_long = argument->code != IR_POINTER && !opw_is_real(argument->type) &&
                         opw_width(argument->type) == 8;
    const char *type = takes_long_long(&format) ? "(long long)" : "(long)";
    opw_text_add(&call, ", %s%s", is_long ? type : "",
                 w_within(w, value, is_long ? W_UNARY : W_LOOSE));
  }
  return call.chars;
}

static void write_failure(writer *w, const opw_inst *failure) {
  if (failure->text) {
    w_line(w, "return opw_fail(ctx, %s%s);", failure->text, w_failure_arguments(w, failure));
  } else {
    w_line(w, "return %s;", in_first_lane(w, failure->in[0]).text);
  }
}

void w_declare_carries(writer *w, const opw_inst *loop) {
  OPW_EACH(carry, loop->arms[0]) {
    if (carry->code != IR_CARRY || !w_is_written(w, carry)) continue;
    W_EACH_PART(w, carry) {
      const char *first = value_for(w, carry, carry->in[0]);
      w_line(w, "%s %s = %s;", type_of(w, carry), declare(w, carry), first);
    }
  }
}

static bool reads_other_carry(const writer *w, const opw_inst *value, const opw_inst *carry) {
  if (value->code == IR_CARRY) return value != carry && value->block == carry->block;
  bool reads = false;
  for (int i = 0; i < 3 && value->in[i] && w->values[value->id].inlined; i++)
    reads |= reads_other_carry(w, value->in[i], carry);
  return reads;
}

static const char *advance_of(writer *w, const opw_inst *carry) {
  const char *name = *w_name_of(w, carry);
  const opw_inst *sum = carry->in[1];
  const bool tangled = reads_other_carry(w, sum, carry);
  if (!w->v && sum->code == IR_ADD && sum->in[0] == carry && w->values[sum->id].inlined && !tangled)
    return opw_format(w->scope, "%s += %s;", name, w_scalar(w, sum->in[1]).text);
  const char *next = value_for(w, carry, sum);
  if (w->v && opw_lanes_of(w->v, carry->block->owner).divergent)
    next = w_blend(w, carry->type, w->on, next, name);
  if (!tangled) return opw_format(w->scope, "%s = %s;", name, next);
  const char *kept = w_new_name(w, "next");
  w_line(w, "const %s %s = %s;", type_of(w, carry), kept, next);
  return opw_format(w->scope, "%s = %s;", name, kept);
}

/* They all change at once. */
void w_advance_carries(writer *w, const opw_inst *loop) {
  opw_words assignments = {0};
  OPW_EACH(carry, loop->arms[0]) {
    if (carry->code != IR_CARRY || !w_is_written(w, carry)) continue;
    W_EACH_PART(w, carry) opw_words_add(w->scope, &assignments, advance_of(w, carry));
  }
  for (int i = 0; i < assignments.count; i++) w_line(w, "%s", assignments.items[i]);
}

void w_scalar_loop(writer *w, const opw_inst *loop) {
  const opw_inst *index = opw_index_of(loop);
  const w_expression from = w_scalar(w, loop->in[0]);
  const w_expression to = w_scalar(w, loop->in[1]);
  const int outer = w->declared.count;
  const char *name = *w_name_of(w, index) = w_new_name(w, index->name ? index->name : "i");
  if (loop->integer & OPW_DOWNWARD) {
    w_open(w, "for (int64_t %s = %s - 1; %s >= %s; %s--)", name, w_within(w, to, W_SUM), name,
           w_within(w, from, W_SUM), name);
  } else {
    w_open(w, "for (int64_t %s = %s; %s < %s; %s++)", name, from.text, name, w_within(w, to, W_SUM),
           name);
  }
  w_block(w, loop->arms[0]);
  const char *stop = loop->in[2] ? w_new_name(w, "stop") : NULL;
  if (stop) w_line(w, "const bool %s = %s;", stop, w_scalar(w, loop->in[2]).text);
  w_advance_carries(w, loop);
  if (stop) w_line(w, "if (%s) break;", stop);
  w_close(w, outer);
}

static void write_bulk(writer *w, const opw_inst *loop, const opw_inst *store) {
  const w_expression from = w_scalar(w, loop->in[0]);
  const w_expression to = w_scalar(w, loop->in[1]);
  const int opened = w_open(w, "if (%s)", w_infix(w, IR_LT, from, to).text);
  const opw_inst *value = store->in[2];
  *w_name_of(w, opw_index_of(loop)) = w_within(w, from, W_ATOM);
  OPW_EACH(inst, loop->arms[0]) {
    if (inst->uses && inst->code != IR_INDEX && inst != store && inst != value)
      write_value(w, inst);
  }
  const bool fills = value->code == IR_CONSTANT;
  w_line(w, "%s(%s, %s, %s * sizeof(%s));", fills ? "memset" : "memcpy",
         w_address(w, store->in[0], w_scalar(w, store->in[1])),
         fills ? (value->integer ? "0xff" : "0")
               : w_address(w, value->in[0], w_scalar(w, value->in[1])),
         w_within(w, opw_is_value(loop->in[0], 0) ? to : w_infix(w, IR_SUB, to, from), W_PRODUCT),
         w_type(w, store->in[0]->type));
  w_close(w, opened);
}

static void write_loop(writer *w, const opw_inst *loop) {
  const opw_vector_loop *vector = w->plan && !w->slice ? w->plan->loops[loop->id].vector : NULL;
  w_declare_carries(w, loop);
  if (vector) {
    w_vector_loop(w, vector);
  } else if (w->v && opw_lanes_of(w->v, loop).divergent) {
    w_divergent_loop(w, loop);
  } else if (w->plan && !w->v && !w->team && opw_bulk_store(loop)) {
    write_bulk(w, loop, opw_bulk_store(loop));
  } else {
    w_scalar_loop(w, loop);
  }
}

static bool has_statements(const writer *w, const opw_block *arm) {
  OPW_EACH(inst, arm) {
    if (w_is_written(w, inst) &&
        (!w->values[inst->id].inlined || (w_is_vector(w, inst) && opw_goes_by_lane(w->v, inst))))
      return true;
  }
  return false;
}

static opw_insts merges_of(writer *w, const opw_inst *branch) {
  opw_insts merges = {0};
  OPW_EACH(merge, &w->values[branch->id].merges)
    if (w_is_written(w, merge)) opw_insts_add(w->scope, &merges, merge);
  return merges;
}

void w_declare_merges(writer *w, const opw_inst *branch) {
  const opw_insts merges = merges_of(w, branch);
  OPW_EACH(merge, &merges) {
    W_EACH_PART(w, merge)
      w_line(w, "%s %s%s;", type_of(w, merge), declare(w, merge),
             w_is_vector(w, merge) ? " = {0}" : "");
  }
}

void w_arm(writer *w, const opw_inst *branch, int arm, bool masked) {
  const opw_insts merges = merges_of(w, branch);
  w_block(w, branch->arms[arm]);
  OPW_EACH(merge, &merges) {
    W_EACH_PART(w, merge) {
      const char *name = *w_name_of(w, merge);
      const char *value = value_for(w, merge, merge->in[1 + arm]);
      w_line(w, "%s = %s;", name, masked ? w_blend(w, merge->type, w->on, value, name) : value);
    }
  }
}

static void write_branch(writer *w, const opw_inst *branch) {
  if (w->v && opw_varies(w->v, branch->in[0])) {
    w_varying_branch(w, branch);
    return;
  }
  const opw_insts merges = merges_of(w, branch);
  const bool yes = has_statements(w, branch->arms[0]);
  const bool no = has_statements(w, branch->arms[1]);
  if (!yes && !no && merges.count == 1 && !w_is_vector(w, merges.items[0])) {
    write_value(w, merges.items[0]);
    return;
  }
  w_declare_merges(w, branch);
  const w_expression condition = w_scalar(w, branch->in[0]);
  const bool only_else = !yes && !merges.count;
  const int opened = only_else ? w_open(w, "if (!%s)", w_within(w, condition, W_ATOM))
                               : w_open(w, "if (%s)", condition.text);
  w_arm(w, branch, only_else, false);
  if (!only_else && (no || merges.count)) {
    w_else(w, opened);
    w_arm(w, branch, 1, false);
  }
  w_close(w, opened);
}

static void write_statement(writer *w, const opw_inst *inst) {
  if (opw_is_write(inst) && w->v) {
    w_vector_write(w, inst);
  } else if (opw_is_write(inst)) {
    w_scalar_write(w, inst, w_scalar(w, inst->in[1]), w_scalar(w, inst->in[2]));
  } else if (inst->code == IR_FAIL) {
    write_failure(w, inst);
  } else if (inst->code == IR_PREFETCH) {
    w_line(w, "__builtin_prefetch(%s, %d, 2);", w_address(w, inst->in[0], w_scalar(w, inst->in[1])),
           (int)inst->integer);
  } else if (opw_is_local(inst) || inst->code == IR_TABLE) {
    write_memory(w, inst);
  } else if (inst->code <= IR_LOAD) {
    write_value(w, inst);
    if (w->v) name_step(w, inst);
    if (w->v) w_note_unordered(w, inst);
  }
}

void w_statement(writer *w, const opw_inst *inst) {
  if (inst->arms[0]) {
    (inst->code == IR_LOOP ? write_loop : write_branch)(w, inst);
  } else {
    W_EACH_PART(w, inst) write_statement(w, inst);
  }
}

void w_block(writer *w, const opw_block *block) {
  if (w->team) {
    w_team_block(w, block);
    return;
  }
  OPW_EACH(inst, block)
    if (w_is_written(w, inst)) w_statement(w, inst);
}

static const char *write_program(opw_program *p, const opw_plan *plan) {
  writer w = w_begin(p, plan, NULL);
  w_block(&w, p->body);
  w_line(&w, "return OPW_OK;");
  return opw_format(p->scope, "%s%s", w.rooms.chars, w.text.chars);
}

const char *opw_write_plain(opw_program *p) {
  opw_mark_live(p);
  return write_program(p, NULL);
}

const char *opw_write_vectors(const opw_plan *plan) { return write_program(plan->p, plan); }
