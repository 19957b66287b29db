/* Valid calls of an operator, made from its rule alone. */
#ifndef OPW_SAMPLING_SAMPLE_H
#define OPW_SAMPLING_SAMPLE_H

#include "opwright/execute.h"
#include "runtime/call/op.h"

/* What to do with the names that are not pinned. Conditions overrule it. */
typedef enum {
  OPW_PLAIN,  /* axes of 8, runs of one axis, default attributes, every input */
  OPW_ONES,   /* the same with axes of 1 */
  OPW_SMALL,  /* axes of 1 to 7; from here on, the rest is drawn too */
  OPW_EMPTY,  /* and one axis of 0 */
  OPW_VECTOR, /* and one or two axes around a multiple of a vector's width */
} opw_sizing;

typedef struct {
  int variant;
  /* NAME=VALUE, for a type variable (T=f32), an axis or a let (D=4096), a run (rows=64 or
   * rows=[8,8]), an attribute (eps=1e-5, pad=[1,2], mode=mean), or something optional (bias=absent,
   * bias=given). */
  opw_words pins;
  uint64_t seed; /* with an even one, no input is broadcast */
  opw_sizing sizing;
  /* If not 0, axes are doubled for as long as the call's `work` stays within this. */
  int64_t work;
} opw_wish;

typedef struct {
  const opw_op *op;
  int variant;
  uint64_t seed;
  opw_words pins;  /* of every name: with the seed, they make this sample again */
  opw_value *args; /* the inputs and then the attributes, as opw_call takes them */
  int64_t work;    /* the elements of all inputs and outputs, or flops / 64 if that is more */
} opw_sample;

/* Why the operator has no samples at all, or NULL. */
const char *opw_why_unsampled(const opw_schema *schema);

/* Whether the name is a size that a call's inputs choose, and not a count of them. */
bool opw_is_free_axis(const opw_schema *schema, int name);

/* Whether a pin of this name means something to the operator. */
bool opw_can_pin(const opw_schema *schema, const char *name);

/* Finds shapes and attributes, and runs none of the library's code. The inputs have no data yet.
 * False, with the reason in `why`, if it finds none. A pin that makes no sense raises. */
bool opw_draw_sample(opw_scope *scope, const opw_op *op, const opw_wish *wish, opw_sample *out,
                     opw_error *why);

/* Gives the inputs data by opw_fill, which the scope holds. False if the operator refuses it. */
bool opw_fill_sample(opw_scope *scope, opw_sample *sample, opw_error *why);

/* Both, with further seeds if need be. Raises if there is no valid call. */
opw_sample opw_make_sample(opw_scope *scope, const opw_op *op, const opw_wish *wish);

/* The sample as opw_execute and opw_infer_cost take it. */
opw_request opw_sample_request(opw_scope *scope, const opw_sample *sample);

/* "x: f32[2, 3], bias: absent, eps=0.5" */
char *opw_describe_arguments(opw_scope *scope, const opw_schema *schema, const opw_value *args);

#endif
