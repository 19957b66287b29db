/* Holds our declarations of a host's ABI to its own header. These files only have to compile. */
#ifndef OPW_TESTS_ABI_CHECK_H
#define OPW_TESTS_ABI_CHECK_H

#include <stddef.h>

#define FIELD(type, name) (((type *)0)->name)
#define EQUAL(ours, theirs) \
  _Static_assert((long)(ours) == (long)(theirs), #ours " is not " #theirs);
#define SAME_TYPE(ours, theirs) \
  EQUAL(__builtin_types_compatible_p(__typeof__(ours), __typeof__(theirs)), 1)
#define SAME_PLACE(ours, theirs, name)                \
  EQUAL(offsetof(ours, name), offsetof(theirs, name)) \
  EQUAL(sizeof FIELD(ours, name), sizeof FIELD(theirs, name))

#endif
