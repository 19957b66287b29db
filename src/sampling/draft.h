/* A value for each of an operator's names, on the way to a valid call. */
#ifndef OPW_SAMPLING_DRAFT_H
#define OPW_SAMPLING_DRAFT_H

#include "sampling/sample.h"
#include "schema/match/match.h"

enum { OPW_MOST_DRAWN_ITEMS = OPW_MAX_RANK };

/* A number is a list of one. So is text, as a pointer. */
typedef struct {
  int count; /* OPW_NO_INDEX if it is absent */
  opw_slot items[OPW_MOST_DRAWN_ITEMS];
} opw_drawn;

typedef struct {
  const opw_schema *schema;
  int variant;
  uint32_t absent_inputs;
  opw_name_set pinned;
  opw_drawn names[OPW_MAX_NAMES];
} opw_draft;

/* What a name's items are: OPW_INT for sizes, OPW_FLOAT for float[], and so on. */
opw_kind opw_item_kind(const opw_schema *schema, int name);
bool opw_is_list(const opw_schema *schema, int name);

/* How many of a name's items are in use. For n of n[i], that is the length of its longest list. */
int opw_drawn_count(const opw_draft *draft, int name);

/* Whether the name counts a list that is often empty: any but the operator's first. */
bool opw_counts_a_side_list(const opw_schema *schema, int name);

/* An attribute's value, which points into the draft. OPW_NONE for a tensor or a graph. */
opw_value opw_drawn_attribute(const opw_draft *draft, int attr);

/* Draws one name afresh. */
void opw_draw_name(opw_draft *draft, int name, opw_sizing sizing, uint64_t *random);

/* Binds every name, so that the match gives the operands' shapes. `args` has room for the
 * arguments. Gives how far the draft is from meeting the rule: 0 if it does. */
double opw_bind_draft(const opw_draft *draft, opw_match *match, opw_value *args);

/* Changes names that are neither pinned nor `kept` until the rule is met. False if it gives up. */
bool opw_solve_draft(opw_draft *draft, opw_name_set kept, int tries, uint64_t *random);

/* Raises if the pin makes no sense. */
void opw_apply_pin(opw_scope *scope, opw_draft *draft, const char *pin);
opw_words opw_pins_of(opw_scope *scope, const opw_draft *draft);

/* The axes that only absent inputs have. */
opw_name_set opw_absent_axes(const opw_draft *draft);

#endif
