/* cmocka, and what several tests share. */
#ifndef OPW_TESTS_TESTING_H
#define OPW_TESTS_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/value.h"

#define TEST(name) static void name(void **state __attribute__((unused)))
#define CASE cmocka_unit_test
#define RUN_TESTS(...)                                \
  int main(void) {                                    \
    const struct CMUnitTest tests[] = {__VA_ARGS__};  \
    return cmocka_run_group_tests(tests, NULL, NULL); \
  }

#define SIZES(...) ((const int64_t[]){__VA_ARGS__})
#define TENSOR(type, memory, ...)                                            \
  ((opw_value){OPW_TENSOR, .tensor = {.data = (memory),                      \
                                      .shape = SIZES(__VA_ARGS__),           \
                                      .rank = OPW_COUNT(SIZES(__VA_ARGS__)), \
                                      .dtype = (type)}})
#define SHAPE(...) TENSOR(OPW_F32, NULL, __VA_ARGS__)
#define INT(value) ((opw_value){OPW_INT, .integer = (value)})
#define INTS(...) opw_ints(SIZES(__VA_ARGS__), OPW_COUNT(SIZES(__VA_ARGS__)))
#define ABSENT ((opw_value){OPW_NONE})
#define LIST(...) \
  opw_list((const opw_value[]){__VA_ARGS__}, OPW_COUNT(((const opw_value[]){__VA_ARGS__})))

static inline void assert_contains(const char *text, const char *part) {
  if (!strstr(text, part)) fail_msg("\"%s\" is not in \"%s\"", part, text);
}

/* A seeded generator, so that a failure repeats. */
static inline uint64_t next_random(uint64_t *seed) {
  *seed = *seed * 6364136223846793005U + 1442695040888963407U;
  return *seed >> 24;
}

#endif
