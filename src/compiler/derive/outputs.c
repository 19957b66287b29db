/* Outputs that a kernel reads back or overwrites. A derived kernel does not have the outputs, so it
 * keeps such a one in scratch, a row at a time where it can, and copies each row out at the end. */
#include "compiler/derive/steps.h"

typedef struct {
  opw_inst *output, *room;
  opw_window window;
} held;

typedef struct {
  opw_copier copier;
  opw_indices *an;
  held outputs[OPW_MAX_OPERANDS];
} holder;

static bool must_hold(opw_indices *an, const uint8_t *activity, opw_insts accesses, opw_link link) {
  OPW_EACH(access, &accesses)
    if (access->code == IR_LOAD) return true;
  if (link == OPW_TANGENT) return false;
  OPW_EACH(first, &accesses) {
    if (!opw_is_active(activity, first->in[2])) continue;
    OPW_EACH(second, &accesses) {
      if (second->code == IR_STORE && (accesses.count > OPW_MAX_COMPARED ||
                                       opw_may_meet_within(an, first, second, an->p->body, true)))
        return true;
    }
  }
  return false;
}

static void take_rooms(opw_copier *copier, const opw_block *block) {
  holder *h = (holder *)copier;
  opw_program *p = copier->to;
  for (held *out = h->outputs; out < h->outputs + p->schema->output_count; out++) {
    if (out->window.block != block) continue;
    const opw_operand *operand = opw_operand_behind(p, out->output);
    opw_inst *size = opw_emit_poly(copier, h->an, &out->window.size);
    out->room = opw_emit_room(p, out->output->type, size, operand->entry->name);
    if (operand->summed) opw_emit_zeros(p, out->room, opw_emit_integer(p, OPW_I64, 0), size);
  }
}

static void copy_out(opw_copier *copier, const opw_block *block) {
  holder *h = (holder *)copier;
  opw_program *p = copier->to;
  for (held *out = h->outputs; out < h->outputs + p->schema->output_count; out++) {
    if (out->window.block != block) continue;
    opw_inst *output = opw_copy_of(copier, out->output);
    opw_open_if(p, opw_emit(p, IR_PRESENT, OPW_BOOL, output, NULL, NULL));
    opw_inst *start = opw_emit_poly(copier, h->an, &out->window.start);
    opw_emit_copy_into(p, output, start, opw_emit_poly(copier, h->an, &out->window.size),
                       out->room);
    opw_close(p);
  }
}

static bool redirect(opw_copier *copier, opw_inst *inst) {
  holder *h = (holder *)copier;
  const opw_operand *operand = opw_is_access(inst) && inst->in[0]->group
                                   ? opw_operand_behind(copier->to, inst->in[0])
                                   : NULL;
  const held *out = operand ? &h->outputs[operand - copier->to->schema->outputs] : NULL;
  if (!out || !out->window.block) return false;
  opw_inst *offset = opw_emit_offset_in(copier, h->an, inst, &out->window);
  inst->copy = opw_emit(copier->to, inst->code, inst->type, out->room, offset,
                        opw_copy_of(copier, inst->in[2]));
  return true;
}

static bool as_one_slice(opw_copier *copier, opw_inst *inst) {
  if (inst->code != IR_FIELD ||
      (inst->integer != OPW_SLICE_BEGIN && inst->integer != OPW_SLICE_END))
    return false;
  opw_indices *an = ((holder *)copier)->an;
  const opw_poly edge =
      inst->integer == OPW_SLICE_END ? opw_parallel_items(an) : opw_poly_constant(0);
  inst->copy = opw_emit_poly(copier, an, &edge);
  return true;
}

opw_program *opw_hold_outputs(opw_program *p, opw_link link) {
  const opw_schema *schema = p->schema;
  const uint8_t *activity = opw_find_activity(p);
  holder *h = OPW_NEW(p->scope, holder, 1);
  *h = (holder){{.step_in = redirect, .at_start = take_rooms, .at_end = copy_out},
                opw_index_analysis(p)};
  const opw_insts *groups = opw_accesses_by_group(p, p->body);
  for (int i = 0; i < schema->output_count; i++) {
    const opw_operand *output = &schema->outputs[i];
    const opw_insts accesses = groups[1 + schema->input_count + i];
    if (!must_hold(h->an, activity, accesses, link)) continue;
    const opw_poly elements = opw_elements_from(h->an, output, 0);
    if (elements.count < 0 || output->several)
      opw_raise(p->scope, accesses.items[0]->at,
                "%s is read back or overwritten, so it must be one tensor with a let: for each "
                "size that is a formula",
                output->entry->name);
    /* Each slice has a `sum` output of its own. */
    h->outputs[i] = (held){accesses.items[0]->in[0],
                           .window = output->summed ? (opw_window){p->body, .size = elements}
                                                    : opw_find_window(h->an, accesses, elements)};
    if (h->outputs[i].window.block) continue;
    h->copier = (opw_copier){.step_in = as_one_slice};
    opw_copy_program(&h->copier, p)->sliced = false;
    return opw_hold_outputs(opw_tidy(h->copier.to), link);
  }
  return opw_tidy(opw_copy_program(&h->copier, p));
}
