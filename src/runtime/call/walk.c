/* Chooses the order and the size of a call's pieces. */
#include <stdlib.h>

#include "runtime/call/pieces.h"
#include "schema/compile/parallel.h"

enum {
  /* Below this, entering the kernel again costs more than copying does. */
  LEAST_IN_PLACE_BYTES = 1024,
  /* A buffer stays in the first cache, unless there is cause to take more items at once. */
  BUFFER_BYTES = 8 << 10,
  LARGEST_BUFFER_BYTES = 256 << 10,
};

/* With more parallel axes than batch axes, two slices may share an item. Neither may then write it
 * through a buffer, which no dense operand that starts with the batch axes needs. */
static bool starts_with_the_batch(const opw_schema *schema, const opw_operand *operand) {
  int position = 0;
  bool others = false;
  for (const opw_dim *dim = operand->dims; dim < operand->dims + operand->dim_count; dim++) {
    const bool named = dim->kind == OPW_DIM_NAME || dim->kind == OPW_DIM_RUN;
    if (!named || !(schema->batch & opw_only(dim->name))) {
      others = true;
      continue;
    }
    while (position < schema->batch_count && schema->parallel[position] != dim->name) position++;
    if (others || position == schema->batch_count) return false;
  }
  return true;
}

static bool may_share_items(const opw_invocation *call, const opw_operand *input) {
  const opw_schema *schema = call->schema;
  for (int i = 0; i < schema->input_count + schema->output_count; i++) {
    const opw_operand *operand = opw_operand_of(schema, i);
    const bool shared = i < schema->input_count ? operand->mut : !operand->summed;
    if (shared && !operand->strided && !starts_with_the_batch(schema, operand)) return false;
  }
  return !input->mut;
}

bool opw_comes_in_pieces(const opw_invocation *call, const opw_operand *input,
                         const opw_tensor *tensor) {
  const opw_schema *schema = call->schema;
  int axes[OPW_MAX_RANK];
  return schema->takes_views && call->extent && !call->host->stream && !call->host->launcher &&
         !call->op->descriptor.pack_params &&
         opw_batch_axes_before(&call->match, schema->batch_count) <= OPW_MAX_RANK &&
         opw_locate_batch(&call->match, input, tensor->rank, axes) &&
         (schema->batch_count == schema->parallel_count || may_share_items(call, input));
}

static void read_sizes(const opw_invocation *call, opw_walk *walk) {
  const opw_schema *schema = call->schema;
  int64_t items = 1;
  for (int i = 0; i < schema->batch_count; i++) {
    const opw_name *name = &schema->names[schema->parallel[i]];
    const opw_slot *slots = &call->match.slots[name->slot];
    const bool run = name->kind == OPW_NAME_RUN;
    const int64_t *sizes = run ? slots[1].pointer : &slots[0].integer;
    for (int64_t j = 0; j < (run ? slots[2].integer : 1); j++) {
      if (sizes[j] > 1) walk->levels[walk->level_count++] = walk->axis_count;
      walk->sizes[walk->axis_count++] = sizes[j];
    }
    items *= slots[0].integer;
  }
  walk->inner = call->extent / items;
}

