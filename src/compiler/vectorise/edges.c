/* A test such as `t - k >= 0` holds everywhere but at the edge of a row. Vectors that are clear of
 * every such edge get a body of their own, with no masks. */
#include "compiler/vectorise/plan.h"

enum { MOST_EDGES = 8 };

static bool has_access(const opw_block *arm) {
  OPW_EACH(inst, arm) {
    if (inst->uses && (opw_is_access(inst) || inst->arms[0])) return true;
  }
  return false;
}

/* Replaces each inner index by the end of its range at which the polynomial is least. */
static opw_poly least_over_inner_loops(const opw_plan *plan, const opw_vector_loop *v,
                                       const opw_block *block, opw_poly poly) {
  for (; block != v->loop->arms[0]; block = block->parent) {
    if (block->owner->code != IR_LOOP) continue;
    const int index = opw_atom_of(plan->an, opw_index_of(block->owner), 0);
    const opw_poly slope = opw_poly_coefficient(&poly, index);
    const bool rises = opw_proves_not_negative(opw_new_facts(plan->an), slope);
    if (!rises && !opw_proves_not_negative(opw_new_facts(plan->an), opw_poly_negate(slope)))
      return OPW_UNKNOWN_POLY;
    poly = opw_poly_replace(
        poly, index, opw_poly_plus(opw_poly_of(plan->an, block->owner->in[!rises], 0), -!rises));
  }
  return poly;
}

static void add_edge(const opw_plan *plan, opw_vector_loop *v, opw_inst *test, bool truth) {
  if (!opw_compares_steps(v, test) || test->code < IR_LT || !opw_varies(v, test) ||
      v->edge_count == MOST_EDGES)
    return;
  for (int i = 0; i < v->edge_count; i++) {
    if (v->edges[i].test == test) return;
  }
  opw_poly margin = opw_poly_plus(
      opw_poly_sub(opw_poly_of(plan->an, test->in[1], 0), opw_poly_of(plan->an, test->in[0], 0)),
      -(test->code == IR_LT));
  if (!truth) margin = opw_poly_plus(opw_poly_negate(margin), -1);
  margin = least_over_inner_loops(plan, v, test->block, margin);
  opw_edge edge = {test, truth};
  const opw_poly slope = opw_poly_divide(
      &margin, (opw_monomial){1, 1, {opw_atom_of(plan->an, opw_index_of(v->loop), 0)}},
      &edge.margin);
  if (opw_poly_is_constant(&slope, &edge.step) && edge.step && opw_is_ready(plan, v, &edge.margin))
    *OPW_PUSH(plan->p->scope, v->edges, v->edge_count) = edge;
}

static void add_edges(const opw_plan *plan, opw_vector_loop *v, opw_inst *test, bool truth,
                      int depth) {
  if (!depth) return;
  if (test->code == IR_NOT) add_edges(plan, v, test->in[0], !truth, depth - 1);
  for (int i = 0; i < 2 && test->code == (truth ? IR_AND : IR_OR); i++)
    add_edges(plan, v, test->in[i], truth, depth - 1);
  add_edge(plan, v, test, truth);
}

void opw_find_edges(const opw_plan *plan, opw_vector_loop *v) {
  OPW_EACH(branch, &v->body) {
    if (branch->code == IR_IF && has_access(branch->arms[0]) != has_access(branch->arms[1]))
      add_edges(plan, v, branch->in[0], has_access(branch->arms[0]), 5);
  }
}

static int known_truth(const opw_vector_loop *v, const opw_inst *test, int depth) {
  for (int i = 0; i < v->edge_count; i++) {
    if (v->edges[i].test == test) return v->edges[i].truth;
  }
  if (!depth || (test->code != IR_NOT && test->code != IR_AND && test->code != IR_OR)) return -1;
  const int x = known_truth(v, test->in[0], depth - 1);
  if (test->code == IR_NOT) return x < 0 ? x : !x;
  return x == known_truth(v, test->in[1], depth - 1) ? x : -1;
}

int opw_truth_inside(const opw_vector_loop *v, const opw_inst *test) {
  return known_truth(v, test, 5);
}
