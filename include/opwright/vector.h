/* The portable vector type: one register of float or double, as wide as the instruction set that
 * this copy of the kernel is compiled for. C's arithmetic and comparison operators work on it.
 *
 * It uses compiler builtins and not <immintrin.h>, which takes longer to parse than a kernel takes
 * to compile. */
#ifndef OPWRIGHT_VECTOR_H
#define OPWRIGHT_VECTOR_H

#include <stdint.h>

#include "opwright/element.h"

#ifndef OPW_VECTOR_BYTES
#if defined __AVX512F__
#define OPW_VECTOR_BYTES 64
#elif defined __AVX2__
#define OPW_VECTOR_BYTES 32
#else
#define OPW_VECTOR_BYTES 16
#endif
#endif

#define OPW_VECTOR(bytes) __attribute__((vector_size(bytes)))
typedef float opw_f32_vec OPW_VECTOR(OPW_VECTOR_BYTES);
typedef double opw_f64_vec OPW_VECTOR(OPW_VECTOR_BYTES);
typedef opw_f32_vec opw_f16_vec, opw_bf16_vec, opw_f8e4m3_vec, opw_f8e5m2_vec;
/* Only real floating types have a vector. */
typedef struct opw_no_vector_for_this_type opw_i8_vec, opw_i16_vec, opw_i32_vec, opw_i64_vec,
    opw_u8_vec, opw_u16_vec, opw_u32_vec, opw_u64_vec, opw_bool_vec, opw_c64_vec, opw_c128_vec;

typedef uint32_t opw_f32_bits OPW_VECTOR(OPW_VECTOR_BYTES);
typedef uint64_t opw_f64_bits OPW_VECTOR(OPW_VECTOR_BYTES);
typedef int32_t opw_i32_lanes OPW_VECTOR(OPW_VECTOR_BYTES);
typedef short opw_half_lanes OPW_VECTOR(OPW_VECTOR_BYTES / 2);
enum { opw_f32_lanes = OPW_VECTOR_BYTES / 4, opw_f64_lanes = OPW_VECTOR_BYTES / 8 };

/* Unaligned access. Unlike memcpy it aliases only its element type, so sizes stay in registers. */
typedef opw_f32_vec opw_f32_memory __attribute__((aligned(4)));
typedef opw_f64_vec opw_f64_memory __attribute__((aligned(8)));
typedef opw_half_lanes opw_half_memory __attribute__((aligned(2), may_alias));

OPW_INLINE opw_f32_vec opw_vload_f32(const float *p) { return *(const opw_f32_memory *)p; }
OPW_INLINE opw_f64_vec opw_vload_f64(const double *p) { return *(const opw_f64_memory *)p; }
OPW_INLINE void opw_vstore_f32(float *p, opw_f32_vec v) { *(opw_f32_memory *)p = v; }
OPW_INLINE void opw_vstore_f64(double *p, opw_f64_vec v) { *(opw_f64_memory *)p = v; }

#ifdef __clang__ /* the two declare some of AVX-512's masks differently */
#define OPW_ALL_16 0xffff
#else
#define OPW_ALL_16 (-1)
#endif

