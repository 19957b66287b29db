/* A program's integers as polynomials, and what can be proved of them.
 *
 * To compare two rounds of a loop, one side is read with `other` set to the loop's level: whatever
 * may change from that level on is then a different atom. Otherwise `other` is 0. */
#ifndef OPW_COMPILER_ANALYSE_INDICES_H
#define OPW_COMPILER_ANALYSE_INDICES_H

#include "base/table.h"
#include "compiler/analyse/polynomial.h"
#include "compiler/ir/copy.h"

typedef struct {
  /* IR_DIV, IR_REM, IR_MIN or IR_MAX of `x` and `y`. Anything else stands for `inst`, and a
   * selection is one of those two. */
  opw_code code;
  opw_inst *inst;
  opw_poly x, y;
  int other;
  int level;
  int rank; /* bounds on an atom are in those of lower rank, or of its rank and a lower number */
  bool never_negative;
} opw_atom;

typedef struct {
  opw_program *p;
  opw_atom **atoms;
  int count;
  opw_table by_key, polys, guards;
  struct opw_facts *required; /* what `require:` says */
  long effort; /* what is left, so that the time for all proofs follows the program's size */
} opw_indices;

opw_indices *opw_index_analysis(opw_program *p);

opw_poly opw_poly_of(opw_indices *an, opw_inst *inst, int other);
opw_poly opw_poly_of_rule(opw_indices *an, const opw_expr *rule);
opw_poly opw_poly_quotient(opw_indices *an, opw_poly x, opw_poly y);
int opw_atom_of(opw_indices *an, opw_inst *inst, int other);
int opw_level_of_poly(const opw_indices *an, const opw_poly *poly);

/* The product of some of an operand's axes, or of the parallel ones. */
opw_poly opw_elements_from(opw_indices *an, const opw_operand *operand, int first_dim);
opw_poly opw_parallel_items(opw_indices *an);
/* OPW_SLICE_BEGIN or OPW_SLICE_END */
opw_poly opw_slice_edge(opw_indices *an, int which);

/* Whether a rule is checked, and holds, in every call of the kernel. */
bool opw_always_holds(const opw_schema *schema, opw_name_set reads);

/* Works it out in the copy. Its atoms must have copies there. */
opw_inst *opw_emit_poly(opw_copier *copier, const opw_indices *an, const opw_poly *poly);

/* What is known at some places in the program. */
typedef struct opw_facts opw_facts;

opw_facts *opw_new_facts(opw_indices *an);
/* Adds what holds whenever the instruction runs. */
void opw_assume_run(opw_facts *facts, const opw_inst *inst, int other);
void opw_assume_not_negative(opw_facts *facts, opw_poly poly);

bool opw_proves_not_negative(opw_facts *facts, opw_poly poly);
bool opw_proves_equal(opw_facts *facts, opw_poly a, opw_poly b);
bool opw_proves_not_zero(opw_facts *facts, opw_poly poly);

#endif
