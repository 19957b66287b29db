/* The steps of a derivation. Each gives a tidy program, which still has the forward operator's
 * schema: the derivative of an operand has that operand's slot. */
#ifndef OPW_COMPILER_DERIVE_STEPS_H
#define OPW_COMPILER_DERIVE_STEPS_H

#include "compiler/analyse/overlap.h"
#include "compiler/analyse/reductions.h"
#include "compiler/derive/derive.h"

enum {
  OPW_ACTIVE = 1, /* it has a derivative; for a loop or a branch, something in it has */
  OPW_MAY_BE_INFINITE = 2,
  OPW_FROM_BITS = 4, /* it is made from the bits of what has a derivative */
};

/* Those, by id. It marks the program, and raises if a real output is made from bits. */
uint8_t *opw_find_activity(opw_program *p);

static inline bool opw_is_active(const uint8_t *activity, const opw_inst *inst) {
  return !opw_is_leaf(inst) && activity[inst->id] & OPW_ACTIVE;
}

/* Makes strided inputs dense and scratch certain, and gives loops with derivatives a fixed range.
 */
opw_program *opw_settle(opw_program *p);

/* Gives the derivative of a maximum or a minimum to the elements that equal it, with no recurrence.
 */
opw_program *opw_derive_extremes(opw_program *p);

/* Afterwards no output is read, and for a gradient none has a value overwritten. This may take
 * running the whole operator as one slice. */
opw_program *opw_hold_outputs(opw_program *p, opw_link link);

/* Every contribution to an input's gradient is an IR_ADD_TO, of T_acc. */
opw_program *opw_reverse(opw_program *p);
opw_program *opw_forward(opw_program *p);

/* Chooses how each input's gradient is written. Sets a bit for those that must be `sum` outputs. */
opw_program *opw_place_gradients(opw_program *p, uint32_t *out_summed);

/* Moves work among neighbouring loops, so that fewer of them are left. */
opw_program *opw_regroup(opw_program *p);

/* Exchanges two loops where that makes an addition to memory a sum over the inner one. */
opw_program *opw_exchange_loops(opw_program *p);

/* A derivative, and whether it may be 0 where a slope is infinite. The product is then 0. */
typedef struct {
  opw_inst *value;
  bool may_vanish;
} opw_change;

/* `change` times the slope of `inst` in one operand, from their copies. It has the type of `inst`,
 * or no value if the slope is 0. */
opw_change opw_times_slope(opw_copier *copier, const uint8_t *activity, opw_inst *inst, int operand,
                           opw_change change);

/* Stands for what cannot be worked out. It is an error only if it turns out to be needed. */
opw_inst *opw_emit_refusal(opw_program *p, opw_number type, opw_place at, const char *reason);
void opw_raise_refusals(opw_program *p);

/* The derivative of an operand, under its prefix. `group` is 0 for one that is read. */
opw_inst *opw_emit_derivative_of(opw_program *p, const opw_inst *operand, const char *prefix,
                                 int group);
/* Where the contributions to an input's gradient are added, until it is placed. */
opw_inst *opw_emit_gradient_sum(opw_program *p, const opw_inst *input);
/* The offset of an access, counted from the start of a window. */
opw_inst *opw_emit_offset_in(opw_copier *copier, opw_indices *an, const opw_inst *access,
                             const opw_window *window);
/* Zeroed memory as long as a room or an array, for its derivatives. */
opw_inst *opw_emit_shadow(opw_program *p, const opw_inst *memory, const char *prefix);
void opw_emit_zeros(opw_program *p, opw_inst *memory, opw_inst *start, opw_inst *count);

/* Stores the first `count` elements of `from` in `memory`, from `start` on. */
void opw_emit_copy_into(opw_program *p, opw_inst *memory, opw_inst *start, opw_inst *count,
                        opw_inst *from);

/* Leaves out the marks that opw_derive_extremes made, so that the result can be derived afresh. */
bool opw_skip_own_mark(opw_copier *copier, opw_inst *inst);

/* Whether the values can be worked out with none of the writes in `around` made. */
bool opw_needs_no_write(opw_program *p, opw_insts values, const opw_inst *around);

bool opw_has_reals(const opw_schema *schema, const opw_operand *operand);

#endif
