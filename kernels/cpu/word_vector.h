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

INLINE word word_of(uint32_t value)
{
    return (word){0} + value;
}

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

INLINE void multiply_wide(word a, uint32_t factor, word *high, word *low)
{
    __m512i factors = (__m512i)word_of(factor);
    __m512i even = _mm512_mul_epu32((__m512i)a, factors);
    __m512i odd = _mm512_mul_epu32(_mm512_srli_epi64((__m512i)a, 32), factors);
    *high = (word)_mm512_mask_shuffle_epi32(odd, 0x5555, even, _MM_PERM_CDAB);
    *low = (word)_mm512_mask_shuffle_epi32(even, 0xAAAA, odd, _MM_PERM_CDAB);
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

INLINE void multiply_wide(word a, uint32_t factor, word *high, word *low)
{
    __m256i factors = (__m256i)word_of(factor);
    __m256i even = _mm256_mul_epu32((__m256i)a, factors);
    __m256i odd = _mm256_mul_epu32(_mm256_srli_epi64((__m256i)a, 32), factors);
    *high = (word)_mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, 0xAA);
    *low = (word)_mm256_blend_epi32(even, _mm256_shuffle_epi32(odd, 0xB1), 0xAA);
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

INLINE void multiply_wide(word a, uint32_t factor, word *high, word *low)
{
    typedef uint64_t pair __attribute__((vector_size(16)));
#ifdef __SSE2__
    pair even = (pair)_mm_mul_epu32((__m128i)a, (__m128i)word_of(factor));
    pair odd = (pair)_mm_mul_epu32((__m128i)((pair)a >> 32), (__m128i)word_of(factor));
#else
    pair even = ((pair)a & UINT32_MAX) * factor, odd = ((pair)a >> 32) * factor;
#endif
    *high = (word)(even >> 32 | (odd & ~(uint64_t)UINT32_MAX));
    *low = (word)((even & UINT32_MAX) | odd << 32);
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
