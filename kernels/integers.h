#ifndef ISING_INTEGERS_H
#define ISING_INTEGERS_H

#include <stdint.h>

/* A macro, so that 32-bit numbers stay so: a GPU is slow to divide wider ones. */
#define divide_up(count, group) (((count) + (group)-1) / (group))

static inline uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t greatest(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t clamped(uint64_t value, uint64_t low, uint64_t high)
{
    return greatest(low, least(value, high));
}

#endif
