/* From instructions and rules to polynomials, and back. */
#include "compiler/analyse/indices.h"

#include <stdio.h>
#include <string.h>

enum { DEEPEST = 60 };

opw_indices *opw_index_analysis(opw_program *p) {
  opw_indices *an = OPW_NEW(p->scope, opw_indices, 1);
  an->p = p;
  an->effort = 40000 + 40L * p->count;
  return an;
}

static int intern(opw_indices *an, const char *key, opw_atom atom) {
  const int *known = opw_table_get(&an->by_key, key);
  if (known) return *known;
  opw_scope *scope = an->p->scope;
  int *number = OPW_NEW(scope, int, 1);
  opw_atom *added = OPW_NEW(scope, opw_atom, 1);
  *number = an->count;
  *added = atom;
  *OPW_PUSH(scope, an->atoms, an->count) = added;
  opw_table_put(scope, &an->by_key, key, number);
  return *number;
}

/* Adds the polynomial to the atom's key, and takes on its level, rank and sign. */
static void take_operand(const opw_indices *an, opw_atom *atom, const opw_poly *poly,
                         opw_text *key) {
  for (const opw_monomial *term = poly->terms; term - poly->terms < poly->count; term++) {
    opw_text_add(key, "%+lld", (long long)term->factor);
    atom->never_negative &= term->factor > 0;
    for (int i = 0; i < term->degree; i++) {
      const opw_atom *part = an->atoms[term->atoms[i]];
      opw_text_add(key, "*%d", term->atoms[i]);
      if (part->level > atom->level) atom->level = part->level;
      if (part->rank > atom->rank) atom->rank = part->rank;
      atom->never_negative &= part->never_negative;
    }
  }
  opw_text_add(key, ",");
}

static opw_poly compound(opw_indices *an, opw_code code, opw_poly x, opw_poly y) {
  if (x.count < 0 || y.count < 0) return OPW_UNKNOWN_POLY;
  opw_atom atom = {code, .x = x, .y = y, .never_negative = true};
  opw_text key = opw_text_new(an->p->scope);
  opw_text_add(&key, "(%d:", code);
  take_operand(an, &atom, &x, &key);
  take_operand(an, &atom, &y, &key);
  return opw_poly_atom(intern(an, key.chars, atom));
}

opw_poly opw_poly_quotient(opw_indices *an, opw_poly x, opw_poly y) {
  opw_poly rest;
  const opw_poly exact = y.count == 1 ? opw_poly_divide(&x, y.terms[0], &rest) : OPW_UNKNOWN_POLY;
  if (exact.count >= 0 && !rest.count && !y.terms[0].degree) return exact;
  const bool one_atom = x.count == 1 && x.terms[0].degree == 1 && x.terms[0].factor == 1;
  const opw_atom *inner = one_atom ? an->atoms[x.terms[0].atoms[0]] : NULL;
  if (inner && inner->code == IR_DIV)
    return compound(an, IR_DIV, inner->x, opw_poly_mul(inner->y, y));
  return compound(an, IR_DIV, x, y);
}

/* (r / H) * H + r % H is r. */
static opw_poly rejoined(opw_indices *an, opw_poly poly) {
  for (int i = 0; i < poly.count; i++) {
    for (int j = 0; j < poly.terms[i].degree; j++) {
      const int number = poly.terms[i].atoms[j];
      const opw_atom *atom = an->atoms[number];
      if (atom->code != IR_REM) continue;
      const opw_poly whole = opw_poly_mul(opw_poly_quotient(an, atom->x, atom->y), atom->y);
      const opw_poly shorter = opw_poly_replace(poly, number, opw_poly_sub(atom->x, whole));
      if (shorter.count >= 0 && shorter.count < poly.count) return rejoined(an, shorter);
    }
  }
  return poly;
}

static opw_poly poly_of(opw_indices *an, opw_inst *inst, int other, int depth);

