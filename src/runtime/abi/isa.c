#include "runtime/abi/isa.h"

#include <stdlib.h>
#include <strings.h>

#include "base/text.h"

#ifdef __x86_64__
#include <cpuid.h>

const opw_isa opw_isas[] = {
    {"baseline", "-march=x86-64"}, {"v3", "-march=x86-64-v3"}, {"v4", "-march=x86-64-v4"}};

static bool has_ecx_bits(unsigned leaf, unsigned bits) {
  unsigned ecx = 0;
  unsigned unused = 0;
  return __get_cpuid(leaf, &unused, &unused, &ecx, &unused) && (ecx & bits) == bits;
}

/* The builtin also asks whether the system saves the wide registers. It lacks three features. */
static int best_level(void) {
  __builtin_cpu_init();
  const bool v3 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                  __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
                  has_ecx_bits(1, bit_F16C | bit_MOVBE) && has_ecx_bits(0x80000001, bit_LZCNT);
  const bool v4 = v3 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512vl");
  return v3 + v4;
}
#else
const opw_isa opw_isas[] = {{"baseline", NULL}};

static int best_level(void) { return 0; }
#endif

int opw_isa_choose(opw_scope *scope) {
  static const char *const names[] = {"baseline", "v3", "v4"};
  const int best = best_level();
  const char *wanted = getenv("OPWRIGHT_ISA");
  if (!wanted || !*wanted) return best;
  for (int level = 0; level < OPW_COUNT(names); level++) {
    if (strcasecmp(wanted, names[level]) == 0) return level < best ? level : best;
  }
  opw_raise(scope, OPW_NOWHERE, "OPWRIGHT_ISA is '%.40s'%s", wanted,
            opw_suggest(scope, wanted, OPW_WORDS(names)));
}
