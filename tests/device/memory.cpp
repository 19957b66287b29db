/* Checks each access that a kernel makes. The stand-in nvcc compiles with -fsanitize=thread and
 * alignment, and these are the functions that such code calls, in place of the sanitizers' own. */
#include <dlfcn.h>
#include <float.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <algorithm>

#include "device.h"

namespace test_device {

/* Dynamic shared memory, which the margin leaves no more aligned than CUDA promises. */
alignas(32) char shared_room[SHARED_MARGIN + MOST_SHARED + SHARED_MARGIN];

namespace {

struct region {
  span memory;
  history *words;
  uint64_t block; /* the last that had this static shared memory */
};

std::vector<region> global, shared;
std::vector<span> constant; /* the arguments, and libraries' own data */
size_t dynamic_bytes, static_bytes;
uint64_t block;

bool holds(span s, const void *address, size_t bytes = 1) {
  const uintptr_t offset = (uintptr_t)address - (uintptr_t)s.start;
  return offset < s.bytes && bytes <= s.bytes - offset;
}

/* Host code calls the hooks too, on any thread. */
bool in_kernel() { return holds(stacks, __builtin_frame_address(0)); }

region watch(span memory) {
  auto *words = (history *)calloc(memory.bytes / 4 + 1, sizeof(history));
  if (!words) abort();
  return {memory, words, 0};
}

void note(const region &r, const char *address, size_t bytes, access what, bool is_shared) {
  const size_t end = address - r.memory.start + bytes;
  for (size_t at = end - bytes, count; at < end; at += count) {
    count = std::min(end - at, 4 - at % 4);
    record(r.words[at / 4], ((1U << count) - 1) << at % 4, what, is_shared);
  }
}

int find_segment(dl_phdr_info *library, size_t, void *address) {
  for (int i = 0; i < library->dlpi_phnum; i++) {
    const auto &segment = library->dlpi_phdr[i];
    const span s = {(const char *)library->dlpi_addr + segment.p_vaddr, segment.p_memsz};
    if (segment.p_type == PT_LOAD && holds(s, address)) return constant.push_back(s), 1;
  }
  return 0;
}

[[noreturn]] void stray(const char *where, size_t bytes, access what) {
  fail(cudaErrorIllegalAddress, "%s %zu bytes outside %s memory at %s",
       what.kind == READ ? "it reads" : "it writes", bytes, where, place_of(what.code));
}

void touch(const void *given, size_t bytes, access what) {
  const auto *address = (const char *)given;
  if (holds(stacks, address) || !in_kernel() || !bytes) return;
  for (const region &r : global) {
    if (!holds(r.memory, address, bytes)) continue;
    test_device_count.accesses++;
    return note(r, address, bytes, what, false);
  }
  for (const region &r : shared) {
    if (holds(r.memory, address, bytes)) return note(r, address, bytes, what, true);
  }
  if (holds({shared_room, sizeof shared_room}, address)) stray("shared", bytes, what);
  for (const region &r : shared) {
    if (holds({r.memory.start - SHARED_MARGIN, r.memory.bytes + 2 * SHARED_MARGIN}, address))
      stray("shared", bytes, what);
  }
  for (const span s : constant) {
    if (holds(s, address)) return;
  }
  if (!dl_iterate_phdr(find_segment, (void *)address)) stray("the device's", bytes, what);
}

[[noreturn]] void misaligned(const void *code) {
  fail(cudaErrorMisalignedAddress, "a misaligned access at %s", place_of(code));
}

}  // namespace

const char *place_of(const void *code) {
  static char texts[2][300]; /* a race has two */
  static unsigned turn;
  char *text = texts[turn++ % 2];
  Dl_info found = {};
  dladdr(code, &found);
  snprintf(text, sizeof *texts, "%s+%#tx", found.dli_fname,
           (const char *)code - 1 - (const char *)found.dli_fbase);
  return text;
}

void map_launch(const kernel &work, const std::vector<span> &memory) {
  for (const span s : memory) global.push_back(watch(s));
  dynamic_bytes = work.shared;
  static_bytes = 0;
  shared = {watch({shared_room + SHARED_MARGIN, dynamic_bytes})};
  constant = {{(const char *)work.arguments, work.size}};
}

void map_block() {
  block++;
  memset(shared_room + SHARED_MARGIN, UNWRITTEN, dynamic_bytes);
}

void unmap_launch() {
  for (std::vector<region> *all : {&global, &shared}) {
    for (const region &r : *all) free(r.words);
    all->clear();
  }
}

void share(const volatile void *given, size_t bytes) {
  auto *start = (char *)given;
  auto found = std::find_if(shared.begin(), shared.end(),
                            [=](const region &r) { return r.memory.start == start; });
  if (found == shared.end()) {
    found = shared.insert(found, watch({start, bytes}));
    static_bytes += (bytes + 15) / 16 * 16;
    if (static_bytes + dynamic_bytes > MOST_SHARED)
      fail(cudaErrorInvalidValue, "more than %zu bytes of shared memory", MOST_SHARED);
  }
  if (found->block != block) memset(start, UNWRITTEN, bytes);
  found->block = block;
}

}  // namespace test_device

