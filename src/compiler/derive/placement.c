/* How an input's gradient gets to its output, which starts with anything in it and may be narrow.
 */
#include "compiler/derive/steps.h"
#include "schema/compile/parallel.h"

typedef enum {
  SUMMED,  /* the runtime gives each slice zeroed accumulators, and adds them up */
  STORED,  /* each element has one contribution */
  CLEARED, /* each has at most one, so its window is filled with zeros first */
  STAGED,  /* its window is added up in scratch, and then stored */
} method;

typedef struct {
  method how;
  opw_window window;
  opw_inst input;
  opw_inst *stage; /* a room, or a cell if the window is one element */
} placement;

typedef struct {
  opw_copier copier;
  opw_indices *an;
  placement *inputs;
} placer;

static bool are_apart(opw_indices *an, opw_insts writes, const opw_block *block) {
  for (int i = 0; i < writes.count; i++) {
    for (int j = i; j < writes.count; j++) {
      if (writes.count > OPW_MAX_COMPARED ||
          opw_may_meet_within(an, writes.items[i], writes.items[j], block, false))
        return false;
    }
  }
  return true;
}

/* For an operand whose parallel axes do not come first, so that a slice has no window of it. */
static bool slices_cover(opw_indices *an, opw_insts writes, const opw_inst *input,
                         opw_poly elements) {
  const opw_poly runs = opw_count_runs(an, writes, an->p->body, input);
  const int begin = opw_slice_edge(an, OPW_SLICE_BEGIN).terms[0].atoms[0];
  const int end = opw_slice_edge(an, OPW_SLICE_END).terms[0].atoms[0];
  const opw_poly each = opw_poly_coefficient(&runs, end);
  return opw_poly_same(
             runs, opw_poly_mul(each, opw_poly_sub(opw_poly_atom(end), opw_poly_atom(begin)))) &&
         opw_proves_equal(opw_new_facts(an), opw_poly_mul(each, opw_parallel_items(an)),
                          elements) &&
         are_apart(an, writes, an->p->body);
}

static method choose(opw_indices *an, placement *place, opw_insts writes) {
  const opw_program *p = an->p;
  const opw_operand *input = &p->schema->inputs[place->input.integer];
  if (p->sliced && !opw_spans_slices(p->schema, input)) return SUMMED;
  const opw_poly elements = opw_elements_from(an, input, 0);
  place->window = opw_find_window(an, writes, elements);
  const opw_block *block = place->window.block;
  if (!block)
    return p->sliced && slices_cover(an, writes, &place->input, elements) ? STORED : SUMMED;
  if (!are_apart(an, writes, block)) return p->sliced || block != p->body ? STAGED : SUMMED;
  if (opw_proves_equal(opw_new_facts(an), opw_count_runs(an, writes, block, &place->input),
                       place->window.size))
    return STORED;
  return opw_poly_same(place->window.size, opw_poly_constant(1)) ? STAGED : CLEARED;
}

static opw_inst *output_for(opw_program *p, const placement *place) {
  return opw_emit_derivative_of(p, &place->input, "d_", 1 + (int)place->input.integer);
}

static void open_windows(opw_copier *copier, const opw_block *block) {
  placer *s = (placer *)copier;
  opw_program *p = copier->to;
  for (placement *place = s->inputs; place < s->inputs + p->schema->input_count; place++) {
    if (place->window.block != block || place->how < CLEARED) continue;
    opw_inst *size = opw_emit_poly(copier, s->an, &place->window.size);
    opw_inst *output = output_for(p, place);
    const char *name = opw_format(p->scope, "d_%s", opw_operand_behind(p, output)->entry->name);
    if (place->how == CLEARED) {
      opw_open_if(p, opw_emit(p, IR_PRESENT, OPW_BOOL, output, NULL, NULL));
      opw_emit_zeros(p, output, opw_emit_poly(copier, s->an, &place->window.start), size);
      opw_close(p);
    } else if (opw_is_value(size, 1)) {
      place->stage = opw_emit_cell(p, opw_held_type(output->type), name);
    } else {
      place->stage = opw_emit_room(p, opw_held_type(output->type), size, name);
      opw_emit_zeros(p, place->stage, opw_emit_integer(p, OPW_I64, 0), size);
    }
  }
}

static void close_windows(opw_copier *copier, const opw_block *block) {
  placer *s = (placer *)copier;
  opw_program *p = copier->to;
  for (placement *place = s->inputs; place < s->inputs + p->schema->input_count; place++) {
    if (place->window.block != block || place->how != STAGED) continue;
    opw_inst *output = output_for(p, place);
    opw_open_if(p, opw_emit(p, IR_PRESENT, OPW_BOOL, output, NULL, NULL));
    opw_inst *start = opw_emit_poly(copier, s->an, &place->window.start);
    if (place->stage->code == IR_CELL) {
      opw_emit_write(p, IR_STORE, output, start, opw_emit_get(p, place->stage));
    } else {
      opw_emit_copy_into(p, output, start, opw_emit_poly(copier, s->an, &place->window.size),
                         place->stage);
    }
    opw_close(p);
  }
}

static bool redirect(opw_copier *copier, opw_inst *inst) {
  placer *s = (placer *)copier;
  opw_program *p = copier->to;
  if (inst->code != IR_ADD_TO || inst->in[0]->code != IR_POINTER) return false;
  const placement *place = &s->inputs[inst->in[0]->integer];
  opw_inst *value = opw_copy_of(copier, inst->in[2]);
  if (place->how == SUMMED) return false;
  if (place->how != STAGED) {
    opw_emit_write(p, IR_STORE, output_for(p, place), opw_copy_of(copier, inst->in[1]), value);
  } else if (place->stage->code == IR_CELL) {
    opw_emit_set(p, place->stage,
                 opw_emit_binary(p, IR_ADD, opw_emit_get(p, place->stage),
                                 opw_emit_convert(p, place->stage->type, value)));
  } else {
    opw_emit_write(p, IR_ADD_TO, place->stage,
                   opw_emit_offset_in(copier, s->an, inst, &place->window), value);
  }
  return true;
}

opw_program *opw_place_gradients(opw_program *p, uint32_t *out_summed) {
  const opw_schema *schema = p->schema;
  opw_mark_live(p);
  placer s = {{.step_in = redirect, .at_start = open_windows, .at_end = close_windows},
              opw_index_analysis(p),
              OPW_NEW(p->scope, placement, schema->input_count)};
  const opw_insts *groups = opw_accesses_by_group(p, p->body);
  for (int i = 0; i < schema->input_count; i++) {
    if (!opw_has_reals(schema, &schema->inputs[i])) continue;
    s.inputs[i].input = (opw_inst){IR_POINTER, .integer = i};
    s.inputs[i].how = choose(s.an, &s.inputs[i], groups[1 + i]);
    if (s.inputs[i].how == SUMMED) *out_summed |= 1U << i;
  }
  return opw_tidy(opw_copy_program(&s.copier, p));
}