/* A tensor that has no batch axis is the same in every piece, and only counts in `shared_bytes`. */
static opw_status add_member(opw_invocation *call, opw_walk *walk, opw_member member,
                             double *shared_bytes) {
  const opw_tensor *tensor = opw_tensor_at(call, member.position);
  member.rank = tensor->rank;
  member.axes = opw_borrow(call, member.rank, sizeof *member.axes);
  member.strides = opw_borrow(call, member.rank + walk->axis_count, sizeof *member.strides);
  if (!member.axes || !member.strides) return OPW_NO_MEMORY;
  if (!opw_locate_batch(&call->match, member.operand, member.rank, member.axes)) {
    *shared_bytes += (double)opw_bytes_of(tensor);
    return OPW_OK;
  }
  member.steps = member.strides + member.rank;
  member.element_bytes = member.item_bytes =
      opw_dtypes[member.operand->summed ? opw_dtypes[tensor->dtype].acc : tensor->dtype].size;
  opw_dense_strides(member.rank, tensor->shape, member.strides);
  for (int i = 0; i < member.rank; i++) {
    if (tensor->strides && tensor->shape[i] > 1) member.strides[i] = tensor->strides[i];
    if (member.axes[i] == OPW_NO_INDEX) member.item_bytes *= tensor->shape[i];
  }
  for (int i = 0; i < walk->axis_count; i++) member.steps[i] = 0;
  for (int i = 0; i < member.rank && member.item_bytes; i++) {
    if (member.axes[i] != OPW_NO_INDEX)
      member.steps[member.axes[i]] = member.strides[i] * member.element_bytes;
  }
  walk->members[walk->member_count++] = member;
  return OPW_OK;
}

static opw_status add_members(opw_invocation *call, opw_walk *walk, double *shared_bytes) {
  const opw_schema *schema = call->schema;
  walk->members = opw_borrow(call, call->input_count + call->output_count, sizeof *walk->members);
  if (!walk->members) return OPW_NO_MEMORY;
  for (int slot = 0, position = 0; slot < schema->input_count + schema->output_count; slot++) {
    const opw_operand *operand = opw_operand_of(schema, slot);
    const bool input = slot < schema->input_count;
    const int count =
        input ? opw_input_width(call, slot) : opw_output_width(call, slot - schema->input_count);
    for (int item = 0; item < count; item++, position++) {
      if (operand->any ||
          (input ? !call->inputs[position].kind : !opw_tensor_at(call, position)->data))
        continue;
      OPW_TRY(add_member(call, walk, (opw_member){operand, slot, item, position}, shared_bytes));
    }
  }
  return OPW_OK;
}

/* Outputs that took an input's order are written in that order. */
static void follow_outputs(const opw_invocation *call, opw_walk *walk) {
  const opw_member *last = &walk->members[walk->member_count - 1];
  if (last->position < call->input_count || !opw_tensor_at(call, last->position)->strides) return;
  for (int i = 1; i < walk->level_count; i++) {
    const int axis = walk->levels[i];
    int j = i;
    for (; j && last->steps[walk->levels[j - 1]] < last->steps[axis]; j--)
      walk->levels[j] = walk->levels[j - 1];
    walk->levels[j] = axis;
  }
}

static bool has_axis(const opw_member *member, int axis) {
  for (int i = 0; i < member->rank; i++) {
    if (member->axes[i] == axis) return true;
  }
  return false;
}

static bool step_as_one(const opw_walk *walk, int outer, int inner) {
  for (const opw_member *m = walk->members; m < walk->members + walk->member_count; m++) {
    if (has_axis(m, outer) != has_axis(m, inner)) return false;
    if (m->steps[outer] != m->steps[inner] * walk->sizes[inner]) return false;
  }
  return true;
}

static void fold(opw_walk *walk) {
  int count = 0;
  for (int i = 0; i < walk->level_count; i++) {
    const int axis = walk->levels[i];
    if (count && step_as_one(walk, walk->levels[count - 1], axis)) {
      const int outer = walk->levels[--count];
      walk->sizes[axis] *= walk->sizes[outer];
      walk->sizes[outer] = 1;
    }
    walk->levels[count++] = axis;
  }
  if (!count) walk->levels[count++] = 0; /* a single item */
  walk->level_count = count;
  walk->below[count] = 1;
  while (count--) walk->below[count] = walk->below[count + 1] * walk->sizes[walk->levels[count]];
}

void opw_box_at(const opw_walk *walk, int level, int64_t count, int64_t *out_box) {
  for (int i = 0; i < walk->axis_count; i++) out_box[i] = walk->sizes[i];
  for (int i = 0; i <= level; i++) out_box[walk->levels[i]] = i < level ? 1 : count;
}

