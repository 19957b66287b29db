/* Values of any kind, in hosts that carry only tensors.
 *
 * Each value is the tensor of opw_as_tensor, and a text has a letter for each: t tensor, i int,
 * f float, b bool, s str, I int[], F float[]. With no tensor, n is nothing, and [ and ] enclose a
 * list. Saved models hold these texts. */
#ifndef OPW_RUNTIME_CALL_KINDS_H
#define OPW_RUNTIME_CALL_KINDS_H

#include "base/scope.h"
#include "base/value.h"

/* The attribute of a node that holds the text. */
#define OPW_KINDS_ATTRIBUTE "opw_kinds"
#define OPW_KIND_LETTERS "ntifbsIF["
enum { OPW_LIST_END = ']' };

static inline char opw_kind_letter(opw_kind kind) { return OPW_KIND_LETTERS[kind]; }

/* The list that a list of tensors stands for. From a tensor with no data, an int is -1, a float
 * NaN, a bool false, and the items of a text or a list NULL. */
opw_value opw_from_tensors(opw_scope *scope, const char *kinds, opw_value tensors);

#endif
