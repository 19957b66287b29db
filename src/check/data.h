/* Inputs' values beyond what the fillers give. */
#ifndef OPW_CHECK_DATA_H
#define OPW_CHECK_DATA_H

#include "check/run.h"
#include "schema/match/match.h"

/* In the order of simplicity. */
typedef enum {
  OPW_FILLED,
  OPW_SIGNED,
  OPW_TIES,
  OPW_LARGE,
  OPW_LIMITS,
  OPW_INFINITE,
  OPW_NAN,
  OPW_DATA_COUNT
} opw_data_style;
extern const char *const opw_data_names[OPW_DATA_COUNT];

/* Changes filled inputs in place. False if some now leave the test data that the definition asks
 * for: the kernel must survive those, but no reference has to agree. */
bool opw_restyle(opw_scope *scope, opw_trial_call call, opw_data_style style, uint64_t seed);

/* Whether nothing in the definition says what values the input is to have. */
bool opw_is_free(const opw_schema *schema, int input);

/* The call with `x * factor + offset` for each x of one free real input, which the seed picks.
 * Gives that input's name, or NULL if there is none. */
const char *opw_move_input(opw_scope *scope, opw_trial_call *call, uint64_t seed, double factor,
                           double offset);

typedef struct {
  double relative, absolute;
  bool keeps_ties; /* equal numbers stay equal, and those that take only a few bits stay put */
} opw_nudge;

/* The arguments, with each real number moved by a few units in its last place, or by `least` if
 * that is more. Rounds take turns at sparing what an operator may insist on. */
const opw_value *opw_nudged(opw_scope *scope, opw_trial_call call, opw_nudge least, int round);

static inline bool opw_is_inexact(opw_dtype dtype) {
  return opw_dtype_is_real(dtype) || opw_dtype_is_complex(dtype);
}

/* The gap between 1 and the next number; 0 for an integer type. */
double opw_epsilon(opw_dtype dtype);

/* Of a real or complex type. */
double opw_largest(opw_dtype dtype);

/* A dense tensor's elements. A complex one is two of them. */
typedef struct {
  double *items;
  int64_t count;
} opw_doubles;

opw_doubles opw_doubles_of(opw_scope *scope, const opw_tensor *tensor);
int64_t opw_number_count(const opw_tensor *tensor);
double opw_number_at(const opw_tensor *tensor, int64_t at);
/* The greatest magnitude: 0 if it is empty, and infinite if some number is not finite. */
double opw_magnitude(const opw_tensor *tensor);
void opw_set_number(const opw_tensor *tensor, int64_t at, double value);

/* A tensor of that shape in new memory, with these numbers or else zeros. */
opw_tensor opw_tensor_like(opw_scope *scope, const opw_tensor *model, opw_dtype dtype,
                           const double *numbers);

/* A copy in which the values, and those in their lists, may be replaced. */
opw_value *opw_copy_arguments(opw_scope *scope, opw_trial_call call);

/* What the rule makes of the arguments, or NULL if it refuses them. */
opw_match *opw_match_call(opw_scope *scope, const opw_schema *schema, const opw_value *args);

/* Item `item` of an input among such copies, or NULL if that is no tensor. */
opw_tensor *opw_input_tensor(const opw_value *args, int input, int64_t item);

#endif