static int symbol(opw_indices *an, opw_inst *inst, int other, int depth) {
  if (inst->level < other) other = 0;
  opw_atom atom = {IR_FIELD, inst, .other = other, .level = inst->level,
                   .never_negative = opw_is_never_negative(an->p, inst)};
  const bool size = inst->code == IR_FIELD && inst->integer >= OPW_NO_SLOT;
  atom.rank = size ? 0 : 2 * inst->level + 1 + (other > 0);
  if (inst->code == IR_SELECT && depth) {
    atom.code = IR_SELECT;
    atom.x = poly_of(an, inst->in[1], other, depth - 1);
    atom.y = poly_of(an, inst->in[2], other, depth - 1);
  }
  return intern(an, opw_format(an->p->scope, "%d/%d", inst->id, other), atom);
}

int opw_atom_of(opw_indices *an, opw_inst *inst, int other) {
  return symbol(an, inst, other, DEEPEST);
}

static const opw_name *name_in_slot(const opw_schema *schema, int64_t slot) {
  for (int i = 0; i < schema->name_count; i++) {
    if (schema->names[i].slot == slot) return &schema->names[i];
  }
  return NULL;
}

static opw_poly poly_of_name(opw_indices *an, const opw_name *name) {
  const opw_schema *schema = an->p->schema;
  if (!name || name->kind > OPW_NAME_RUN ||
      (name->kind == OPW_NAME_ATTR && schema->attrs[name - schema->names].kind != OPW_INT &&
       schema->attrs[name - schema->names].kind != OPW_FLAG))
    return OPW_UNKNOWN_POLY;
  if (name->kind == OPW_NAME_LET &&
      opw_always_holds(schema, name->formula.expr->reads & ~(schema->batch | schema->batch_lets))) {
    const opw_poly value = opw_poly_of_rule(an, name->formula.expr);
    if (value.count >= 0) return value;
  }
  if (name->kind == OPW_NAME_ATTR && schema->attrs[name - schema->names].kind == OPW_FLAG)
    return OPW_UNKNOWN_POLY;
  const char *text =
      opw_format(an->p->scope, "a->%s", strcmp(name->text, "...") == 0 ? "opw_dots" : name->text);
  return opw_poly_atom(opw_atom_of(an, opw_emit_field(an->p, OPW_I64, text, name->slot), 0));
}

static bool is_plain_integer(const opw_indices *an, const opw_inst *inst) {
  return opw_is_signed(inst->type) || opw_is_never_negative(an->p, inst);
}

/* Signed arithmetic does not overflow, and an address is the same whether or not 64 bits wrap. */
static opw_poly of_operands(opw_indices *an, opw_inst *inst, opw_poly x, opw_poly y) {
  const bool exact = opw_is_signed(inst->type) || inst->type == OPW_U64;
  const bool plain = is_plain_integer(an, inst->in[0]) && is_plain_integer(an, inst->in[1]);
  int64_t amount = 0;
  const bool fixed = opw_poly_is_constant(&y, &amount) && amount >= 0;
  const bool whole = fixed && opw_is_never_negative(an->p, inst->in[0]);
  const opw_poly power =
      fixed && amount < 31 ? opw_poly_constant(INT64_C(1) << amount) : OPW_UNKNOWN_POLY;
  if (inst->code <= IR_MUL && !exact) return OPW_UNKNOWN_POLY;
  switch (inst->code) {
    case IR_ADD: return rejoined(an, opw_poly_add(x, y));
    case IR_SUB: return opw_poly_sub(x, y);
    case IR_MUL: return opw_poly_mul(x, y);
    case IR_SHL: return opw_width(inst->type) == 8 ? opw_poly_mul(x, power) : OPW_UNKNOWN_POLY;
    case IR_SHR: return whole ? opw_poly_quotient(an, x, power) : OPW_UNKNOWN_POLY;
    case IR_AND:
      return whole && !(amount & (amount + 1)) ? compound(an, IR_REM, x, opw_poly_plus(y, 1))
                                               : OPW_UNKNOWN_POLY;
    case IR_DIV: return plain ? opw_poly_quotient(an, x, y) : OPW_UNKNOWN_POLY;
    case IR_REM:
    case IR_MIN:
    case IR_MAX: return plain ? compound(an, inst->code, x, y) : OPW_UNKNOWN_POLY;
    default: return OPW_UNKNOWN_POLY;
  }
}

