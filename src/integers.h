#ifndef ISING_INTEGERS_H
#define ISING_INTEGERS_H

#include <stdint.h>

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

static inline uint64_t divide_up(uint64_t a, uint64_t b)
{
    return a / b + (a % b != 0);
}

#endif
