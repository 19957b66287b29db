/* Draws values for names. */
#include "sampling/draft.h"

#include <math.h>
#include <string.h>

#include "sampling/random.h"

opw_kind opw_item_kind(const opw_schema *schema, int name) {
  const opw_kind kind = name < schema->attr_count ? schema->attrs[name].kind : OPW_INT;
  return kind == OPW_INTS ? OPW_INT : kind == OPW_FLOATS ? OPW_FLOAT : kind;
}

bool opw_is_list(const opw_schema *schema, int name) {
  return schema->names[name].list_slot != OPW_NO_INDEX;
}

int opw_drawn_count(const opw_draft *draft, int name) {
  const opw_schema *schema = draft->schema;
  if (schema->names[name].kind != OPW_NAME_ITEMS) return draft->names[name].count;
  int64_t longest = 0;
  for (uint32_t rest = schema->names[name].lists; rest; rest &= rest - 1) {
    const int counter = opw_first(schema->inputs[__builtin_ctz(rest)].count.expr->reads);
    const int64_t length = draft->names[counter].items[0].integer;
    if (length > longest) longest = length;
  }
  return longest < OPW_MOST_DRAWN_ITEMS ? (int)longest : OPW_MOST_DRAWN_ITEMS;
}

bool opw_counts_a_side_list(const opw_schema *schema, int name) {
  return schema->input_counts & opw_only(name) && name != opw_first(schema->input_counts);
}

opw_value opw_drawn_attribute(const opw_draft *draft, int attr) {
  const opw_drawn *drawn = &draft->names[attr];
  const opw_kind kind = draft->schema->attrs[attr].kind;
  if (drawn->count == OPW_NO_INDEX || kind == OPW_GRAPH) return (opw_value){OPW_NONE};
  if (kind == OPW_TENSOR) return opw_dense(OPW_F32, 0, NULL, NULL);
  if (kind == OPW_STRING) return opw_string(drawn->items[0].pointer);
  if (opw_is_list(draft->schema, attr))
    return (opw_value){kind, .list = {{drawn->items}, drawn->count}};
  return (opw_value){kind, .integer = drawn->items[0].integer};
}

opw_name_set opw_absent_axes(const opw_draft *draft) {
  const opw_schema *schema = draft->schema;
  opw_name_set present = 0;
  for (int i = 0; i < schema->input_count; i++) {
    if (!(draft->absent_inputs >> i & 1)) present |= schema->inputs[i].reads;
  }
  for (int i = schema->step_count - 1; i >= 0; i--) {
    const opw_step *step = &schema->steps[i];
    if (step->kind == OPW_STEP_LET && present & opw_only(step->owner)) present |= step->reads;
  }
  return schema->sizes & ~(present | schema->lets | schema->input_counts | schema->chosen);
}

static void take_default(opw_drawn *drawn, const opw_value *value) {
  drawn->count = 1;
  if (value->kind == OPW_INTS || value->kind == OPW_FLOATS) {
    drawn->count = (int)fmin((double)value->list.count, OPW_MOST_DRAWN_ITEMS);
    if (drawn->count)
      memcpy(drawn->items, value->list.items, (size_t)drawn->count * sizeof(opw_slot));
  } else if (value->kind == OPW_STRING) {
    drawn->items[0].pointer = value->list.text;
  } else {
    drawn->items[0].integer = value->integer;
  }
}

/* A float keeps its default's sign, since few operators mean anything by a negative eps. */
static opw_slot vary(const opw_attr *attr, opw_kind kind, opw_slot usual, uint64_t *random) {
  static const int64_t integers[] = {1, 1, 2, 2, 2, 3, 3, 4, 5, 7, 0, -1};
  static const double reals[] = {0.125, 0.25, 0.3, 0.5, 0.75, 1, 1.5, 2.5};
  static const double factors[] = {0.25, 0.5, 2, 3};
  static const opw_dtype dtypes[] = {OPW_F32, OPW_F64, OPW_I32, OPW_I64};
  switch (kind) {
    case OPW_INT: return (opw_slot){OPW_RANDOM_ITEM(random, integers)};
    case OPW_FLAG: return (opw_slot){opw_one_in(random, 2)};
    case OPW_DTYPE: return (opw_slot){OPW_RANDOM_ITEM(random, dtypes)};
    case OPW_FLOAT:
      if (isnormal(usual.real) && opw_one_in(random, 2))
        return (opw_slot){.real = usual.real * OPW_RANDOM_ITEM(random, factors)};
      return (opw_slot){.real = copysign(OPW_RANDOM_ITEM(random, reals), usual.real)};
    case OPW_STRING:
      if (!attr->choices.count) return usual;
      return (opw_slot){.pointer =
                            attr->choices.items[opw_random_below(random, attr->choices.count)]};
    default: return usual;
  }
}