static opw_poly work_out(opw_indices *an, opw_inst *inst, int other, int depth) {
  opw_inst *x = inst->in[0];
  if (inst->code == IR_CONSTANT) return opw_poly_constant(inst->integer);
  if (inst->code == IR_FIELD)
    return inst->type == OPW_I64 ? poly_of_name(an, name_in_slot(an->p->schema, inst->integer))
                                 : OPW_UNKNOWN_POLY;
  if (!depth || !x || opw_is_real(x->type) || x->type == OPW_BOOL ||
      (inst->type | x->type) & OPW_AS_STORED)
    return OPW_UNKNOWN_POLY;
  if (inst->code == IR_CONVERT) {
    const bool kept =
        inst->integer || opw_fits_in(x->type, inst->type) || opw_width(inst->type) == 8;
    return kept ? poly_of(an, x, other, depth - 1) : OPW_UNKNOWN_POLY;
  }
  if (inst->code == IR_NEG && opw_is_signed(inst->type))
    return opw_poly_negate(poly_of(an, x, other, depth - 1));
  if (inst->code > IR_MAX) return OPW_UNKNOWN_POLY;
  const opw_poly first = poly_of(an, x, other, depth - 1);
  return of_operands(an, inst, first, poly_of(an, inst->in[1], other, depth - 1));
}

static opw_poly poly_of(opw_indices *an, opw_inst *inst, int other, int depth) {
  opw_scope *scope = an->p->scope;
  if (inst->level < other) other = 0;
  char key[32];
  snprintf(key, sizeof key, "%d/%d", inst->id, other);
  const opw_poly *known = opw_table_get(&an->polys, key);
  if (known) return *known;
  opw_poly *poly = OPW_NEW(scope, opw_poly, 1);
  *poly = work_out(an, inst, other, depth);
  if (poly->count < 0) *poly = opw_poly_atom(symbol(an, inst, other, depth));
  opw_table_put(scope, &an->polys, opw_format(scope, "%s", key), poly);
  return *poly;
}

opw_poly opw_poly_of(opw_indices *an, opw_inst *inst, int other) {
  return poly_of(an, inst, other, DEEPEST);
}

bool opw_always_holds(const opw_schema *schema, opw_name_set reads) {
  opw_name_set sure = 0;
  for (int i = 0; i < schema->input_count; i++)
    sure |= schema->inputs[i].optional || schema->inputs[i].several ? 0 : schema->inputs[i].reads;
  for (int i = 0; i < schema->attr_count; i++)
    sure = schema->attrs[i].optional ? sure & ~opw_only(i) : sure | opw_only(i);
  for (opw_name_set before = 0; before != sure;) {
    before = sure;
    for (opw_name_set rest = schema->lets; rest; rest &= rest - 1) {
      if (!(schema->names[opw_first(rest)].formula.expr->reads & ~sure))
        sure |= opw_only(opw_first(rest));
    }
  }
  /* A kernel may be run on a piece of the batch. */
  return !(reads & (~sure | schema->batch | schema->batch_lets));
}

static bool is_sum_of_sizes(const opw_indices *an, const opw_poly *poly) {
  opw_atom all = {.never_negative = poly->count >= 0};
  opw_text unused = opw_text_new(an->p->scope);
  take_operand(an, &all, poly, &unused);
  return all.never_negative;
}

