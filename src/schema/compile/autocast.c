#include "schema/compile/autocast.h"

#include "schema/rules/lexer.h"

static const char form[] =
    "autocast: is none, low, f32, widest or like <input>, or a list such as [like cache, low]";

enum { LOW_TYPES = 1U << OPW_F16 | 1U << OPW_BF16, CAST_TYPES = LOW_TYPES | 1U << OPW_F32 };

static bool shares_its_type(const opw_schema *schema, const opw_operand *leader) {
  for (int i = 0; i < schema->input_count && leader->type_variable != OPW_NO_INDEX; i++) {
    const opw_operand *other = &schema->inputs[i];
    if (other != leader && other->type_variable == leader->type_variable) return true;
  }
  return false;
}

static void read_leader(opw_lexer *lexer, opw_schema *schema) {
  const opw_place at = opw_lexer_place(lexer);
  if (lexer->kind != OPW_TOKEN_WORD) opw_lexer_unexpected(lexer, "an input's name");
  const char *name = opw_lexer_take_text(lexer);
  const int input = opw_find_entry(schema->definition->inputs, name);
  if (input == OPW_NO_INDEX) {
    opw_raise(lexer->scope, at, "autocast: follows '%s', which is not an input of %s", name,
              schema->name);
  }
  const opw_operand *leader = &schema->inputs[input];
  if (!(opw_possible_types(schema, leader) & CAST_TYPES) || !shares_its_type(schema, leader)) {
    opw_raise(lexer->scope, at,
              "nothing can follow '%s' under autocast: it must share a type variable that has f16, "
              "bf16 or f32 with another input. To cast nothing, write autocast: none",
              name);
  }
  schema->autocast_leaders |= 1U << input;
}

static bool can_cast_to(const opw_schema *schema, unsigned types) {
  for (int i = 0; i < schema->input_count; i++) {
    const opw_operand *input = &schema->inputs[i];
    if (!input->mut && !input->any && opw_possible_types(schema, input) & types) return true;
  }
  return false;
}

static void read_policy(opw_lexer *lexer, opw_schema *schema) {
  static const struct {
    const char *name, *spelt;
    unsigned types; /* that some input must have, for it to mean anything */
  } policies[] = {
      {"none"}, {"widest"}, {"low", "f16 or bf16", LOW_TYPES}, {"f32", "f32", 1U << OPW_F32}};
  const opw_place at = opw_lexer_place(lexer);
  for (int i = 0; i < OPW_COUNT(policies); i++) {
    const char *name = policies[i].name;
    if (!opw_lexer_accept(lexer, name)) continue;
    if (schema->autocast)
      opw_raise(lexer->scope, at, "autocast: has both %s and %s; keep one", schema->autocast, name);
    if (policies[i].types && !can_cast_to(schema, policies[i].types)) {
      opw_raise(lexer->scope, at, "autocast: %s needs an input that may be %s, and is not mut",
                name, policies[i].spelt);
    }
    schema->autocast = name;
    return;
  }
  opw_lexer_unexpected(lexer, "a policy");
}

void opw_compile_autocast(opw_scope *scope, opw_schema *schema) {
  const opw_entry *entry = &schema->definition->autocast;
  if (!entry->rule) return;
  opw_lexer lexer = opw_lexer_open(scope, entry->rule, entry->rule_at, form);
  const bool listed = opw_lexer_accept(&lexer, "[");
  do {
    (opw_lexer_accept(&lexer, "like") ? read_leader : read_policy)(&lexer, schema);
  } while (opw_lexer_accept(&lexer, ","));
  if (listed) opw_lexer_expect(&lexer, "]");
  opw_lexer_expect_end(&lexer);
}
