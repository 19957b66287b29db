#include "base/keywords.h"

#include <string.h>

static bool among(const char *word, const char *spaced) {
  const size_t length = strlen(word);
  for (const char *at = spaced; length && (at = strstr(at + 1, word));) {
    if (at[-1] == ' ' && at[length] == ' ') return true;
  }
  return false;
}

bool opw_is_c_keyword(const char *word) {
  return among(
      word,
      " alignas alignof asm auto bool break case char const constexpr continue default defined do"
      " double else enum extern false float for goto if inline int long nullptr register"
      " restrict return short signed sizeof static static_assert struct switch thread_local"
      " true typedef typeof union unsigned void volatile while ");
}

bool opw_is_python_keyword(const char *word) {
  return among(
      word,
      " Ellipsis False None NoneType True and as assert async await break class continue def"
      " del elif else except finally for from global if import in is lambda nonlocal not or"
      " pass raise return try while with yield ");
}