opw_poly opw_poly_of_rule(opw_indices *an, const opw_expr *rule) {
  if (rule->type != OPW_INT && rule->op != OPW_NAME) return OPW_UNKNOWN_POLY;
  if (rule->op == OPW_CONSTANT) return opw_poly_constant(rule->constant.integer);
  if (rule->op == OPW_NAME) return poly_of_name(an, name_in_slot(an->p->schema, rule->index));
  if (rule->op > OPW_CONSTANT || !rule->left || !rule->right) return OPW_UNKNOWN_POLY;
  const opw_poly x = opw_poly_of_rule(an, rule->left);
  const opw_poly y = opw_poly_of_rule(an, rule->right);
  /* A rule's division rounds down, which is C's way only if nothing is negative. */
  const bool like_c = is_sum_of_sizes(an, &x) && is_sum_of_sizes(an, &y);
  switch (rule->op) {
    case OPW_ADD: return opw_poly_add(x, y);
    case OPW_SUB: return opw_poly_sub(x, y);
    case OPW_MUL: return opw_poly_mul(x, y);
    case OPW_DIV: return like_c ? opw_poly_quotient(an, x, y) : OPW_UNKNOWN_POLY;
    case OPW_MOD: return like_c ? compound(an, IR_REM, x, y) : OPW_UNKNOWN_POLY;
    case OPW_MIN: return compound(an, IR_MIN, x, y);
    case OPW_MAX: return compound(an, IR_MAX, x, y);
    default: return OPW_UNKNOWN_POLY;
  }
}

int opw_level_of_poly(const opw_indices *an, const opw_poly *poly) {
  int level = poly->count < 0 ? OPW_MAX_BLOCK_DEPTH : 0;
  for (const opw_monomial *term = poly->terms; term - poly->terms < poly->count; term++) {
    for (int i = 0; i < term->degree; i++) {
      if (an->atoms[term->atoms[i]]->level > level) level = an->atoms[term->atoms[i]]->level;
    }
  }
  return level;
}

opw_poly opw_elements_from(opw_indices *an, const opw_operand *operand, int first_dim) {
  opw_poly product = operand->has_shape ? opw_poly_constant(1) : OPW_UNKNOWN_POLY;
  for (int i = first_dim; i < operand->dim_count; i++) {
    const opw_dim *dim = &operand->dims[i];
    const bool named = dim->kind == OPW_DIM_NAME || dim->kind == OPW_DIM_RUN;
    product = opw_poly_mul(product, named ? poly_of_name(an, &an->p->schema->names[dim->name])
                                          : opw_poly_of_rule(an, dim->size.expr));
  }
  return product;
}

opw_poly opw_parallel_items(opw_indices *an) {
  const opw_schema *schema = an->p->schema;
  opw_poly product = opw_poly_constant(1);
  for (int i = 0; i < schema->parallel_count; i++)
    product = opw_poly_mul(product, poly_of_name(an, &schema->names[schema->parallel[i]]));
  return product;
}

opw_poly opw_slice_edge(opw_indices *an, int which) {
  return opw_poly_of(
      an,
      opw_emit_field(an->p, OPW_I64, which == OPW_SLICE_BEGIN ? "ctx->begin" : "ctx->end", which),
      0);
}

static opw_inst *emit_atom(opw_copier *copier, const opw_indices *an, const opw_atom *atom) {
  if (atom->inst) return opw_emit_convert(copier->to, OPW_I64, opw_copy_of(copier, atom->inst));
  opw_inst *x = opw_emit_poly(copier, an, &atom->x);
  return opw_emit_binary(copier->to, atom->code, x, opw_emit_poly(copier, an, &atom->y));
}

/* What changes least comes first, so that it is worked out outside the loops. */
opw_inst *opw_emit_poly(opw_copier *copier, const opw_indices *an, const opw_poly *poly) {
  opw_program *p = copier->to;
  opw_inst *sum = opw_emit_integer(p, OPW_I64, 0);
  for (int pass = 0, deepest = opw_level_of_poly(an, poly); pass <= 2 * deepest + 1; pass++) {
    for (const opw_monomial *term = poly->terms; term - poly->terms < poly->count; term++) {
      const opw_poly alone = opw_poly_of_term(*term);
      if (2 * opw_level_of_poly(an, &alone) + (term->factor < 0) != pass) continue;
      opw_inst *product =
          opw_emit_integer(p, OPW_I64, term->factor < 0 ? -term->factor : term->factor);
      for (int i = 0; i < term->degree; i++)
        product =
            opw_emit_binary(p, IR_MUL, product, emit_atom(copier, an, an->atoms[term->atoms[i]]));
      sum = opw_emit_binary(p, term->factor < 0 ? IR_SUB : IR_ADD, sum, product);
    }
  }
  return sum;
}
