/* The operations of cluster/block.h, for one thread of the CPU. */
#ifndef ISING_CPU_BLOCK_H
#define ISING_CPU_BLOCK_H

#ifdef __AVX2__
#include <immintrin.h>
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are being declared */
#define SHARED_FOR(i, count) for (uint32_t i = 0, end = (count); i < end; i++)
#define LINES_FOR(n, tile) SHARED_FOR(n, worked_lines(tile))
#define SITES_FOR(n, x, tile) \
    LINES_FOR(n, tile)        \
    UNROLLED for (uint32_t x = 0; x < WORD_BITS; x++)
#define SITES_AT_ONCE_FOR(n, x, tile) \
    LINES_FOR(n, tile)                \
    _Pragma("omp simd") for (uint32_t x = 0; x < WORD_BITS; x++)
/* NOLINTEND(bugprone-macro-parentheses) */
#define worked_lines(tile) (TILE_Y * (tile)->extent[Z])
#define is_first_thread() true
#define wait_for_block() ((void)0)
#define any_in_block(truth) ((void)(truth), false)

INLINE uint32_t peek(enum scope scope, uint32_t *at)
{
    return scope == IN_BLOCK ? *at : __atomic_load_n(at, __ATOMIC_RELAXED);
}

INLINE void poke(enum scope scope, uint32_t *at, uint32_t value)
{
    if (scope == IN_BLOCK)
        *at = value;
    else
        __atomic_store_n(at, value, __ATOMIC_RELAXED);
}

INLINE uint32_t lower_to(enum scope scope, uint32_t *at, uint32_t value)
{
    uint32_t was = peek(scope, at);
    if (scope == IN_BLOCK)
        *at = value < was ? value : was;
    while (scope == IN_LATTICE && value < was &&
           !__atomic_compare_exchange_n(at, &was, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
    return was;
}

INLINE uint32_t add_to(uint32_t *at, uint32_t value)
{
    return (*at += value) - value;
}

INLINE void set_bits(uint32_t *at, uint32_t bits)
{
    *at |= bits;
}

INLINE void turn_bits(uint32_t *at, uint32_t bits)
{
    *at ^= bits;
}

#define prefetch(start, bytes) ((void)0) /* the processor sees it coming */

INLINE uint32_t count_marks(struct line_marks *marks, uint32_t lines)
{
    uint32_t total = 0;
    for (uint32_t n = 0; n < lines; n++)
        marks[n].before = add_to(&total, count_bits(marks[n].sites));
    return total;
}

enum { LIST_SIZE = 3 * TILE_SITES, LIST_SLACK = WORD_BITS };

INLINE void list_bits(uint16_t *list, uint32_t at, uint32_t first, uint32_t bits)
{
#ifdef __AVX512F__
    const __m512i places = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    UNROLLED_FOR(half, 2) {
        __m512i all = _mm512_add_epi32(places, _mm512_set1_epi32((int)first + 16 * half));
        __m512i chosen = _mm512_maskz_compress_epi32((__mmask16)(bits >> 16 * half), all);
        _mm256_storeu_si256((__m256i *)(list + at), _mm512_cvtepi32_epi16(chosen));
        at += count_bits(bits & 0xFFFF);
    }
#else
    do {
        UNROLLED_FOR(i, 8) {
            list[at++] = (uint16_t)(first + __builtin_ctzll(bits | 1ULL << WORD_BITS));
            bits &= bits - 1;
        }
    } while (bits);
#endif
}

INLINE uint32_t spread_truths(const bool *truths, uint32_t bits)
{
#ifdef __AVX2__
    __m256i in_top_bits = _mm256_slli_epi16(_mm256_loadu_si256((const __m256i *)truths), 7);
    return _pdep_u32((uint32_t)_mm256_movemask_epi8(in_top_bits), bits);
#else
    uint32_t kept = 0;
    for (; bits; bits &= bits - 1)
        kept += (bits & -bits) * *truths++;
    return kept;
#endif
}

#endif