using namespace test_device;

#define CALLER __builtin_return_address(0)

/* As CUDA's atomicAdd does with a float in global memory. */
template <class V>
static V flushed(V value) {
  return value;
}
static float flushed(float value) { return fabsf(value) < FLT_MIN ? copysignf(0, value) : value; }

/* Threads change over only at barriers. */
#define ATOMIC_ADD(V)                                   \
  V atomicAdd(V *sum, V more) {                         \
    if ((uintptr_t)sum % sizeof(V)) misaligned(CALLER); \
    touch(sum, sizeof(V), {ATOMIC, CALLER});            \
    const V before = *sum;                              \
    *sum = flushed(flushed(before) + flushed(more));    \
    return before;                                      \
  }
ATOMIC_ADD(float)
ATOMIC_ADD(double)
ATOMIC_ADD(int)
ATOMIC_ADD(unsigned)
ATOMIC_ADD(unsigned long long)

unsigned atomicCAS(unsigned *word, unsigned expected, unsigned wanted) {
  if ((uintptr_t)word % sizeof *word) misaligned(CALLER);
  touch(word, sizeof *word, {ATOMIC, CALLER});
  const unsigned before = *word;
  if (before == expected) *word = wanted;
  return before;
}

extern "C" {

#define HOOKS(bytes)                                                      \
  void __tsan_read##bytes(void *at) { touch(at, bytes, {READ, CALLER}); } \
  void __tsan_write##bytes(void *at) { touch(at, bytes, {WRITE, CALLER}); }
HOOKS(1)
HOOKS(2)
HOOKS(4)
HOOKS(8)
HOOKS(16)
void __tsan_read_range(void *at, size_t bytes) { touch(at, bytes, {READ, CALLER}); }
void __tsan_write_range(void *at, size_t bytes) { touch(at, bytes, {WRITE, CALLER}); }
void __tsan_init() {}

/* The guard of a static variable in host code. */
char __tsan_atomic8_load(const char *at, int) { return __atomic_load_n(at, __ATOMIC_SEQ_CST); }

void __ubsan_handle_type_mismatch_v1(void *, void *) {
  if (in_kernel()) misaligned(CALLER);
}

void *test_device_memcpy(void *to, const void *from, size_t bytes) {
  touch(from, bytes, {READ, CALLER});
  touch(to, bytes, {WRITE, CALLER});
  return memmove(to, from, bytes);
}

void *test_device_memset(void *to, int value, size_t bytes) {
  touch(to, bytes, {WRITE, CALLER});
  return memset(to, value, bytes);
}
}

/* A kernel has only the conversions that CUDA's programming guide lists. */
extern "C" int test_device_printf(const char *format, ...) {
  for (const char *c = format; in_kernel() && (c = strchr(c, '%')); c++) {
    c += 1 + strspn(c + 1, "-+# *.0123456789");
    c += *c == 'h' ? 1 : strspn(c, "l");
    if (!*c || !strchr("%cdiouxXpeEfgGaAs", *c))
      fail(cudaErrorLaunchFailure, "a device cannot print %s", format);
  }
  va_list arguments;
  va_start(arguments, format);
  const int count = vprintf(format, arguments);
  va_end(arguments);
  return count;
}
