#include "schema/compile/nodes.h"
#include "schema/rules/lexer.h"

/* A number is a position in the node. A name is an operand's, if nothing variadic comes before it.
 */
static int parse_position(opw_lexer *lexer, const opw_schema *schema, opw_side side,
                          bool *several) {
  const opw_place at = opw_lexer_place(lexer);
  if (lexer->kind != OPW_TOKEN_WORD) {
    const int64_t position = opw_lexer_take_int(lexer, false);
    if (position >= schema->counts.ranges[side].max) {
      opw_raise(lexer->scope, at, "there is no operand at this position; they count from 0");
    }
    *several = false;
    return (int)position;
  }
  const opw_entries entries =
      side == OPW_INPUTS ? schema->definition->inputs : schema->definition->outputs;
  const opw_operand *operands = side == OPW_INPUTS ? schema->inputs : schema->outputs;
  const char *name = opw_lexer_take_text(lexer);
  const int position = opw_find_entry(entries, name);
  if (position == OPW_NO_INDEX) {
    opw_raise(lexer->scope, at, "'%s' is not an %s%s", name,
              side == OPW_INPUTS ? "input" : "output",
              opw_suggest(lexer->scope, name, opw_entry_names(lexer->scope, entries)));
  }
  for (int i = 0; i < position; i++) {
    if (!operands[i].several) continue;
    opw_raise(lexer->scope, at, "'%s' follows a variadic operand, so it has no fixed position",
              name);
  }
  *several &= operands[position].several && position + 1 == entries.count;
  return position;
}

void opw_compile_in_place(opw_scope *scope, opw_schema *schema) {
  const opw_entries rules = schema->definition->in_place;
  schema->pairs = OPW_NEW(scope, opw_pair, schema->pair_count = rules.count);
  schema->enforces_in_place = schema->definition->callbacks.enforces_in_place;
  for (int i = 0; i < rules.count; i++) {
    opw_lexer lexer =
        opw_lexer_open(scope, rules.items[i].rule, rules.items[i].rule_at,
                       "write allow or enforce, and then x -> y, 0 -> 1 or one_to_one");
    opw_pair *pair = &schema->pairs[i];
    pair->enforced = opw_lexer_accept(&lexer, "enforce");
    if (!pair->enforced) opw_lexer_expect(&lexer, "allow");
    pair->onward = true;
    if (!opw_lexer_accept(&lexer, "one_to_one")) {
      pair->input = parse_position(&lexer, schema, OPW_INPUTS, &pair->onward);
      opw_lexer_expect(&lexer, "->");
      pair->output = parse_position(&lexer, schema, OPW_OUTPUTS, &pair->onward);
    }
    opw_lexer_expect_end(&lexer);
    schema->enforces_in_place |= pair->enforced;
  }
}

opw_sharing opw_sharing_of(const opw_schema *schema, int input, int output) {
  const opw_callbacks *callbacks = &schema->definition->callbacks;
  if (callbacks->enforces_in_place && callbacks->enforces_in_place(input, output))
    return OPW_ENFORCED;
  bool allowed = callbacks->allows_in_place && callbacks->allows_in_place(input, output);
  for (const opw_pair *pair = schema->pairs; pair < schema->pairs + schema->pair_count; pair++) {
    const int beyond = input - pair->input;
    if (beyond != output - pair->output || beyond < 0 || (beyond && !pair->onward)) continue;
    if (pair->enforced) return OPW_ENFORCED;
    allowed = true;
  }
  return allowed ? OPW_ALLOWED : OPW_APART;
}
