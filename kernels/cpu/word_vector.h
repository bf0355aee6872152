/* The vector form of word.h, for the instruction set that the including file is compiled for. */
#ifndef ISING_CPU_WORD_VECTOR_H
#define ISING_CPU_WORD_VECTOR_H

#include <string.h>

#include "portable.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX2__)
#define LANES 8
#else
#define LANES 4
#endif

typedef uint32_t word __attribute__((vector_size(4 * LANES)));

/* Of a number for all lanes, or of a word. */
#define word_of(value) ((word){0} + (value))

INLINE word load_word(const uint32_t *from)
{
    word loaded;
    memcpy(&loaded, from, sizeof loaded);
    return loaded;
}

INLINE word lane_numbers(void)
{
    static const uint32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load_word(numbers);
}

INLINE void store_word(uint32_t *to, word value)
{
    memcpy(to, &value, sizeof value);
}

/* The two functions that end in _where touch memory only in the lanes that they are given. */
#if LANES == 16
typedef __mmask16 flag;

INLINE flag flag_of(bool value)
{
    return value ? 0xFFFF : 0;
}

INLINE bool any_lane(flag lanes)
{
    return lanes != 0;
}

INLINE bool lane_is_set(flag lanes, int lane)
{
    return lanes >> lane & 1;
}

INLINE bool any_bit(word bits)
{
    return _mm512_test_epi32_mask((__m512i)bits, (__m512i)bits) != 0;
}

INLINE flag is_below(word a, word b)
{
    return _mm512_cmplt_epu32_mask((__m512i)a, (__m512i)b);
}

INLINE word choose(flag condition, word if_true, word if_false)
{
    if (__builtin_constant_p(condition) && condition == 0)
        return if_false;
    return (word)_mm512_mask_mov_epi32((__m512i)if_false, condition, (__m512i)if_true);
}

INLINE word load_where(flag lanes, const uint32_t *from, word elsewhere)
{
    return (word)_mm512_mask_loadu_epi32((__m512i)elsewhere, lanes, from);
}

INLINE void store_where(flag lanes, uint32_t *to, word value)
{
    _mm512_mask_storeu_epi32(to, lanes, (__m512i)value);
}
#else
typedef word flag;

INLINE flag flag_of(bool value)
{
    return word_of(value ? ~0U : 0);
}

INLINE bool lane_is_set(flag lanes, int lane)
{
    return lanes[lane] != 0;
}

INLINE flag is_below(word a, word b)
{
    return (flag)(a < b);
}

INLINE word choose(flag condition, word if_true, word if_false)
{
    return (condition & if_true) | (~condition & if_false);
}

#if LANES == 8
INLINE bool any_bit(word bits)
{
    return !_mm256_testz_si256((__m256i)bits, (__m256i)bits);
}

INLINE word load_where(flag lanes, const uint32_t *from, word elsewhere)
{
    return (word)_mm256_maskload_epi32((const int *)from, (__m256i)lanes) | (elsewhere & ~lanes);
}

INLINE void store_where(flag lanes, uint32_t *to, word value)
{
    _mm256_maskstore_epi32((int *)to, (__m256i)lanes, (__m256i)value);
}
#else
INLINE bool any_bit(word bits)
{
    return (bits[0] | bits[1] | bits[2] | bits[3]) != 0;
}

INLINE word load_where(flag lanes, const uint32_t *from, word elsewhere)
{
    UNROLLED_FOR(lane, LANES)
        if (lanes[lane])
            elsewhere[lane] = from[lane];
    return elsewhere;
}

INLINE void store_where(flag lanes, uint32_t *to, word value)
{
    UNROLLED_FOR(lane, LANES)
        if (lanes[lane])
            to[lane] = value[lane];
}
#endif

INLINE bool any_lane(flag lanes)
{
    return any_bit(lanes);
}
#endif

INLINE flag both(flag a, flag b)
{
    return a & b;
}

INLINE flag either(flag a, flag b)
{
    return a | b;
}

INLINE flag opposite(flag a)
{
    return (flag)~a;
}

/* The even lanes of a word go into one wide vector, and the odd lanes into another. */
typedef uint64_t wide __attribute__((vector_size(4 * LANES)));
enum { WIDES = 2 };

#if LANES == 16
#define LANE_LIST(pair) pair(0), pair(2), pair(4), pair(6), pair(8), pair(10), pair(12), pair(14)
#elif LANES == 8
#define LANE_LIST(pair) pair(0), pair(2), pair(4), pair(6)
#else
#define LANE_LIST(pair) pair(0), pair(2)
#endif
#define SWAPPED(lane) (lane) + 1, (lane)

/* A shuffle, where a shift would compete with the multiplications for their port. */
INLINE wide upper_half(wide a)
{
#ifdef __clang__
    return a >> 32;
#else
    return (wide)__builtin_shuffle((word)a, (word){LANE_LIST(SWAPPED)});
#endif
}

INLINE wide widen(word value, int part)
{
    return part == 0 ? (wide)value : upper_half((wide)value);
}

INLINE word narrow(const wide parts[WIDES])
{
#if LANES == 16
    return (word)_mm512_mask_shuffle_epi32((__m512i)parts[0], 0xAAAA, (__m512i)parts[1],
                                           _MM_PERM_CDAB);
#elif LANES == 8
    return (word)_mm256_blend_epi32((__m256i)parts[0], (__m256i)(parts[1] << 32), 0xAA);
#else
    return (word)((parts[0] & UINT32_MAX) | parts[1] << 32);
#endif
}

INLINE wide multiply_wide(wide a, uint32_t factor)
{
#if LANES == 16
    /* With the plain intrinsic, GCC 12 cannot see that two products are the same. */
    return (wide)_mm512_maskz_mul_epu32(0xFF, (__m512i)a, (__m512i)word_of(factor));
#elif LANES == 8
    return (wide)_mm256_mul_epu32((__m256i)a, (__m256i)word_of(factor));
#elif defined(__SSE2__)
    return (wide)_mm_mul_epu32((__m128i)a, (__m128i)word_of(factor));
#else
    return (a & UINT32_MAX) * factor;
#endif
}

INLINE word count_bits(word bits)
{
    bits -= bits >> 1 & 0x55555555U;
    bits = (bits & 0x33333333U) + (bits >> 2 & 0x33333333U);
    bits = (bits + (bits >> 4)) & 0x0F0F0F0FU;
    return bits * 0x01010101U >> 24;
}

INLINE uint64_t sum_lanes(word counts)
{
    uint64_t sum = 0;
    UNROLLED_FOR(lane, LANES)
        sum += counts[lane];
    return sum;
}

#endif