OPW_INLINE opw_f32_vec opw_vload_f16(const opw_f16 *p) {
#if OPW_VECTOR_BYTES == 64 && defined __AVX512F__
  return __builtin_ia32_vcvtph2ps512_mask(*(const opw_half_memory *)p, (opw_f32_vec){0}, OPW_ALL_16,
                                          4);
#elif OPW_VECTOR_BYTES == 32 && defined __F16C__ && __has_builtin(__builtin_ia32_vcvtph2ps256)
  return __builtin_ia32_vcvtph2ps256(*(const opw_half_memory *)p);
#elif OPW_VECTOR_BYTES == 32 && defined __F16C__ /* a new clang, which converts _Float16 itself */
  __extension__ typedef _Float16 halves OPW_VECTOR(16);
  return __builtin_convertvector((halves) * (const opw_half_memory *)p, opw_f32_vec);
#else /* opw_load_f16, lane by lane: compilers do not vectorise a loop this short */
  const opw_i32_lanes half = __builtin_convertvector(*(const opw_half_memory *)p, opw_i32_lanes);
  const opw_i32_lanes magnitude = (half & 0x7fff) << 13;
  const int32_t rebias = (127 - 15) << 23;
  const opw_i32_lanes subnormal = magnitude < 1 << 23;
  const opw_i32_lanes special = magnitude >= 31 << 23;
  const opw_i32_lanes wide = magnitude + rebias + (special & rebias) + (subnormal & 1 << 23);
  const opw_f32_vec value = (opw_f32_vec)wide - (opw_f32_vec)(subnormal & (rebias + (1 << 23)));
  return (opw_f32_vec)((opw_i32_lanes)value | (half & INT32_MIN));
#endif
}

OPW_INLINE void opw_vstore_f16(opw_f16 *p, opw_f32_vec v) {
#if OPW_VECTOR_BYTES == 64 && defined __AVX512F__
  *(opw_half_memory *)p = __builtin_ia32_vcvtps2ph512_mask(v, 0, (opw_half_lanes){0}, 0xffff);
#elif OPW_VECTOR_BYTES == 32 && defined __F16C__
  *(opw_half_memory *)p = __builtin_ia32_vcvtps2ph256(v, 0);
#else
#pragma omp simd
  for (int i = 0; i < opw_f32_lanes; i++) opw_store_f16(p + i, v[i]);
#endif
}

/* gcc splits a wide __builtin_convertvector in two, so there the instructions are named. */
#if OPW_VECTOR_BYTES == 64 && defined __AVX512F__ && !defined __clang__
OPW_INLINE opw_i32_lanes opw_widen(opw_half_lanes v) {
  return __builtin_ia32_pmovzxwd512_mask(v, (opw_i32_lanes){0}, 0xffff);
}
OPW_INLINE opw_half_lanes opw_narrow(opw_i32_lanes v) {
  return __builtin_ia32_pmovdw512_mask(v, (opw_half_lanes){0}, 0xffff);
}
#elif OPW_VECTOR_BYTES == 32 && defined __AVX2__ && !defined __clang__
OPW_INLINE opw_i32_lanes opw_widen(opw_half_lanes v) { return __builtin_ia32_pmovzxwd256(v); }
OPW_INLINE opw_half_lanes opw_narrow(opw_i32_lanes v) {
  return __builtin_ia32_packusdw128(__builtin_ia32_vextractf128_si256(v, 0),
                                    __builtin_ia32_vextractf128_si256(v, 1));
}
#else
OPW_INLINE opw_i32_lanes opw_widen(opw_half_lanes v) {
  return __builtin_convertvector(v, opw_i32_lanes);
}
OPW_INLINE opw_half_lanes opw_narrow(opw_i32_lanes v) {
  return __builtin_convertvector(v, opw_half_lanes);
}
#endif

OPW_INLINE opw_f32_vec opw_vload_bf16(const opw_bf16 *p) {
  return (opw_f32_vec)((opw_f32_bits)opw_widen(*(const opw_half_memory *)p) << 16);
}

OPW_INLINE void opw_vstore_bf16(opw_bf16 *p, opw_f32_vec v) {
  const opw_f32_bits bits = (opw_f32_bits)v;
  const opw_f32_bits nearest_even = bits + 0x7fff + (bits >> 16 & 1);
  const opw_f32_bits nan = (opw_f32_bits)(v != v); /* NOLINT(misc-redundant-expression) */
  *(opw_half_memory *)p = opw_narrow((opw_i32_lanes)((nearest_even | nan) >> 16));
}

