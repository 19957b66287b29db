/* What other formats call our element types, attribute types and memory formats. */
#ifndef OPW_DEFINITIONS_SPELLINGS_H
#define OPW_DEFINITIONS_SPELLINGS_H

#include "base/text.h"

/* NULL where a format lacks the type. */
typedef struct {
  const char *ours, *ir, *tensorflow, *ge, *ini, *mindspore, *torch;
  int ge_number, torch_number;
  const char *others; /* further spellings that are read */
} opw_type_spelling;

/* Takes any format's spelling, in any case. NULL if there is no such type. */
const opw_type_spelling *opw_spell_type(const char *word);
const opw_type_spelling *opw_torch_type(int64_t number);

/* Our names for a type, or for a group such as numbertype. Raises if the word is neither. */
opw_words opw_read_types(opw_scope *scope, const char *word, bool of_tensorflow, opw_place at);

typedef struct {
  const char *ours, *ir, *tensorflow, *ge, *ini, *checker, *torch;
} opw_attr_spelling;

/* Takes any format's spelling, in any case. NULL if there is no such type. */
const opw_attr_spelling *opw_spell_attr_type(opw_scope *scope, const char *word);

/* Ascend's spelling of a memory format, from that or MindSpore's. NULL if it has no such format. */
const char *opw_spell_format(opw_scope *scope, const char *word);
const char *opw_mindspore_format(const char *format);

#endif
