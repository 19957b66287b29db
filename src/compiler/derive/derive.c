#include "compiler/derive/derive.h"

#include "compiler/analyse/privacy.h"
#include "compiler/derive/steps.h"
#include "compiler/write/write.h"

/* What the kernel could do is not in its text. */
static void check_derivable(const opw_program *p) {
  const opw_definition *definition = p->schema->definition;
  if (p->schema->enforces_in_place)
    opw_raise(p->scope, definition->grad.rule_at,
              "no derivative is made for an output that starts as an input; use `allow` under "
              "in_place:, or write the gradient as an operator");
}

/* A derived kernel does not have the forward outputs. */
static void check_no_output_is_left(opw_program *p) {
  const opw_insts all = opw_flatten(p->scope, p->body);
  OPW_EACH(inst, &all) {
    const opw_operand *operand = inst->uses && inst->code == IR_PRESENT && inst->in[0]->group
                                     ? opw_operand_behind(p, inst->in[0])
                                     : NULL;
    if (operand && !opw_has_reals(p->schema, operand))
      opw_raise(p->scope, inst->at,
                "a real result depends on whether %s is there; test its condition instead",
                operand->entry->name);
  }
}

static const char *file_for(opw_program *p, const char *name) {
  opw_text text = opw_text_new(p->scope);
  opw_text_add(&text, "// Derived by opwright from the kernel of %s.\n", p->schema->name);
  opw_text_add(&text, "#include \"%s.h\"\n\n#include <tgmath.h>\n", name);
  /* <tgmath.h> takes these two names, which C lets a program have back. */
  static const char *const taken[] = {"I", "complex"};
  const opw_definition *definition = p->schema->definition;
  for (int i = 0; i < OPW_COUNT(taken); i++) {
    if (opw_find_name(p->schema, taken[i]) != OPW_NO_INDEX ||
        opw_find_entry(definition->types, taken[i]) != OPW_NO_INDEX ||
        opw_find_entry(definition->inputs, taken[i]) != OPW_NO_INDEX)
      opw_text_add(&text, "#undef %s\n", taken[i]);
  }
  opw_text_add(&text, "\nOPW_KERNEL(%s) {\n%s}\n", name, opw_write_plain(p));
  return text.chars;
}

opw_derivative opw_derive(opw_program *p, opw_link link) {
  /* This comes first for its refusals, which are the plainest. */
  const char *name = opw_define_derived(p->scope, p->schema, link, false, 0).name;
  check_derivable(p);
  p = opw_move_scratch_inward(opw_settle(p));
  p = opw_derive_extremes(opw_hold_outputs(p, link));
  uint32_t summed = 0;
  if (link == OPW_GRAD) {
    p = opw_regroup(opw_exchange_loops(opw_reverse(p)));
    opw_raise_refusals(p);
    p = opw_regroup(opw_place_gradients(p, &summed));
  } else {
    p = opw_regroup(opw_forward(p));
    opw_raise_refusals(p);
  }
  check_no_output_is_left(p);
  return (opw_derivative){file_for(p, name), p->sliced, summed};
}