bool opw_piece_of(const opw_invocation *call, const opw_member *member, const int64_t *box,
                  int64_t *shape, opw_tensor *out_piece) {
  const opw_tensor *whole = opw_tensor_at(call, member->position);
  for (int i = 0; i < member->rank; i++)
    shape[i] = member->axes[i] == OPW_NO_INDEX ? whole->shape[i] : box[member->axes[i]];
  *out_piece = (opw_tensor){NULL, shape, member->strides, member->rank, whole->dtype};
  if (member->item_bytes && !opw_is_dense(out_piece))
    return member->operand->strided &&
           opw_rule_steps(&call->match, member->operand, out_piece, NULL);
  out_piece->strides = NULL;
  return true;
}

static bool lies_ready(const opw_invocation *call, const opw_walk *walk, int level, int64_t count) {
  int64_t box[OPW_MAX_RANK];
  int64_t shape[OPW_MAX_RANK];
  opw_tensor piece;
  opw_box_at(walk, level, count, box);
  for (const opw_member *m = walk->members; m < walk->members + walk->member_count; m++) {
    if (!opw_piece_of(call, m, box, shape, &piece)) return false;
  }
  return true;
}

/* The most items that need no buffer; 0 if even one does. */
static int64_t items_in_place(const opw_invocation *call, const opw_walk *walk) {
  for (int level = 0; level < walk->level_count; level++) {
    const int64_t size = walk->sizes[walk->levels[level]];
    if (lies_ready(call, walk, level, size < 2 ? size : 2)) return walk->below[level];
  }
  return lies_ready(call, walk, walk->level_count - 1, 1);
}

/* A transposed member shares each cache line among several steps of an outer level. */
static double items_for_whole_lines(const opw_walk *walk) {
  double items = 1;
  for (const opw_member *m = walk->members; m < walk->members + walk->member_count; m++) {
    for (int level = 0; level < walk->level_count; level++) {
      const int64_t step = llabs(m->steps[walk->levels[level]]);
      if (!step || step >= OPW_CACHE_LINE) continue;
      const double wanted = (double)walk->below[level + 1] * OPW_CACHE_LINE / (double)step;
      if (wanted > items) items = wanted;
    }
  }
  return items;
}

/* A kernel may read all the shared operands each time that it is entered, so large ones call for
 * large pieces. */
static void size_pieces(const opw_invocation *call, opw_walk *walk, double shared_bytes) {
  double widest = 1;
  double total = 0;
  for (const opw_member *m = walk->members; m < walk->members + walk->member_count; m++) {
    if ((double)m->item_bytes > widest) widest = (double)m->item_bytes;
    total += (double)m->item_bytes;
  }
  double items = (shared_bytes > BUFFER_BYTES ? shared_bytes : BUFFER_BYTES) / widest;
  if (items_for_whole_lines(walk) > items) items = items_for_whole_lines(walk);
  if (items > LARGEST_BUFFER_BYTES / widest) items = LARGEST_BUFFER_BYTES / widest;
  walk->most_buffered = items < 1 ? 1 : (int64_t)items;
  const int64_t in_place = items_in_place(call, walk);
  const double bytes = (double)in_place * total;
  const bool pays = bytes >= LEAST_IN_PLACE_BYTES && 4 * bytes >= shared_bytes;
  walk->most_in_place = pays || in_place > walk->most_buffered ? in_place : walk->most_buffered;
}

opw_status opw_plan_walk(opw_invocation *call, opw_walk *out) {
  double shared_bytes = 0;
  out->member_count = out->axis_count = out->level_count = 0;
  read_sizes(call, out);
  OPW_TRY(add_members(call, out, &shared_bytes));
  follow_outputs(call, out);
  fold(out);
  size_pieces(call, out, shared_bytes);
  return OPW_OK;
}