/* The 8-bit types load by way of f16, for which there is an instruction. */
typedef unsigned char opw_quarter_lanes OPW_VECTOR(OPW_VECTOR_BYTES / 4);
typedef opw_quarter_lanes opw_quarter_memory __attribute__((aligned(1), may_alias));
typedef unsigned short opw_half_bits OPW_VECTOR(OPW_VECTOR_BYTES / 2);

OPW_INLINE opw_half_bits opw_vload_f8_bits(const void *p) {
  return __builtin_convertvector(*(const opw_quarter_memory *)p, opw_half_bits);
}

OPW_INLINE opw_f32_vec opw_vfrom_f16_bits(opw_half_bits bits) {
  opw_f16 halves[opw_f32_lanes];
  *(opw_half_memory *)halves = (opw_half_lanes)bits;
  return opw_vload_f16(halves);
}

OPW_INLINE opw_f32_vec opw_vload_f8e4m3(const opw_f8e4m3 *p) {
  const opw_half_bits bits = opw_vload_f8_bits(p);
  return opw_vfrom_f16_bits(OPW_F16_OF_F8E4M3(bits)) * 256;
}

OPW_INLINE opw_f32_vec opw_vload_f8e5m2(const opw_f8e5m2 *p) {
  return opw_vfrom_f16_bits(opw_vload_f8_bits(p) << 8);
}

/* opw_round_to_f8, lane by lane. */
OPW_INLINE void opw_vstore_f8(void *p, opw_f32_vec v, int fraction, int32_t lowest, int32_t cap) {
  const opw_i32_lanes magnitude = (opw_i32_lanes)v & INT32_MAX;
  const opw_i32_lanes capped = cap + ((magnitude - cap) & (magnitude < cap));
  const opw_i32_lanes above_lowest = (capped - lowest) & (capped > lowest) & 0x7f800000;
  const opw_i32_lanes anchor = above_lowest + (lowest + ((23 - fraction) << 23));
  const opw_f32_vec sum = (opw_f32_vec)capped + (opw_f32_vec)anchor;
  const opw_i32_lanes code = (opw_i32_lanes)sum - anchor + (above_lowest >> (23 - fraction));
  const opw_i32_lanes nan = (magnitude > 0x7f800000) & 0x7f;
  const opw_i32_lanes sign = (opw_i32_lanes)v >> 24 & 0x80;
  *(opw_quarter_memory *)p =
      __builtin_convertvector(opw_narrow(code | nan | sign), opw_quarter_lanes);
}

OPW_INLINE void opw_vstore_f8e4m3(opw_f8e4m3 *p, opw_f32_vec v) {
  opw_vstore_f8(p, v, OPW_F8E4M3_FORMAT);
}

OPW_INLINE void opw_vstore_f8e5m2(opw_f8e5m2 *p, opw_f32_vec v) {
  opw_vstore_f8(p, v, OPW_F8E5M2_FORMAT);
}

/* Less than a register's worth of bytes, touching none beyond them. */
typedef char opw_byte_lanes OPW_VECTOR(OPW_VECTOR_BYTES);
#if OPW_VECTOR_BYTES == 64 && defined __AVX512BW__
OPW_INLINE opw_byte_lanes opw_load_bytes(const void *p, uint64_t count) {
  return __builtin_ia32_loaddquqi512_mask(p, (opw_byte_lanes){0}, (UINT64_C(1) << count) - 1);
}
OPW_INLINE void opw_store_bytes(void *p, opw_byte_lanes v, uint64_t count) {
  __builtin_ia32_storedquqi512_mask(p, v, (UINT64_C(1) << count) - 1);
}
#else
OPW_INLINE opw_byte_lanes opw_load_bytes(const void *p, uint64_t count) {
  opw_byte_lanes v = {0};
  __builtin_memcpy(&v, p, count);
  return v;
}
OPW_INLINE void opw_store_bytes(void *p, opw_byte_lanes v, uint64_t count) {
  __builtin_memcpy(p, &v, count);
}
#endif

