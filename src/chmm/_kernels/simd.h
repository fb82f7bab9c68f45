/* Vector primitives on doubles: the only code that names an instruction set.
 *
 * The build defines one of CHMM_AVX512, CHMM_AVX2, CHMM_SSE2 and CHMM_NEON, or none for
 * plain C. simd.pxd says what each primitive does. */
#ifndef CHMM_SIMD_H
#define CHMM_SIMD_H

#include <stdint.h>
#include <string.h>

#ifdef _MSC_VER
#include <intrin.h>
#pragma fp_contract(off) /* Versions before 2022 fuse multiply-adds by default. */
#define V_INLINE static __forceinline
#ifdef _M_X64
#define v_prefetch(p) _mm_prefetch((const char *)(p), _MM_HINT_T0)
#else
#define v_prefetch(p) ((void)(p))
#endif
#else
#define V_INLINE static inline __attribute__((always_inline))
#define v_prefetch(p) __builtin_prefetch(p)
#endif

/* Adding this leaves a small whole number in the low bits of the sum. */
#define V_ROUNDER 6755399441055744.0
#define V_TWO_52 4503599627370496.0

#if defined(CHMM_AVX512)
#include <immintrin.h>
typedef __m512d vec;
enum { WIDTH = 8, REGISTERS = 32, LOOKUP_LIMIT = 32, MOST_KEYS = 64 };
#define V_OP(name) _mm512_##name##_pd
#define v_fma _mm512_fmadd_pd
#define v_round(a) _mm512_roundscale_pd(a, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)
#define v_if_less(a, b, x, y) _mm512_mask_blend_pd(_mm512_cmp_pd_mask(a, b, _CMP_LT_OQ), y, x)
#define v_if_equal(a, b, x, y) _mm512_mask_blend_pd(_mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ), y, x)
#define v_any_less(a, b) (_mm512_cmp_pd_mask(a, b, _CMP_LT_OQ) != 0)
#define v_shift_left(a) _mm512_castsi512_pd(_mm512_slli_epi64(_mm512_castpd_si512(a), 52))
#define v_shift_right(a) _mm512_castsi512_pd(_mm512_srli_epi64(_mm512_castpd_si512(a), 52))
#define v_from_int64(a) _mm512_cvtepi64_pd(_mm512_castpd_si512(a))
#define v_load_some(p, n) _mm512_maskz_loadu_pd((__mmask8)((1u << (n)) - 1), p)
#define v_store_some(p, a, n) _mm512_mask_storeu_pd(p, (__mmask8)((1u << (n)) - 1), a)
#define v_sum _mm512_reduce_add_pd
#define v_power_of_two(table, rounded, k) _mm512_scalef_pd(v_one_of_16(table, rounded), k)
#define v_largest _mm512_reduce_max_pd
#define v_gather(t, i) _mm512_setr_pd((t)[(i)[0]], (t)[(i)[1]], (t)[(i)[2]], (t)[(i)[3]], \
                                      (t)[(i)[4]], (t)[(i)[5]], (t)[(i)[6]], (t)[(i)[7]])

/* A whole vector takes twice as long to come back from a store as its two halves. */
#define v_add_to v_add_halves_to
V_INLINE void v_add_halves_to(double *p, vec a, int n) {
    _mm256_storeu_pd(p, _mm256_add_pd(_mm256_loadu_pd(p), _mm512_castpd512_pd256(a)));
    if (n > 4)
        _mm256_storeu_pd(p + 4, _mm256_add_pd(_mm256_loadu_pd(p + 4), _mm512_extractf64x4_pd(a, 1)));
}

V_INLINE vec v_one_of_16(const double *table, vec rounded) {
    return _mm512_permutex2var_pd(_mm512_loadu_pd(table), _mm512_castpd_si512(rounded),
                                  _mm512_loadu_pd(table + 8));
}

