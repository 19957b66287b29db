/* Strided views: copying between them, and whether they share memory. */
#ifndef OPW_RUNTIME_CALL_LAYOUT_H
#define OPW_RUNTIME_CALL_LAYOUT_H

#include "base/value.h"

/* Copies the elements of `to`'s shape. `from` has the same type and rank, and may be larger. */
void opw_tensor_copy(const opw_tensor *to, const opw_tensor *from);

typedef struct {
  intptr_t start, length;
} opw_span;

/* From the first byte to the last of a tensor that is not empty. */
opw_span opw_span_of(const opw_tensor *tensor);

/* Whether a tensor that is not empty is dense in some order of its axes. */
bool opw_is_permuted(const opw_tensor *tensor);

/* False only if no byte is in both. Slices that interleave, such as the q and k of one packed
 * tensor, are seen to be apart; stranger interleavings count as shared. */
bool opw_may_overlap(const opw_tensor *a, const opw_tensor *b);

/* False only if every element has an address of its own. */
bool opw_may_repeat(const opw_tensor *tensor);

#endif