#define OPW_PARTIAL_ACCESS(name, acc)                                                        \
  typedef union {                                                                            \
    opw_byte_lanes bytes;                                                                    \
    opw_##name items[opw_##acc##_lanes];                                                     \
  } opw_##name##_part;                                                                       \
  OPW_INLINE opw_##acc##_vec opw_vload_first_##name(const opw_##name *p, int64_t count) {    \
    if (__builtin_expect(count >= opw_##acc##_lanes, 1)) return opw_vload_##name(p);         \
    if (count <= 0) return (opw_##acc##_vec){0};                                             \
    const opw_##name##_part part = {opw_load_bytes(p, (uint64_t)count * sizeof *p)};         \
    return opw_vload_##name(part.items);                                                     \
  }                                                                                          \
  OPW_INLINE void opw_vstore_first_##name(opw_##name *p, opw_##acc##_vec v, int64_t count) { \
    if (__builtin_expect(count >= opw_##acc##_lanes, 1)) {                                   \
      opw_vstore_##name(p, v);                                                               \
    } else if (count > 0) {                                                                  \
      opw_##name##_part part = {{0}};                                                        \
      opw_vstore_##name(part.items, v);                                                      \
      opw_store_bytes(p, part.bytes, (uint64_t)count * sizeof *p);                           \
    }                                                                                        \
  }
OPW_NARROW_TYPES(OPW_PARTIAL_ACCESS, f32)
OPW_PARTIAL_ACCESS(f32, f32)
OPW_PARTIAL_ACCESS(f64, f64)

#if OPW_VECTOR_BYTES == 64 && defined __AVX512DQ__
typedef long long opw_i64_lanes OPW_VECTOR(OPW_VECTOR_BYTES);
#define OPW_SIGNS_f32(mask) __builtin_ia32_cvtd2mask512((opw_i32_lanes)(mask))
#define OPW_SIGNS_f64(mask) __builtin_ia32_cvtq2mask512((opw_i64_lanes)(mask))
#elif OPW_VECTOR_BYTES == 32 && defined __AVX__
#define OPW_SIGNS_f32(mask) __builtin_ia32_movmskps256((opw_f32_vec)(mask))
#define OPW_SIGNS_f64(mask) __builtin_ia32_movmskpd256((opw_f64_vec)(mask))
#elif OPW_VECTOR_BYTES == 16 && defined __SSE2__
#define OPW_SIGNS_f32(mask) __builtin_ia32_movmskps((opw_f32_vec)(mask))
#define OPW_SIGNS_f64(mask) __builtin_ia32_movmskpd((opw_f64_vec)(mask))
#else
OPW_INLINE uint32_t opw_signs(opw_f32_bits mask, int words_in_lane) {
  uint32_t signs = 0;
  for (int i = 0; i < opw_f32_lanes; i += words_in_lane)
    signs |= mask[i] & 1U << (i / words_in_lane);
  return signs;
}
#define OPW_SIGNS_f32(mask) opw_signs((opw_f32_bits)(mask), 1)
#define OPW_SIGNS_f64(mask) opw_signs((opw_f32_bits)(mask), 2)
#endif

/* Halves the lanes until one is left. The order is fixed, so the result repeats. */
#define OPW_REDUCTION(verb, name, combined)                                                \
  OPW_INLINE opw_##name opw_##verb##_##name(opw_##name##_vec v) {                          \
    _Pragma("GCC unroll 4") for (int half = opw_##name##_lanes / 2; half > 0; half /= 2) { \
      opw_##name swapped[opw_##name##_lanes];                                              \
      _Pragma("GCC unroll 16") for (int i = 0; i < opw_##name##_lanes; i++) swapped[i] =   \
          v[i ^ half];                                                                     \
      const opw_##name##_vec other = opw_vload_##name(swapped);                            \
      v = combined;                                                                        \
    }                                                                                      \
    return v[0];                                                                           \
  }

#define OPW_VECTOR_MATH(name)                                                             \
  OPW_INLINE opw_##name##_vec opw_vsplat_##name(opw_##name value) {                       \
    return value - (opw_##name##_vec){0};                                                 \
  }                                                                                       \
  OPW_INLINE opw_##name##_vec opw_vselect_##name(opw_f32_bits mask, opw_##name##_vec yes, \
                                                 opw_##name##_vec no) {                   \
    return (opw_##name##_vec)((mask & (opw_f32_bits)yes) | (~mask & (opw_f32_bits)no));   \
  }                                                                                       \
  OPW_INLINE opw_##name##_vec opw_vmax_##name(opw_##name##_vec a, opw_##name##_vec b) {   \
    return opw_vselect_##name((opw_f32_bits)((a > b) | (a != a)), a, b);                  \
  }                                                                                       \
  OPW_INLINE opw_##name##_vec opw_vmin_##name(opw_##name##_vec a, opw_##name##_vec b) {   \
    return opw_vselect_##name((opw_f32_bits)((a < b) | (a != a)), a, b);                  \
  }                                                                                       \
  OPW_REDUCTION(vreduce_sum, name, v + other)                                             \
  OPW_REDUCTION(vreduce_max, name, opw_vmax_##name(v, other))                             \
  OPW_REDUCTION(vreduce_min, name, opw_vmin_##name(v, other))
OPW_VECTOR_MATH(f32)
OPW_VECTOR_MATH(f64)

/* Keeps v within `limit` of 0, or NaN. gcc does not find these instructions in a selection. */
#define OPW_CLAMP(name, v, limit)                          \
  opw_vselect_##name((opw_f32_bits)((v) > (limit)), limit, \
                     opw_vselect_##name((opw_f32_bits)((v) < -(limit)), -(limit), v))
#define OPW_CLAMP_f64(v, limit) OPW_CLAMP(f64, v, limit)
#if OPW_VECTOR_BYTES == 64 && defined __AVX512F__ && !defined __clang__
#define OPW_CLAMP_f32(v, limit) \
  __builtin_ia32_minps512_mask(limit, __builtin_ia32_maxps512_mask(-(limit), v, v, -1, 4), v, -1, 4)
#elif OPW_VECTOR_BYTES == 32 && defined __AVX__
#define OPW_CLAMP_f32(v, limit) __builtin_ia32_minps256(limit, __builtin_ia32_maxps256(-(limit), v))
#else
#define OPW_CLAMP_f32(v, limit) OPW_CLAMP(f32, v, limit)
#endif

/* v * 2^n, for a whole n. `biased` is n plus twice the exponent's bias. Without an instruction for
 * it, 2^n is applied in two halves, which reaches subnormals and infinity. */
#if OPW_VECTOR_BYTES == 64 && defined __AVX512F__
#define OPW_SCALE_f32(v, n, biased) __builtin_ia32_scalefps512_mask(v, n, v, OPW_ALL_16, 4)
#define OPW_SCALE_f64(v, n, biased) __builtin_ia32_scalefpd512_mask(v, n, v, 0xff, 4)
#else
#define OPW_SCALE_f32(v, n, biased) \
  ((v) * (opw_f32_vec)((biased) >> 1 << 23) * (opw_f32_vec)(((biased) - ((biased) >> 1)) << 23))
#define OPW_SCALE_f64(v, n, biased) \
  ((v) * (opw_f64_vec)((biased) >> 1 << 52) * (opw_f64_vec)(((biased) - ((biased) >> 1)) << 52))
#endif

/* exp(x) = 2^n exp(r), with n = round(x / ln 2) and a Taylor series for exp(r). Adding `shift`
 * leaves n in the low bits. ln 2 comes in two parts, the first short enough that n times it is
 * exact. */
#define OPW_VECTOR_EXP(name, fraction_bits, bias, limit, ln2_high, ln2_low, terms)              \
  OPW_INLINE opw_##name##_vec opw_vexp_##name(opw_##name##_vec x) {                             \
    x = OPW_CLAMP_##name(x, opw_vsplat_##name(limit));                                          \
    const opw_##name shift = (opw_##name)(UINT64_C(3) << ((fraction_bits)-1));                  \
    const opw_##name##_vec shifted = x * (opw_##name)1.4426950408889634 + shift;                \
    const opw_##name##_vec n = shifted - shift;                                                 \
    const opw_##name##_vec r = x - n * (ln2_high)-n * (ln2_low);                                \
    opw_##name##_vec series = opw_vsplat_##name((opw_##name)opw_inverse_factorial(terms));      \
    _Pragma("GCC unroll 16") for (int k = (terms)-1; k >= 0; k--) {                             \
      series = series * r + (opw_##name)opw_inverse_factorial(k);                               \
    }                                                                                           \
    return OPW_SCALE_##name(series, n,                                                          \
                            (opw_##name##_bits)shifted -                                        \
                                (opw_##name##_bits)opw_vsplat_##name(shift) + (bias) + (bias)); \
  }
OPW_INLINE double opw_inverse_factorial(int k) {
  static const double factorial[] = {1,    1,     2,      6,       24,       120,       720,
                                     5040, 40320, 362880, 3628800, 39916800, 479001600, 6227020800};
  return 1 / factorial[k];
}
OPW_VECTOR_EXP(f32, 23, 127, 110.0F, 0x1.62ep-1F, 0x1.0bfbe8p-15F, 7)
OPW_VECTOR_EXP(f64, 52, 1023, 760.0, 0x1.62e42feep-1, 0x1.a39ef35793c76p-33, 13)

/* clang-format off */
#define OPW_BY_ELEMENT(verb, p) \
  _Generic(*(p), OPW_NARROW_TYPES(OPW_CASE, verb) float: verb##_f32, double: verb##_f64)
#define OPW_BY_VECTOR(verb, v) _Generic((v), opw_f32_vec: verb##_f32, opw_f64_vec: verb##_f64)

/* A float or double in every lane. */
#define opw_vsplat(value) _Generic((value), float: opw_vsplat_f32, double: opw_vsplat_f64)(value)
/* clang-format on */

/* One vector's worth of elements, at any alignment. */
#define opw_vload(p) OPW_BY_ELEMENT(opw_vload, p)(p)
#define opw_vstore(p, v) OPW_BY_ELEMENT(opw_vstore, p)(p, v)
/* At most `count` elements. The other lanes load as 0, and are not stored. */
#define opw_vload_first(p, count) OPW_BY_ELEMENT(opw_vload_first, p)(p, count)
#define opw_vstore_first(p, v, count) OPW_BY_ELEMENT(opw_vstore_first, p)(p, v, count)

/* Lane by lane. `mask` is a comparison of vectors. A NaN wins in max and min. */
#define opw_vselect(mask, yes, no) OPW_BY_VECTOR(opw_vselect, yes)((opw_f32_bits)(mask), yes, no)
#define opw_vmax(a, b) OPW_BY_VECTOR(opw_vmax, a)(a, b)
#define opw_vmin(a, b) OPW_BY_VECTOR(opw_vmin, a)(a, b)
#define opw_vexp(v) OPW_BY_VECTOR(opw_vexp, v)(v)

/* Across the lanes. Bit i of opw_vbits is whether the comparison holds in lane i. */
#define opw_vbits(mask) \
  ((uint32_t)(sizeof((mask)[0]) == 4 ? OPW_SIGNS_f32(mask) : OPW_SIGNS_f64(mask)))
#define opw_vreduce_sum(v) OPW_BY_VECTOR(opw_vreduce_sum, v)(v)
#define opw_vreduce_max(v) OPW_BY_VECTOR(opw_vreduce_max, v)(v)
#define opw_vreduce_min(v) OPW_BY_VECTOR(opw_vreduce_min, v)(v)

#endif
