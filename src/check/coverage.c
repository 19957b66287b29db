#include "check/coverage.h"

#include <ctype.h>
#include <string.h>

/* Fewer may all have had data outside the function's domain. */
enum { TELLING_CASES = 6 };

static opw_share *share_of(opw_scope *scope, opw_coverage *coverage, const char *pin) {
  for (int i = 0; i < coverage->share_count; i++) {
    if (strcmp(coverage->shares[i].pin, pin) == 0) return &coverage->shares[i];
  }
  opw_share *share = OPW_PUSH(scope, coverage->shares, coverage->share_count);
  *share = (opw_share){pin};
  return share;
}

static void count(opw_share *share, const char *exception) {
  ++*(exception ? &share->raised : &share->compared);
  if (exception) share->exception = exception;
}

void opw_cover(opw_scope *scope, opw_coverage *coverage, const opw_case *tried,
               const opw_verdict *verdict) {
  const char *exception =
      verdict->compared ? NULL : opw_format(scope, "%s", verdict->declined.message);
  if (exception && !*exception) return;
  if (exception && opw_is_among(opw_copy(scope, exception, strcspn(exception, ":")),
                                "NameError UnboundLocalError ImportError ModuleNotFoundError"))
    coverage->mistake = exception;
  /* Python raises where C gives NaN, or wraps. */
  if (exception && tried->data >= OPW_LIMITS && coverage->all.compared) return;
  count(&coverage->all, exception);
  /* A word chooses a path through the kernel: a type, a mode, a flag, or an input's presence. */
  for (int i = 0; i < tried->sample.pins.count; i++) {
    const char *pin = tried->sample.pins.items[i];
    if (isalpha((unsigned char)strchr(pin, '=')[1]))
      count(share_of(scope, coverage, pin), exception);
  }
}

const char *opw_coverage_fault(opw_scope *scope, const opw_coverage *coverage) {
  static const char advice[] = "mend it, or return NotImplemented for what it does not define";
  const opw_share *all = &coverage->all;
  if (all->raised && !all->compared)
    return opw_format(scope, "reference.py fails in every case; the last with %s", all->exception);
  if (coverage->mistake) return opw_format(scope, "reference.py fails with %s", coverage->mistake);
  for (int i = 0; i < coverage->share_count; i++) {
    const opw_share *share = &coverage->shares[i];
    if (share->raised >= TELLING_CASES && !share->compared)
      return opw_format(scope, "reference.py fails in every case with %s, the last with %s; %s",
                        share->pin, share->exception, advice);
  }
  if (all->raised <= 3 * all->compared) return NULL;
  return opw_format(scope, "reference.py fails in %d of %d cases, the last with %s; %s",
                    all->raised, all->raised + all->compared, all->exception, advice);
}