V_INLINE vec v_lookup(const double *table, int size, vec keys) {
    __m512i bits = _mm512_castpd_si512(_mm512_add_pd(keys, _mm512_set1_pd(V_ROUNDER)));
    __mmask8 low = _mm512_testn_epi64_mask(bits, _mm512_set1_epi64(16));
    __mmask8 high = _mm512_test_epi64_mask(bits, _mm512_set1_epi64(16));
    vec some;
    if (size <= 8) return _mm512_permutexvar_pd(bits, _mm512_loadu_pd(table));
    if (size <= 16) return v_one_of_16(table, _mm512_castsi512_pd(bits));
    /* Keys that the first half does not replace stay in place for the second. */
    some = _mm512_mask2_permutex2var_pd(_mm512_loadu_pd(table), bits, low,
                                        _mm512_loadu_pd(table + 8));
    return _mm512_mask2_permutex2var_pd(_mm512_loadu_pd(table + 16), _mm512_castpd_si512(some),
                                        high, _mm512_loadu_pd(table + 24));
}

typedef __m512 v_halves;
#define V_HALVES(name) _mm512_##name##_ps
#define V_AS_HALVES _mm512_castpd_ps
#define V_AS_DOUBLES _mm512_castps_pd
#define V_WHOLE(name, a, b) \
    _mm512_castsi512_pd(_mm512_##name(_mm512_castpd_si512(a), _mm512_castpd_si512(b)))
V_INLINE v_halves v_look_up_halves(const float *table, int size, vec keys) {
    __m512i bits = _mm512_castpd_si512(keys);
    v_halves low = _mm512_permutex2var_ps(_mm512_loadu_ps(table), bits, _mm512_loadu_ps(table + 16));
    if (size <= 32) return low;
    return _mm512_mask_blend_ps(
        _mm512_test_epi32_mask(bits, _mm512_set1_epi32(32)), low,
        _mm512_permutex2var_ps(_mm512_loadu_ps(table + 32), bits, _mm512_loadu_ps(table + 48)));
}

V_INLINE void v_transpose(vec *rows) {
    vec pairs[8], quads[8];
    int i;
    for (i = 0; i < 8; i += 2) {
        pairs[i] = _mm512_unpacklo_pd(rows[i], rows[i + 1]);
        pairs[i + 1] = _mm512_unpackhi_pd(rows[i], rows[i + 1]);
    }
    for (i = 0; i < 4; i++) {
        int k = i + (i & 2);
        quads[k] = _mm512_shuffle_f64x2(pairs[k], pairs[k + 2], 0x88);
        quads[k + 2] = _mm512_shuffle_f64x2(pairs[k], pairs[k + 2], 0xdd);
    }
    for (i = 0; i < 4; i++) {
        rows[i] = _mm512_shuffle_f64x2(quads[i], quads[i + 4], 0x88);
        rows[i + 4] = _mm512_shuffle_f64x2(quads[i], quads[i + 4], 0xdd);
    }
}

#elif defined(CHMM_AVX2)
#include <immintrin.h>
typedef __m256d vec;
enum { WIDTH = 4, REGISTERS = 16, LOOKUP_LIMIT = 4, MOST_KEYS = 16 };
#define V_OP(name) _mm256_##name##_pd
#define V_FIRST(n) _mm256_cmpgt_epi64(_mm256_set1_epi64x(n), _mm256_setr_epi64x(0, 1, 2, 3))
#define v_fma _mm256_fmadd_pd
#define v_round(a) _mm256_round_pd(a, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)
#define v_if_less(a, b, x, y) _mm256_blendv_pd(y, x, _mm256_cmp_pd(a, b, _CMP_LT_OQ))
#define v_if_equal(a, b, x, y) _mm256_blendv_pd(y, x, _mm256_cmp_pd(a, b, _CMP_EQ_OQ))
#define v_any_less(a, b) (_mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LT_OQ)) != 0)
#define v_shift_left(a) _mm256_castsi256_pd(_mm256_slli_epi64(_mm256_castpd_si256(a), 52))
#define v_shift_right(a) _mm256_castsi256_pd(_mm256_srli_epi64(_mm256_castpd_si256(a), 52))
#define v_load_some(p, n) _mm256_maskload_pd(p, V_FIRST(n))
#define v_store_some(p, a, n) _mm256_maskstore_pd(p, V_FIRST(n), a)
#define v_gather(t, i) _mm256_setr_pd((t)[(i)[0]], (t)[(i)[1]], (t)[(i)[2]], (t)[(i)[3]])

/* There is no instruction for this: convert the two halves of each integer and add them. */
V_INLINE vec v_from_int64(vec a) {
    __m256i bits = _mm256_castpd_si256(a);
    __m256i low = _mm256_blend_epi32(_mm256_set1_epi64x(0x4330000000000000), bits, 0x55);
    __m256i high = _mm256_xor_si256(_mm256_srli_epi64(bits, 32),
                                    _mm256_set1_epi64x(0x4530000080000000));
    vec bias = _mm256_castsi256_pd(_mm256_set1_epi64x(0x4530000080100000));
    return _mm256_add_pd(_mm256_sub_pd(_mm256_castsi256_pd(high), bias), _mm256_castsi256_pd(low));
}

V_INLINE vec v_lookup(const double *table, int size, vec keys) {
    /* Key k selects the 32-bit halves 2k and 2k + 1. */
    vec halves = _mm256_fmadd_pd(keys, _mm256_set1_pd(8589934594.0),
                                 _mm256_set1_pd(V_TWO_52 + 4294967296.0));
    (void)size;
    return _mm256_castps_pd(_mm256_permutevar8x32_ps(_mm256_castpd_ps(_mm256_loadu_pd(table)),
                                                     _mm256_castpd_si256(halves)));
}

typedef __m256 v_halves;
#define V_HALVES(name) _mm256_##name##_ps
#define V_AS_HALVES _mm256_castpd_ps
#define V_AS_DOUBLES _mm256_castps_pd
#define V_WHOLE(name, a, b) \
    _mm256_castsi256_pd(_mm256_##name(_mm256_castpd_si256(a), _mm256_castpd_si256(b)))
V_INLINE v_halves v_look_up_halves(const float *table, int size, vec keys) {
    __m256i bits = _mm256_castpd_si256(keys);
    v_halves low = _mm256_permutevar8x32_ps(_mm256_loadu_ps(table), bits);
    if (size <= 8) return low;
    return _mm256_blendv_ps(low, _mm256_permutevar8x32_ps(_mm256_loadu_ps(table + 8), bits),
                            _mm256_castsi256_ps(_mm256_slli_epi32(bits, 28)));
}

V_INLINE void v_transpose(vec *rows) {
    vec a = _mm256_unpacklo_pd(rows[0], rows[1]), b = _mm256_unpackhi_pd(rows[0], rows[1]);
    vec c = _mm256_unpacklo_pd(rows[2], rows[3]), d = _mm256_unpackhi_pd(rows[2], rows[3]);
    rows[0] = _mm256_permute2f128_pd(a, c, 0x20);
    rows[1] = _mm256_permute2f128_pd(b, d, 0x20);
    rows[2] = _mm256_permute2f128_pd(a, c, 0x31);
    rows[3] = _mm256_permute2f128_pd(b, d, 0x31);
}

V_INLINE double v_sum(vec a) {
    __m128d half = _mm_add_pd(_mm256_castpd256_pd128(a), _mm256_extractf128_pd(a, 1));
    return _mm_cvtsd_f64(_mm_add_sd(half, _mm_unpackhi_pd(half, half)));
}

V_INLINE double v_largest(vec a) {
    __m128d half = _mm_max_pd(_mm256_castpd256_pd128(a), _mm256_extractf128_pd(a, 1));
    return _mm_cvtsd_f64(_mm_max_sd(half, _mm_unpackhi_pd(half, half)));
}

#elif defined(CHMM_SSE2)
#include <emmintrin.h>
typedef __m128d vec;
enum { WIDTH = 2, REGISTERS = 16, LOOKUP_LIMIT = 0, MOST_KEYS = 0 };
#define V_OP(name) _mm_##name##_pd
V_INLINE vec v_blend(vec mask, vec x, vec y) {
    return _mm_or_pd(_mm_and_pd(mask, x), _mm_andnot_pd(mask, y));
}
#define v_if_less(a, b, x, y) v_blend(_mm_cmplt_pd(a, b), x, y)
#define v_if_equal(a, b, x, y) v_blend(_mm_cmpeq_pd(a, b), x, y)
#define v_any_less(a, b) (_mm_movemask_pd(_mm_cmplt_pd(a, b)) != 0)
#define v_shift_left(a) _mm_castsi128_pd(_mm_slli_epi64(_mm_castpd_si128(a), 52))
#define v_shift_right(a) _mm_castsi128_pd(_mm_srli_epi64(_mm_castpd_si128(a), 52))
#define v_pair _mm_setr_pd
#define v_low _mm_cvtsd_f64

#elif defined(CHMM_NEON)
#include <arm_neon.h>
typedef float64x2_t vec;
enum { WIDTH = 2, REGISTERS = 32, LOOKUP_LIMIT = 0, MOST_KEYS = 0 };
#define V_BITS vreinterpretq_u64_f64
#define V_REAL vreinterpretq_f64_u64
#define v_load vld1q_f64
#define v_store vst1q_f64
#define v_splat vdupq_n_f64
#define v_add vaddq_f64
#define v_sub vsubq_f64
#define v_mul vmulq_f64
#define v_div vdivq_f64
#define v_max vmaxq_f64
#define v_min vminq_f64
#define v_and(a, b) V_REAL(vandq_u64(V_BITS(a), V_BITS(b)))
#define v_or(a, b) V_REAL(vorrq_u64(V_BITS(a), V_BITS(b)))
#define v_fma(a, b, c) vfmaq_f64(c, a, b)
#define v_fnma(a, b, c) vfmsq_f64(c, a, b)
#define v_round vrndnq_f64
#define v_if_less(a, b, x, y) vbslq_f64(vcltq_f64(a, b), x, y)
#define v_if_equal(a, b, x, y) vbslq_f64(vceqq_f64(a, b), x, y)
#define v_any_less(a, b) (vmaxvq_u32(vreinterpretq_u32_u64(vcltq_f64(a, b))) != 0)
#define v_shift_left(a) V_REAL(vshlq_n_u64(V_BITS(a), 52))
#define v_shift_right(a) V_REAL(vshrq_n_u64(V_BITS(a), 52))
#define v_from_int64(a) vcvtq_f64_s64(vreinterpretq_s64_f64(a))
#define v_pair(x, y) vcombine_f64(vdup_n_f64(x), vdup_n_f64(y))
#define v_low(a) vgetq_lane_f64(a, 0)
#define v_lows vzip1q_f64
#define v_highs vzip2q_f64

#else
typedef struct { double low, high; } vec;
enum { WIDTH = 2, REGISTERS = 16, LOOKUP_LIMIT = 0, MOST_KEYS = 0 };
V_INLINE uint64_t v_bits(double x) { uint64_t u; memcpy(&u, &x, 8); return u; }
V_INLINE double v_real(uint64_t u) { double x; memcpy(&x, &u, 8); return x; }
V_INLINE vec v_pair(double low, double high) { vec a; a.low = low; a.high = high; return a; }
V_INLINE vec v_load(const double *p) { vec a; memcpy(&a, p, 16); return a; }
V_INLINE void v_store(double *p, vec a) { memcpy(p, &a, 16); }
V_INLINE vec v_splat(double x) { return v_pair(x, x); }
#define V_EACH(name, value) \
    V_INLINE double name##_one(double x, double y) { return value; } \
    V_INLINE vec name(vec a, vec b) { \
        return v_pair(name##_one(a.low, b.low), name##_one(a.high, b.high)); \
    }
V_EACH(v_add, x + y)
V_EACH(v_sub, x - y)
V_EACH(v_mul, x * y)
V_EACH(v_div, x / y)
V_EACH(v_max, x > y ? x : y)
V_EACH(v_min, x < y ? x : y)
V_EACH(v_and, v_real(v_bits(x) & v_bits(y)))
V_EACH(v_or, v_real(v_bits(x) | v_bits(y)))
V_INLINE vec v_if_less(vec a, vec b, vec x, vec y) {
    return v_pair(a.low < b.low ? x.low : y.low, a.high < b.high ? x.high : y.high);
}
V_INLINE vec v_if_equal(vec a, vec b, vec x, vec y) {
    return v_pair(a.low == b.low ? x.low : y.low, a.high == b.high ? x.high : y.high);
}
V_INLINE int v_any_less(vec a, vec b) { return a.low < b.low || a.high < b.high; }
V_INLINE vec v_shift_left(vec a) {
    return v_pair(v_real(v_bits(a.low) << 52), v_real(v_bits(a.high) << 52));
}
V_INLINE vec v_shift_right(vec a) {
    return v_pair(v_real(v_bits(a.low) >> 52), v_real(v_bits(a.high) >> 52));
}
V_INLINE double v_low(vec a) { return a.low; }
V_INLINE vec v_lows(vec a, vec b) { return v_pair(a.low, b.low); }
V_INLINE vec v_highs(vec a, vec b) { return v_pair(a.high, b.high); }
#endif

#ifdef V_OP /* x86 spells these alike at every width. */
#define v_load V_OP(loadu)
#define v_store V_OP(storeu)
#define v_splat V_OP(set1)
#define v_add V_OP(add)
#define v_sub V_OP(sub)
#define v_mul V_OP(mul)
#define v_div V_OP(div)
#define v_max V_OP(max)
#define v_min V_OP(min)
#define v_lows V_OP(unpacklo)
#define v_highs V_OP(unpackhi)
#define v_and V_OP(and)
#define v_or V_OP(or)
#endif

#if defined(CHMM_AVX512) || defined(CHMM_AVX2)
#define v_add_by_multiplier(a, b) v_fma(a, v_splat(1), b)
#define v_fnma V_OP(fnmadd)
#define v_stream V_OP(stream)
#else
#define v_add_by_multiplier v_add
#define v_stream v_store
#endif

#ifdef V_HALVES /* One shuffle of 32-bit halves serves twice as many keys and lanes. */
#define v_join_keys(a, b) v_or(a, V_AS_DOUBLES(V_HALVES(permute)(V_AS_HALVES(b), 0xb1)))
#define v_larger_keys(a, b) V_WHOLE(max_epu32, a, b)
V_INLINE vec v_key_pair(const vec *keys) {
    return V_AS_DOUBLES(V_HALVES(shuffle)(V_AS_HALVES(v_add(keys[0], v_splat(V_ROUNDER))),
                                          V_AS_HALVES(v_add(keys[1], v_splat(V_ROUNDER))), 0x88));
}
V_INLINE void v_look_up_pair(const double *table, int size, vec keys, vec *values) {
    v_halves low = v_look_up_halves((const float *)table, size, keys);
    v_halves high = v_look_up_halves((const float *)table + MOST_KEYS, size, keys);
    values[0] = V_AS_DOUBLES(V_HALVES(unpacklo)(low, high));
    values[1] = V_AS_DOUBLES(V_HALVES(unpackhi)(low, high));
}
#else
#define v_join_keys v_or
#define v_larger_keys v_or
#define v_key_pair(keys) ((keys)[0])
#define v_look_up_pair(table, size, keys, values) ((void)(table), (values)[0] = (values)[1] = (keys))
#endif

#ifndef v_add_to
#define v_add_to(p, a, n) v_store(p, v_add(v_load(p), a))
#endif

#ifndef v_fma
#define v_fma(a, b, c) v_add(v_mul(a, b), c)
#define v_fnma(a, b, c) v_sub(c, v_mul(a, b))
#define v_round(a) v_sub(v_add(a, v_splat(V_ROUNDER)), v_splat(V_ROUNDER))
V_INLINE vec v_from_int64(vec a) {
    int64_t whole[2];
    memcpy(whole, &a, 16);
    return v_pair((double)whole[0], (double)whole[1]);
}
#endif

#ifndef v_gather /* Vectors of two. */
#define v_gather(t, i) v_pair((t)[(i)[0]], (t)[(i)[1]])
V_INLINE vec v_load_some(const double *p, int n) {
    double first = 0;
    if (n > 1) return v_load(p);
    if (n > 0) memcpy(&first, p, 8);
    return v_pair(first, 0);
}
V_INLINE void v_store_some(double *p, vec a, int n) {
    if (n > 1) v_store(p, a);
    else if (n > 0) memcpy(p, &a, 8);
}
V_INLINE double v_sum(vec a) { return v_low(v_add(a, v_highs(a, a))); }
V_INLINE double v_largest(vec a) { return v_low(v_max(a, v_highs(a, a))); }
V_INLINE vec v_lookup(const double *table, int size, vec keys) {
    (void)size;
    return v_pair(table[(int)v_low(keys)], table[(int)v_low(v_highs(keys, keys))]);
}
V_INLINE void v_transpose(vec *rows) {
    vec lows = v_lows(rows[0], rows[1]);
    rows[1] = v_highs(rows[0], rows[1]);
    rows[0] = lows;
}
#endif

V_INLINE vec v_sums(const vec *rows) {
    vec sums[WIDTH / 2];
    int i;
    for (i = 0; i < WIDTH / 2; i++)
        sums[i] = v_add(v_lows(rows[2 * i], rows[2 * i + 1]), v_highs(rows[2 * i], rows[2 * i + 1]));
#if defined(CHMM_AVX512)
    for (i = 0; i < 3; i++) /* The third round joins the results of the first two. */
        sums[i % 2] = v_add(_mm512_shuffle_f64x2(sums[2 * i % 4], sums[2 * i % 4 + 1], 0x88),
                            _mm512_shuffle_f64x2(sums[2 * i % 4], sums[2 * i % 4 + 1], 0xdd));
#elif defined(CHMM_AVX2)
    sums[0] = v_add(_mm256_permute2f128_pd(sums[0], sums[1], 0x20),
                    _mm256_permute2f128_pd(sums[0], sums[1], 0x31));
#endif
    return sums[0];
}

/* GCC would load an operand again for each use, which costs double if it is not aligned. */
V_INLINE vec v_load_once(const double *p) {
    vec a = v_load(p);
#if defined(__GNUC__) && defined(V_OP)
    __asm__("" : "+v"(a));
#endif
    return a;
}

V_INLINE vec v_splat_bits(uint64_t bits) {
    double x;
    memcpy(&x, &bits, 8);
    return v_splat(x);
}
V_INLINE vec v_pow2(vec k) {
    return v_shift_left(v_add(v_max(k, v_splat(-1023)), v_splat(V_ROUNDER + 1023)));
}
#ifndef v_power_of_two
#define v_power_of_two(table, rounded, k) v_shift_left(rounded)
#endif
V_INLINE vec v_exponent(vec a) {
    return v_sub(v_or(v_shift_right(a), v_splat(V_TWO_52)), v_splat(V_TWO_52 + 1023));
}
V_INLINE vec v_mantissa(vec a) { return v_or(v_and(a, v_splat_bits(0xfffffffffffff)), v_splat(1)); }
V_INLINE vec v_abs(vec a) { return v_and(a, v_splat_bits(0x7fffffffffffffff)); }
V_INLINE vec v_to_int64(vec a) {
    return v_and(v_add(a, v_splat(V_TWO_52)), v_splat_bits(0xfffffffffffff));
}

#endif
