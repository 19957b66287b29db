#include "bench/loops.h"

#include "opwright/vector.h"

/* Each multiply-add waits for the last of its chain, so there are as many chains as registers. */
#ifdef __x86_64__
enum { CHAINS = 14 };
#define IN_REGISTER(v) __asm__ volatile("" : "+x"(v))
#define FOR(features) __attribute__((target(features)))
#else
enum { CHAINS = 28 };
#define IN_REGISTER(v) __asm__ volatile("" : "+w"(v))
#define FOR(features)
#endif

enum { PREFETCH_DISTANCE = 2048 };

#define UNROLLED _Pragma("GCC unroll 32")
#define LOOP(features) FOR(features) __attribute__((no_sanitize("address", "undefined"))) static

#define DEFINE_ARITHMETIC(name, features, bytes, type)                          \
  LOOP(features) double name(long rounds) {                                     \
    typedef type vector OPW_VECTOR(bytes);                                      \
    vector sums[CHAINS];                                                        \
    vector factor = (vector){0} - 2; /* so each sum only changes its sign */    \
    UNROLLED for (int i = 0; i < CHAINS; i++) sums[i] = factor + (type)(i + 3); \
    IN_REGISTER(factor);                                                        \
    for (long round = 0; round < rounds; round++) {                             \
      UNROLLED for (int i = 0; i < CHAINS; i++) {                               \
        vector sum = sums[i] + sums[i] * factor;                                \
        IN_REGISTER(sum);                                                       \
        sums[i] = sum;                                                          \
      }                                                                         \
    }                                                                           \
    return 2.0 * CHAINS * (double)rounds * (bytes) / sizeof(type);              \
  }

#define EACH_VECTOR(bytes) UNROLLED for (int i = 0; i < OPW_STREAM_STEP / (bytes); i++)

#define DEFINE_STREAM(name, features, bytes)                                            \
  LOOP(features) void name(opw_streams streams) {                                       \
    typedef uint32_t vector OPW_VECTOR(bytes);                                          \
    const vector ones = (vector){0} + 1;                                                \
    for (size_t at = 0; at < streams.steps; at++) {                                     \
      UNROLLED for (int s = 0; s < OPW_STREAMS; s++) {                                  \
        char *step = streams.starts[s] + at * streams.strides[s];                       \
        volatile vector *v = (vector *)step;                                            \
        if (streams.prefetch) {                                                         \
          EACH_VECTOR(64) __builtin_prefetch(step + PREFETCH_DISTANCE + 64L * i, 0, 2); \
        }                                                                               \
        if (s < streams.reads) {                                                        \
          EACH_VECTOR(bytes)(void) v[i];                                                \
        } else if (s < streams.reads + streams.writes) {                                \
          EACH_VECTOR(bytes) v[i] = ones;                                               \
        } else {                                                                        \
          EACH_VECTOR(bytes) v[i] += ones;                                              \
        }                                                                               \
      }                                                                                 \
    }                                                                                   \
  }

#define DEFINE_LOOPS(level, features, bytes)              \
  DEFINE_ARITHMETIC(level##_f32, features, bytes, float)  \
  DEFINE_ARITHMETIC(level##_f64, features, bytes, double) \
  DEFINE_STREAM(level##_stream, features, bytes)
#define LOOPS(level) \
  { level##_f32, level##_f64, level##_stream }

#ifdef __x86_64__
DEFINE_LOOPS(baseline, "sse2", 16)
DEFINE_LOOPS(v3, "avx2,fma", 32)
DEFINE_LOOPS(v4, "avx512f", 64)
const opw_loops opw_level_loops[] = {LOOPS(baseline), LOOPS(v3), LOOPS(v4)};
#else
DEFINE_LOOPS(baseline, "", 16)
const opw_loops opw_level_loops[] = {LOOPS(baseline)};
#endif
