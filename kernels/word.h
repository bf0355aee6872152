/* The `word` that the update is written in: 32 sites, a bit each.
 *
 * On the GPU and in plain host code it is one integer. Where WORD_IS_VECTOR is defined it is a
 * vector of them, which belong to LANES cells in a row, and a `flag` is a truth value for each. */
#ifndef ISING_WORD_H
#define ISING_WORD_H

#include "portable.h"

#ifdef WORD_IS_VECTOR
#include "cpu/word_vector.h"
#else
typedef uint32_t word;
typedef bool flag;

INLINE word word_of(uint32_t value)
{
    return value;
}

INLINE bool any_bit(word bits)
{
    return bits != 0;
}

INLINE flag is_below(word a, word b)
{
    return a < b;
}

INLINE flag both(flag a, flag b)
{
    return a && b;
}

INLINE flag either(flag a, flag b)
{
    return a || b;
}

INLINE flag flag_of(bool value)
{
    return value;
}

INLINE flag opposite(flag a)
{
    return !a;
}

INLINE word choose(flag condition, word if_true, word if_false)
{
    return condition ? if_true : if_false;
}

INLINE word count_bits(word bits)
{
#ifdef __CUDA_ARCH__
    return __popc(bits);
#else
    return (word)__builtin_popcount(bits);
#endif
}

INLINE void multiply_wide(word a, uint32_t factor, word *high, word *low)
{
    uint64_t product = (uint64_t)a * factor;
    *high = (word)(product >> 32);
    *low = (word)product;
}
#endif

#define ALL_SITES 0xFFFFFFFFU

/* Site by site: where `mask` is set, `if_set`; elsewhere, `if_clear`. */
INLINE word select_bits(word mask, word if_set, word if_clear)
{
#ifdef __CUDA_ARCH__
    word result; /* left to itself the compiler often spends two instructions */
    asm("lop3.b32 %0, %1, %2, %3, 0xCA;" : "=r"(result) : "r"(mask), "r"(if_set), "r"(if_clear));
    return result;
#else
    return (mask & if_set) | (~mask & if_clear);
#endif
}

/* `set` with `sites` added if `digit` is ALL_SITES, and as it is if `digit` is 0. The two sets have
 * no site in common, so a GPU can do this on its multiplier: its logic unit is the bottleneck. */
INLINE word add_sites_if(word set, word sites, uint32_t digit)
{
#ifdef __CUDA_ARCH__
    word complement;
    asm("mad.lo.u32 %0, %1, %2, %3;" : "=r"(complement) : "r"(sites), "r"(digit), "r"(~set));
    return ~complement;
#else
    return set | (sites & digit);
#endif
}

INLINE word majority(word a, word b, word c)
{
#ifdef __CUDA_ARCH__
    word result;
    asm("lop3.b32 %0, %1, %2, %3, 0xE8;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    return result;
#elif defined(WORD_IS_VECTOR) && defined(__AVX512F__)
    return (word)_mm512_ternarylogic_epi32((__m512i)a, (__m512i)b, (__m512i)c, 0xE8);
#else
    return (a & b) | (c & (a | b));
#endif
}

#endif