static opw_slot plain_item(const opw_attr *attr, opw_kind kind, int position) {
  if (kind == OPW_FLOAT) return (opw_slot){.real = 0.5 + position};
  if (kind == OPW_STRING)
    return (opw_slot){.pointer = attr->choices.count ? attr->choices.items[0] : "a"};
  return (opw_slot){kind == OPW_INT ? 2 : kind == OPW_DTYPE ? OPW_F32 : 0};
}

static bool has_condition(const opw_schema *schema, int name) {
  for (const opw_step *step = schema->steps; step < schema->steps + schema->step_count; step++) {
    if (step->kind == OPW_STEP_REQUIRE && step->reads & opw_only(name)) return true;
  }
  return false;
}

static void draw_attribute(opw_draft *draft, int name, bool varied, uint64_t *random) {
  const opw_attr *attr = &draft->schema->attrs[name];
  const opw_kind kind = opw_item_kind(draft->schema, name);
  opw_drawn *drawn = &draft->names[name];
  for (int i = 0; i < OPW_MOST_DRAWN_ITEMS; i++) drawn->items[i] = plain_item(attr, kind, i);
  drawn->count = !opw_is_list(draft->schema, name) ? 1
                 : attr->length == OPW_NO_INDEX
                     ? 2
                     : (int)fmin((double)attr->length, OPW_MOST_DRAWN_ITEMS);
  if (attr->fallback.kind) take_default(drawn, &attr->fallback);
  if (attr->optional && !attr->fallback.kind && (!varied || opw_one_in(random, 3))) {
    drawn->count = OPW_NO_INDEX;
  } else if (varied && !(attr->fallback.kind && opw_one_in(random, 3))) {
    if (opw_is_list(draft->schema, name) && attr->length == OPW_NO_INDEX && opw_one_in(random, 2))
      drawn->count = (int)opw_random_below(random, 5);
    for (int i = 0; i < drawn->count; i++)
      drawn->items[i] = vary(attr, kind, drawn->items[i], random);
    /* Zero often means "off", and as often nothing at all: a condition says which. */
    if (attr->kind == OPW_FLOAT && has_condition(draft->schema, name) && opw_one_in(random, 6))
      drawn->items[0].real = 0;
  }
}

void opw_draw_name(opw_draft *draft, int name, opw_sizing sizing, uint64_t *random) {
  static const int ranks[] = {0, 1, 1, 1, 2, 2, 3};
  static const int64_t sizes[] = {1, 2, 2, 3, 3, 4, 5, 6, 7};
  const opw_schema *schema = draft->schema;
  const bool varied = sizing >= OPW_SMALL;
  if (name < schema->attr_count) {
    draw_attribute(draft, name, varied, random);
    return;
  }
  opw_drawn *drawn = &draft->names[name];
  drawn->count =
      varied && schema->names[name].kind == OPW_NAME_RUN ? OPW_RANDOM_ITEM(random, ranks) : 1;
  const int64_t plain = sizing == OPW_ONES ? 1 : schema->input_counts & opw_only(name) ? 2 : 8;
  for (int i = 0; i < OPW_MOST_DRAWN_ITEMS; i++)
    drawn->items[i].integer = varied ? OPW_RANDOM_ITEM(random, sizes) : plain;
  if (varied && opw_counts_a_side_list(schema, name) && opw_one_in(random, 3))
    drawn->items[0].integer = 0;
}
