#include "check/origin.h"

const char *opw_blame(opw_scope *scope, const opw_origin *origin, opw_ruling ruling) {
  if (ruling == OPW_VECTOR_CODE)
    return opw_format(scope,
                      "; this is opwright's fault, and not that of %s: give %s `as_written: true` "
                      "in ops.yaml, and please report it",
                      origin->file, origin->owner);
  /* The kernel as it is written is built for one level, so it cannot settle this. */
  if (ruling == OPW_LEVELS && origin->as_written)
    return opw_format(scope,
                      "; it is opwright's fault if it goes away when %s has `as_written: true`, "
                      "and otherwise that of %s",
                      origin->owner, origin->file);
  return origin->derived
             ? opw_format(scope, "; the kernel is derived from %s, so look for the cause there",
                          origin->file)
             : "";
}
